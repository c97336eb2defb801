"""CURVE keys: making them, and reading a program's own folder of them.

    DIR/node/node.key_secret, DIR/node/admitted/<client>.key
    DIR/<client>/client.key_secret, DIR/<client>/node.key

The files are ZeroMQ's own certificates, so clients in other languages can read them.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import zmq
from zmq.auth import create_certificates, load_certificate

from mvos_stream.core.camera import check_camera_name
from mvos_stream.core.errors import InputError

NODE, CLIENT, ADMITTED = "node", "client", "admitted"

type KeyFolder = str | os.PathLike[str]
type SocketOptions = dict[zmq.SocketOption, int | bytes]


def make_keys(folder: Path, clients: Sequence[str]) -> list[Path]:
    """Keys for these clients, and for the node unless it has one. Returns the folders that it made."""
    node = folder / NODE
    taken = {NODE, *(path.name.casefold() for path in folder.glob("*"))}
    taken |= {path.stem.casefold() for path in (node / ADMITTED).glob("*.key")}
    for name in clients:
        check_camera_name(name)  # it becomes a folder's name in the same way
        if name.casefold() in taken:
            raise InputError(f"{folder}: the name {name!r} is taken, and keys are never replaced")
        taken.add(name.casefold())
    made = [] if node.exists() else [_make_pair(node, NODE)]
    NodeKeys(node)
    for name in clients:
        made.append(_make_pair(folder / name, CLIENT))
        shutil.copyfile(node / f"{NODE}.key", folder / name / f"{NODE}.key")
        shutil.copyfile(folder / name / f"{CLIENT}.key", node / ADMITTED / f"{name}.key")
    return made


def client_options(folder: KeyFolder | None) -> SocketOptions:
    if folder is None:
        return {}
    public, secret = _own_pair(Path(folder), CLIENT)
    node, _ = _read(Path(folder, f"{NODE}.key"))
    return {zmq.CURVE_PUBLICKEY: public, zmq.CURVE_SECRETKEY: secret, zmq.CURVE_SERVERKEY: node}


class NodeKeys:
    """The node's key, and its list of admitted clients."""

    def __init__(self, folder: Path) -> None:
        _, secret = _own_pair(folder, NODE)
        self.options: SocketOptions = {zmq.CURVE_SERVER: 1, zmq.CURVE_SECRETKEY: secret}
        self.denied = 0
        self._admitted = folder / ADMITTED
        for path in self._admitted.glob("*.key"):
            _read(path)

    def callback(self, _domain: str, key: bytes) -> bool:
        """Called by ZeroMQ's authenticator for each connection, so the list may change while a node runs."""
        for path in self._admitted.glob("*.key"):
            with suppress(InputError):
                if _read(path)[0] == key:
                    return True
        self.denied += 1
        return False


def _make_pair(folder: Path, owner: str) -> Path:
    folder.mkdir(mode=0o700, parents=True)
    _, secret_file = create_certificates(folder, owner)
    Path(secret_file).chmod(0o600)
    if owner == NODE:
        (folder / ADMITTED).mkdir()
    return folder


def _own_pair(folder: Path, owner: str) -> tuple[bytes, bytes]:
    path = folder / f"{owner}.key_secret"
    if not path.is_file():
        example = NODE if owner == NODE else "<client>"
        raise InputError(
            f"{folder}: it holds no {path.name}: give the {owner}'s own folder, DIR/{example}, "
            "of those that `mvos keys DIR` made"
        )
    public, secret = _read(path)
    if secret is None or zmq.curve_public(secret) != public:
        raise InputError(f"{path}: its secret key is missing or damaged")
    return public, secret


def _read(path: Path) -> tuple[bytes, bytes | None]:
    try:
        pair = load_certificate(path)
        for key in filter(None, pair):
            if len(key) != 40:
                raise ValueError
            zmq.curve_public(key)  # refuses what is not Z85
    except OSError as error:
        raise InputError(f"{path}: cannot read the key: {error.strerror or 'no such file'}") from None
    except ValueError, IndexError, zmq.ZMQError:
        raise InputError(f"{path}: it is not a key file, or it is damaged") from None
    return pair
