"""ZeroMQ addresses, and the options that every socket shares."""

import errno
import ipaddress
import re
import socket as system_socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import zmq

from mvos_stream.core.errors import InputError
from mvos_stream.wire.defaults import FRAMES_ADDRESS
from mvos_stream.wire.keys import SocketOptions

LINGER_MS = 200  # how long a last message may take to leave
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


def connect(socket: zmq.Socket[bytes], address: str, options: SocketOptions) -> None:
    # Without the timeout, the system would pause for up to a minute between tries at a silent host.
    usual: SocketOptions = {zmq.IMMEDIATE: 1, zmq.CONNECT_TIMEOUT: 1000, zmq.LINGER: 0}
    with _explaining(f"cannot connect to {address}"):
        socket.connect(_prepare(socket, address, usual | options))


def bind(socket: zmq.Socket[bytes], address: str, options: SocketOptions) -> str:
    """The address as it was bound: with the real port, if it was *."""
    # With a domain, ZeroMQ refuses its oldest framing, which a web page's request could pass for.
    usual: SocketOptions = {zmq.ZAP_DOMAIN: b"mvos", zmq.LINGER: LINGER_MS}
    with _explaining(f"cannot listen on {address}"):
        if address.startswith("ipc://") and _is_served(address.removeprefix("ipc://")):
            raise zmq.ZMQError(zmq.EADDRINUSE)  # ZeroMQ would take the file from its owner
        socket.bind(_prepare(socket, address, usual | options))
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


def cause_of(error: OSError | zmq.ZMQError) -> str:
    """Why an address could not be used."""
    if error.errno in (zmq.EADDRINUSE, errno.EADDRINUSE):
        return "the address is in use; is another node running?"
    if error.errno in (zmq.EADDRNOTAVAIL, errno.EADDRNOTAVAIL, errno.ENODEV):
        return "it is not an IP address of this machine"
    return str(error.strerror)


def _prepare(socket: zmq.Socket[bytes], address: str, options: SocketOptions) -> str:
    is_local(address)
    for option, value in {zmq.IPV6: int("[" in address), **options}.items():
        socket.setsockopt(option, value)
    return address.replace("//localhost:", "//127.0.0.1:")  # ZeroMQ binds no host name


def _is_served(path: str) -> bool:
    with system_socket.socket(system_socket.AF_UNIX) as probe, suppress(OSError):
        probe.connect(path)
        return True
    return False


@contextmanager
def _explaining(failure: str) -> Iterator[None]:
    try:
        yield
    except zmq.ZMQError as error:
        raise InputError(f"{failure}: {cause_of(error)}") from None
