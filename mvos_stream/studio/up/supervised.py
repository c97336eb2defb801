"""One program of a host: its process, its output, and when it starts again."""

import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO

from mvos_stream.studio.up.children import start_command
from mvos_stream.studio.up.plan import Program

PAUSES_S = (0.0, 0.5, 1.0, 2.0, 4.0, 5.0)  # before a restart, by the number of failures in a row
STEADY_S = 10.0  # a run this long ends such a row


class Supervised:
    def __init__(self, program: Program, folder: Path, say: Callable[[str], None]) -> None:
        self.program = program
        self.process: subprocess.Popen[str] | None = None
        self.done = False
        self.ready_line: str | None = None  # of the present process
        self.last_words = ""  # its last line that was not empty
        self._folder, self._say = folder, say
        self._failures = 0
        self._started_at = self._due_at = 0.0

    def start_if_due(self, now: float) -> None:
        if self.process or self.done or now < self._due_at:
            return
        self._started_at, self.ready_line, self.last_words = now, None, ""
        try:
            self.process = start_command(
                self.program.command_line(), folder=self._folder, environment=self.program.environment
            )
        except OSError as error:  # out of memory, say, which may pass
            self.restart_later(f"cannot start: {error}", now)
            return
        self.report(f"started as process {self.process.pid}")
        self._relay = threading.Thread(target=self._pass_on, args=(self.process.stdout,), daemon=True)
        self._relay.start()

    def reap(self) -> int | None:
        """The exit status, once only, of a process that has ended. By then all its output has been shown."""
        if not self.process or self.process.poll() is None:
            return None
        self._relay.join()
        with self.process as ended:
            self.process = None
        return ended.returncode

    def restart_later(self, cause: str, now: float) -> None:
        if now - self._started_at >= STEADY_S:
            self._failures = 0
        pause_s = PAUSES_S[min(self._failures, len(PAUSES_S) - 1)]
        self._failures += 1
        self._due_at = now + pause_s
        self.report(f"{cause}; restarting" + (f" in {pause_s:g} s" if pause_s else ""))

    def ask_to_stop(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def report(self, text: str) -> None:
        self._say(f"[{self.program.name}] {text}")

    def _pass_on(self, output: IO[str]) -> None:
        for line in map(str.rstrip, output):
            self.report(line)
            if line.startswith("ready "):
                self.ready_line = line
            self.last_words = line.removeprefix("Error: ") or self.last_words
