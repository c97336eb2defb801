"""Several hosts on this machine: network namespaces on one switch, which reach nothing else."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from functools import cache


class Hosts:
    """Host 0 holds the switch."""

    def __init__(self, count: int) -> None:
        self._names = [f"mvos-{os.getpid()}-{number}" for number in range(count)]
        with ExitStack() as stack:
            for name in self._names:
                _ip("netns", "add", name)
                stack.callback(_ip, "netns", "delete", name)
                _ip("-n", name, "link", "set", "lo", "up")
            _ip("-n", self._names[0], "link", "add", "name", "lan", "type", "bridge")
            for number, name in enumerate(self._names):
                if number:
                    cable = ("name", f"port{number}", "type", "veth", "peer", "name", "lan", "netns", name)
                    _ip("-n", self._names[0], "link", "add", *cable)
                    self.plug(number)
                _ip("-n", name, "address", "add", f"{self.address(number)}/24", "dev", "lan")
                _ip("-n", name, "link", "set", "lan", "up")
            self.close = stack.pop_all().close

    @staticmethod
    def address(number: int) -> str:
        return f"192.0.2.{number + 1}"

    def on(self, number: int) -> list[str]:
        """What goes before a command to run it on that host."""
        return ["ip", "netns", "exec", self._names[number]]

    def plug(self, number: int) -> None:
        _ip("-n", self._names[0], "link", "set", f"port{number}", "master", "lan", "up")

    def cut_off(self, number: int) -> None:
        """Its link stays up, so its packets vanish without an error."""
        _ip("-n", self._names[0], "link", "set", f"port{number}", "nomaster")


@cache
def can_make_hosts() -> bool:
    """It takes iproute2 and the right to make namespaces."""
    if not shutil.which("ip"):
        return False
    try:
        Hosts(2).close()
    except subprocess.CalledProcessError:
        return False
    return True


def _ip(*arguments: str) -> None:
    subprocess.run(["ip", *arguments], check=True, capture_output=True)
