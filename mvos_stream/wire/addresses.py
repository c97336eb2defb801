"""ZeroMQ addresses, and the options that every socket shares."""

import errno
import ipaddress
import re

import zmq

from mvos_stream.core.errors import InputError
from mvos_stream.wire.defaults import FRAMES_ADDRESS

_TCP = re.compile(r"tcp://(?P<host>\[[^\]]+\]|[\w.*-]+):(?P<port>\*|[0-9]{1,5})")


def is_local(address: str) -> bool:
    """Whether only this machine can reach the address. Raises InputError if it is no address."""
    if address.startswith("ipc://"):
        return True
    match = _TCP.fullmatch(address)
    if not match or (match["port"] != "*" and int(match["port"]) > 65535):
        raise InputError(f"{address!r} is not an address: write it like {FRAMES_ADDRESS}")
    try:
        return ipaddress.ip_address(match["host"].strip("[]")).is_loopback
    except ValueError:
        return match["host"] == "localhost"


def open_socket(
    kind: int, address: str, *, bind: bool, options: dict[zmq.SocketOption, int]
) -> zmq.Socket[bytes]:
    """A socket in a context of its own, which `socket.context.destroy()` ends."""
    is_local(address)
    socket: zmq.Socket[bytes] = zmq.Context().socket(kind)
    for option, value in {zmq.LINGER: 200, zmq.IPV6: int("[" in address), **options}.items():
        socket.setsockopt(option, value)
    endpoint = address.replace("//localhost:", "//127.0.0.1:")  # ZeroMQ binds no host name
    try:
        (socket.bind if bind else socket.connect)(endpoint)
    except zmq.ZMQError as error:
        socket.context.destroy()
        cause = error.strerror
        if error.errno == zmq.EADDRINUSE:
            cause = "the address is in use; is another node running?"
        elif error.errno in (zmq.EADDRNOTAVAIL, errno.ENODEV):
            cause = "it is not an IP address of this machine"
        raise InputError(f"cannot {'listen on' if bind else 'connect to'} {address}: {cause}") from None
    return socket
