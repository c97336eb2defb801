"""CURVE keys, and what a node binds."""

import os
import shutil
import socket
import sys
from contextlib import ExitStack, suppress

import pytest
import zmq
from streaming_kit import ANY_PORT, NAMES, PATIENCE_S, SCENE, finished, running_node, wait_until

from mvos_stream import FramePublisher, InputError, MaskSubscriber, NodeControl
from mvos_stream.studio.node.doors import Network
from mvos_stream.wire.keys import NodeKeys, client_options, make_keys
from mvos_stream.wire.messages import VERSION, pack
from mvos_stream.wire.port import Port

IMAGES = SCENE.instant(0).images


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    assert finished("keys", folder, "friend", "dismissed")[0] == 0
    (folder / "node" / "admitted" / "dismissed.key").unlink()
    make_keys(folder / "elsewhere", ["stranger"])
    return folder


@pytest.fixture(scope="module")
def locked(streamed_take, keys):
    with running_node(streamed_take, "--keys", keys / "node", "--broadcast", ANY_PORT) as node:
        yield node


def stream_an_instant(node, folder):
    with MaskSubscriber(node.masks, timeout=PATIENCE_S, keys=folder) as results, ExitStack() as stack:
        for name in NAMES:
            camera = stack.enter_context(FramePublisher(node.frames, name, keys=folder))
            assert camera.wait_for_node(PATIENCE_S) and camera.send(IMAGES[name], index=0)
        return next(results)


def test_an_admitted_client_streams_and_a_new_one_is_admitted_without_a_restart(locked, keys):
    assert tuple(stream_an_instant(locked, keys / "friend").masks) == NAMES
    make_keys(keys, ["newcomer"])
    status, output = finished("status", "--from", locked.masks, "--keys", keys / "newcomer")
    assert status == 0 and NAMES[0] in output


@pytest.mark.parametrize("who", ["dismissed", "elsewhere/stranger", None])
def test_a_client_with_an_unlisted_key_or_none_gets_nothing_and_injects_nothing(locked, keys, who):
    hellos = {
        locked.frames: pack("hello", version=VERSION, role="publisher", cameras=NAMES, seq=0),
        locked.masks: pack("hello", version=VERSION, role="subscriber", seq=0, window=4, frames=True),
        locked.broadcast: None,
    }
    with (
        zmq.Context() as context,
        ExitStack() as stack,
        NodeControl(locked.masks, keys=keys / "friend") as node,
    ):
        before, sockets = node.status(), []
        for address, hello in hellos.items():
            sockets.append(stack.enter_context(context.socket(zmq.DEALER if hello else zmq.SUB)))
            for option, value in {zmq.LINGER: 0, **client_options(who and keys / who)}.items():
                sockets[-1].setsockopt(option, value)
            sockets[-1].connect(address)
            for packet in [hello, pack("control", command="volume", box=[-1.0] * 3 + [1.0] * 3)] * bool(
                hello
            ):
                with suppress(zmq.Again):
                    sockets[-1].send_multipart(packet, zmq.NOBLOCK)
        sockets[-1].subscribe(b"")
        assert stream_an_instant(locked, keys / "friend").masks  # which a rival for the names would prevent
        if who == "dismissed":
            wait_until(lambda: node.status()["denied"] >= before["denied"] + 3)
        assert not any(each.poll(300) for each in sockets)
        after = node.status()
    assert (after["refused"], after["revision"]) == (before["refused"], before["revision"])


@pytest.mark.parametrize(
    ("who", "cause"),
    [
        ("dismissed", "does not admit this client's key"),
        (None, "asks for keys"),
        ("elsewhere/stranger", "keys"),
    ],
)
def test_a_client_that_is_turned_away_is_told_why(locked, keys, who, cause):
    with (
        NodeControl(locked.masks, keys=who and keys / who, timeout=2) as node,
        pytest.raises((InputError, TimeoutError), match=cause),
    ):
        node.status()


def test_keys_for_a_node_that_has_none_are_explained(node, keys):
    with (
        NodeControl(node.masks, keys=keys / "friend", timeout=2) as control,
        pytest.raises((InputError, TimeoutError), match="has no"),
    ):
        control.status()


def test_keys_are_private_and_never_replaced(keys):
    secret = (keys / "friend" / "client.key_secret").read_bytes()
    for name in ("friend", "FRIEND", "node", "../outside"):
        with pytest.raises(InputError, match=r"is taken|cannot be a folder"):
            make_keys(keys, ["unmade", name])
    assert (keys / "friend" / "client.key_secret").read_bytes() == secret and not (keys / "unmade").exists()
    assert secret not in b"".join(path.read_bytes() for path in (keys / "node").rglob("*.*"))
    if os.name == "posix":
        assert all(path.stat().st_mode & 0o077 == 0 for path in keys.rglob("*.key_secret"))


def test_a_wrong_or_damaged_folder_is_named(keys, tmp_path):
    with pytest.raises(InputError, match=r"no node\.key_secret"):
        NodeKeys(keys)
    with pytest.raises(InputError, match=r"no client\.key_secret"):
        client_options(keys / "node")
    copy = shutil.copytree(keys / "friend", tmp_path / "friend")
    text = (copy / "node.key").read_bytes()
    (copy / "node.key").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert client_options(copy) == client_options(keys / "friend")
    for damaged in (b"", text[:-8], b"public-key", b'public-key = "' + b"\xff" * 40 + b'"'):
        (copy / "node.key").write_bytes(damaged)
        with pytest.raises(InputError, match=r"node\.key: it is not a key file"):
            client_options(copy)


@pytest.mark.parametrize("door", ["frames", "masks", "broadcast", "metrics"])
def test_every_door_is_loopback_unless_it_has_keys_or_the_network_is_trusted(door, keys):
    doors = {"frames": ANY_PORT, "masks": ANY_PORT, door: "0.0.0.0:9" if door == "metrics" else "tcp://*:9"}
    with pytest.raises(InputError, match="--trusted-network"):
        Network(**doors)
    assert Network(**doors, trusted_network=True)
    if door == "metrics":
        with pytest.raises(InputError, match="keys do not cover HTTP"):
            Network(**doors, keys=keys)
        assert Network(ANY_PORT, ANY_PORT, metrics="9570").metrics_address() == ("127.0.0.1", 9570)
    else:
        assert Network(**doors, keys=keys)


def test_bytes_in_zeromqs_oldest_framing_as_a_web_request_could_hold_are_no_message(node):
    (hello,) = pack("hello", version=VERSION, role="subscriber", seq=0, window=1)
    with socket.create_connection(("127.0.0.1", int(node.masks.rpartition(":")[2])), PATIENCE_S) as plain:
        plain.sendall(b"P" + b"\0OST / HTTP/1.1".ljust(ord("P")) + bytes([len(hello) + 1, 0]) + hello)
        with suppress(ConnectionResetError):
            assert b"session" not in b"".join(iter(lambda: plain.recv(4096), b""))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such sockets")
def test_a_socket_file_in_use_is_not_taken_from_its_owner(tmp_path_factory):
    address = f"ipc://{tmp_path_factory.mktemp('ipc') / 's'}"
    first = Port(address, 1000)
    with pytest.raises(InputError, match="the address is in use"):
        Port(address, 1000)
    first.close()
    Port(address, 1000).close()
