"""`mvos up` with real nodes."""

import os
import re
import signal
import socket
import threading
import time
from contextlib import contextmanager

import pytest
import tomli_w
from footage_kit import write_video
from streaming_kit import COMPILE_S, NAMES, PATIENCE_S, SCENE, finished, free_addresses, started, wait_until

from mvos_stream import MaskSubscriber, NodeControl
from mvos_stream.studio.up.plan import Program
from mvos_stream.studio.up.supervised import STEADY_S, Supervised
from mvos_stream.wire.keys import make_keys


class Up:
    def __init__(self, process):
        self.process, self.output = process, ""
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.output += line

    def found(self, pattern):
        return re.findall(pattern, self.output, re.MULTILINE)

    def wait_for(self, pattern, times=1, timeout_s=PATIENCE_S):
        deadline = time.monotonic() + timeout_s
        while len(self.found(pattern)) < times:
            assert time.monotonic() < deadline and self.reader.is_alive(), self.output
            time.sleep(0.02)

    def pids(self, name):
        return [int(pid) for pid in self.found(rf"^\[{name}\] started as process (\d+)")]

    def stop(self, how):
        self.process.send_signal(how)
        self.reader.join(PATIENCE_S)
        assert "Traceback" not in self.output, self.output
        return self.process.wait(PATIENCE_S)


@pytest.fixture
def addresses():
    return dict(zip(("frames", "masks"), free_addresses(), strict=True))


@pytest.fixture
def studio(tmp_path):
    def write(**tables):
        (tmp_path / "studio.toml").write_text(tomli_w.dumps(tables))
        return tmp_path / "studio.toml"

    return write


@contextmanager
def running(path):
    with started("up", path, fresh=True) as process:
        up = Up(process)
        try:
            yield up
        finally:
            process.kill()
            up.reader.join()


def filmed(folder, name):
    write_video(folder / f"{name}.mp4", [instant.images[name] for instant in SCENE])
    return {"name": name, "source": f"{name}.mp4", "loop": True}


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) == 0


def test_a_studio_outlives_each_of_its_nodes_and_a_bad_camera_and_stops_in_order(studio, addresses, tmp_path):
    SCENE.write(tmp_path / "take")
    cameras = [filmed(tmp_path, name) for name in NAMES[:2]] + [{"name": NAMES[2], "source": "absent.mp4"}]
    node = {"rig": "take/cameras.json", "background": "take/background", **addresses}
    with running(studio(node=node, camera=cameras, record={"out": "kept"})) as up:
        up.wait_for("^ready frames=", timeout_s=COMPILE_S)
        for recordings, victim in enumerate(["record", NAMES[0]], 1):
            wait_until(lambda n=recordings: len(list(tmp_path.glob(f"kept/*/{NAMES[0]}"))) == n)
            os.kill(up.pids(victim)[0], signal.SIGKILL)
            up.wait_for(rf"^\[{victim}\] started", times=2)
        os.kill(up.pids("node")[0], signal.SIGTERM)  # it exits with 0, and is restarted all the same
        up.wait_for("^ready frames=", times=2)
        with MaskSubscriber(addresses["masks"], timeout=PATIENCE_S) as results:
            assert next(r for r in results if len(r.masks) == 2).masks.keys() == set(NAMES[:2])
        up.wait_for(rf"^\[{NAMES[2]}\] exited with 2; restarting in 0.5 s")
        assert up.stop(signal.SIGINT) == 0
    assert [len(up.pids(name)) for name in ("node", "record", *NAMES[:2])] == [2, 2, 2, 1]
    assert up.found(rf"^\[{NAMES[2]}\] .*absent.mp4")
    stopped = up.found(r"^\[(\w+)\] stopped$")
    assert stopped[:2] == list(NAMES[:2]) and stopped[-2:] == ["record", "node"]


def test_a_take_is_recorded_whole_through_keys_and_not_replayed_again(studio, addresses, tmp_path):
    SCENE.write(tmp_path / "take")
    make_keys(tmp_path / "keys", ["local"])
    path = studio(
        node={"rig": "take/cameras.json", "keys": "keys/node", **addresses},
        connect={"keys": "keys/local"},
        replay={"take": "take", "lossless": True},
        record={"out": "kept"},
    )
    with running(path) as up:
        up.wait_for(r"^\[replay\] finished", timeout_s=COMPILE_S)
        up.wait_for(r"^\[record\] waiting", times=2)
        assert up.stop(signal.SIGTERM) == 0
    recording = min((tmp_path / "kept").iterdir())
    assert len(list(recording.glob("*/*.png"))) == len(SCENE) * len(NAMES) and len(up.pids("replay")) == 1


def test_a_node_that_hangs_is_replaced_and_two_interrupts_force_a_stop(studio, addresses):
    with running(studio(node=addresses)) as up:
        up.wait_for("^ready")
        os.kill(up.pids("node")[0], signal.SIGSTOP)
        up.wait_for("^ready", times=2)
        with NodeControl(addresses["masks"], timeout=PATIENCE_S) as node:
            assert node.status()["cameras"] == {}
        os.kill(up.pids("node")[1], signal.SIGSTOP)
        up.process.send_signal(signal.SIGINT)
        assert up.stop(signal.SIGTERM) == 0
    assert up.found("has not answered") and up.found(r"^\[node\] stopped by force")


def test_no_child_outlives_a_killed_supervisor(studio, addresses):
    with running(studio(node=addresses, console={"port": 0})) as up:
        up.wait_for("the console is at")
        held = [addresses["masks"], *up.found(r"at (http://[\d.:]+)")]
        assert all(map(is_listening, held))
        up.process.kill()
        wait_until(lambda: not any(map(is_listening, held)))


def test_an_address_in_use_ends_it_before_any_client_starts(studio, addresses):
    with socket.create_server(("127.0.0.1", int(addresses["masks"].rpartition(":")[2]))):
        status, output = finished("up", studio(node=addresses, console={"port": 0}))
    assert status == 2 and re.search("^Error: the node cannot start: .*in use", output, re.MULTILINE)
    assert "[console]" not in output


def test_keys_that_the_node_does_not_admit_end_it(studio, addresses, tmp_path):
    make_keys(tmp_path, ["local"])
    (tmp_path / "node/admitted/local.key").unlink()
    status, output = finished("up", studio(node={"keys": "node", **addresses}, connect={"keys": "local"}))
    assert status == 2 and "does not answer this host's clients" in output


def test_a_host_whose_sources_have_all_ended_exits(studio, addresses, tmp_path):
    camera = filmed(tmp_path, NAMES[0]) | {"loop": False}
    with running(studio(node=addresses)) as up:
        up.wait_for("^ready")
        status, output = finished("up", studio(connect=addresses, camera=[camera]))
    assert status == 0 and f"[{NAMES[0]}] finished" in output


def test_the_pause_grows_to_a_limit_and_a_steady_run_resets_it(tmp_path):
    lines = []
    child = Supervised(Program("a", "capture"), tmp_path, lines.append)
    for now in [0] * 7 + [STEADY_S]:
        child.restart_later("died", now)
    pauses = [float(re.search(r"in (\S+) s", line + " in 0 s")[1]) for line in lines]
    assert pauses == [0, 0.5, 1, 2, 4, 5, 5, 0]
    child.start_if_due(STEADY_S - 1)
    assert child.process is None
