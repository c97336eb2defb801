"""`mvos record` to recordings and footage, with real processes."""

import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from command_kit import mvos
from recording_kit import masks_in, masks_of, stored, write_recording
from streaming_kit import (
    ANY_PORT,
    NAMES,
    SCENE,
    ending,
    finished,
    read_line,
    running_node,
    started,
    wait_until,
)

from mvos_stream import FramePublisher, InputError, NodeControl, Take
from mvos_stream.core.image_headers import is_jpeg
from mvos_stream.media.coverage import Coverage
from mvos_stream.media.recording.reader import Recording
from mvos_stream.media.recording.writer import RecordingWriter
from mvos_stream.studio.recorder.record import Recorder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither signals nor rlimits")


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return SCENE.write(tmp_path_factory.mktemp("recorded"))


@pytest.fixture(scope="module")
def shared_node(take):
    with running_node(take) as process:
        yield process


@pytest.fixture
def node(shared_node):
    with NodeControl(shared_node.masks) as control:
        wait_until(lambda: {"publishers": 0, "pending": 0, "run": None}.items() <= control.status().items())
    return shared_node


@contextmanager
def bare_node(addresses=(ANY_PORT, ANY_PORT)):
    with started("node", "--frames", addresses[0], "--masks", addresses[1]) as node:
        words = dict(word.split("=") for word in read_line(node, node.stdout).split()[1:])
        node.frames, node.masks = words["frames"], words["masks"]
        yield node


@contextmanager
def filming(node, frame=lambda name: SCENE.plates[name], names=NAMES):
    """Triggered cameras at 30 fps. Gives the numbers sent so far."""
    stop, sent = threading.Event(), []

    def film():
        with ExitStack() as stack:
            cameras = {name: stack.enter_context(FramePublisher(node.frames, name)) for name in names}
            for index in count():
                if stop.wait(1 / 30):
                    return
                for name, camera in cameras.items():
                    camera.send(frame(name), index=index)
                sent.append(index)

    thread = threading.Thread(target=film)
    thread.start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def recorder(node, out, *options):
    return started("record", "--from", node.masks, "--out", out, *options)


def held(path):
    with suppress(InputError):
        return Recording(path).coverage
    return Coverage()


def test_a_slow_recorder_gets_a_lossless_run_whole_and_segment_repeats_it(node, take, tmp_path, monkeypatch):
    write, out, lap = RecordingWriter.write, tmp_path / "new" / "a.MCAP", len(SCENE)
    monkeypatch.setattr(RecordingWriter, "write", lambda *given: (time.sleep(0.1), write(*given)))
    monkeypatch.setattr("mvos_stream.studio.recorder.record._FRAMES_BUFFER", 2)  # or the take would fit in it
    with started("replay", take, "--to", node.frames, "--lossless") as replay:
        Recorder(node.masks, out, timeout_s=30).record()
        assert ending(replay)[0] == 0
    assert [each.index for each in Take(out)] == list(range(lap)) and Recording(out).is_finished
    for source, masks in ((take, tmp_path / "a"), (out, tmp_path / "b")):
        mvos("segment", source, "--out", masks, "--causal", status=0)
    assert masks_in(tmp_path / "a") == masks_in(tmp_path / "b") == masks_of(Recording(out))


def test_a_recording_with_gaps_goes_through_a_node_unchanged(tmp_path):
    scene = replace(SCENE, moving=True, frames=6)
    instants = [stored(index, ("cam02",) * (index == 21), scene) for index in (20, 21, 25, 26)]
    source, out = write_recording(tmp_path / "a.mcap", instants, scene.rig), tmp_path / "b.mcap"
    scene.rig.save(tmp_path / "cameras.json")
    with running_node(tmp_path, "--soft") as node, recorder(node, out) as record:
        assert finished("replay", source, "--to", node.frames, "--lossless")[0] == 0
        status, output = ending(record)
    assert status == 0 and "frames 20 to 26, 3 missing (22-24); views missing: 1 of cam02" in output
    for before, after in zip(instants, Recording(out).instants(), strict=True):
        assert before.views.keys() == after.views.keys()
        for one, other in zip(before.views.values(), after.views.values(), strict=True):
            assert one.frame == other.frame and np.array_equal(one.pose.t, other.pose.t)
    mvos("segment", source, "--out", tmp_path / "masks", "--causal", "--soft", status=0)
    assert masks_in(tmp_path / "masks") == masks_of(Recording(out))
    assert len(set(masks_of(Recording(out))["cam01", 26])) > 2


def test_a_killed_recorder_leaves_all_that_came_before_a_pause(node, tmp_path):
    out = tmp_path / "a.mcap"
    with recorder(node, out) as record:
        with filming(node) as sent:
            wait_until(lambda: held(out).count > 5)
        wait_until(lambda: held(out).last == sent[-1] and len(Take(out).backgrounds) == 3)
        record.kill()
        record.wait()
    assert not Recording(out).is_finished and list(Take(out))[-1].index == sent[-1]
    assert is_jpeg(next(Recording(out).instants()).views["cam01"].frame)


def test_new_plates_are_stored_and_raw_frames_can_be_kept_exactly(node, tmp_path):
    out, dark = tmp_path / "a.mcap", {name: plate // 2 for name, plate in SCENE.plates.items()}
    with (
        recorder(node, out, "--raw-as", "png") as record,
        filming(node, dark.get),
        NodeControl(node.masks) as control,
    ):
        wait_until(lambda: held(out).count and Take(out).backgrounds)
        control.take_plate(["cam02"])
        wait_until(lambda: out.read_bytes().count(b"background/cam02.png") == 2)
        assert out.read_bytes().count(b"background/cam01.png") == 1
        record.send_signal(signal.SIGTERM)
        assert ending(record)[0] == 0
        control.forget_plates()
    assert Recording(out).is_finished and np.array_equal(
        Take(out).backgrounds["cam02"], SCENE.plates["cam02"]
    )
    assert all(np.array_equal(image, dark[name]) for each in Take(out) for name, image in each.images.items())


@pytest.mark.parametrize("room", [500_000, 1000])
def test_a_full_disk_gives_one_message_and_a_file_that_opens(node, tmp_path, room):
    import resource

    out = tmp_path / "a.mcap"
    command = [sys.executable, "-m", "mvos_stream", "record", "--from", node.masks, "--out", out]
    with (
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        ) as record,
        filming(node),
    ):
        try:
            status, output = ending(record)
        finally:
            record.kill()
    assert status == 1 and output.count("File too large") == 1 and f"Error: {out}: " in output
    if room == 1000:
        assert not out.exists()
    else:
        assert out.stat().st_size == room and len(list(Take(out))) == held(out).count > 3


def test_a_looping_replay_goes_on_in_one_file_and_its_restart_in_the_next_free_one(node, tmp_path):
    source = write_recording(tmp_path / "in.mcap", [stored(n, scene=SCENE) for n in (4, 5, 7)], SCENE.rig)
    (tmp_path / "a-002.mcap").write_text("taken")
    with recorder(node, tmp_path / "a.mcap") as record:
        with started("replay", source, "--to", node.frames, "--loop") as replay:
            wait_until(lambda: held(tmp_path / "a.mcap").count > 9)
            replay.send_signal(signal.SIGINT)
            assert ending(replay)[0] == 0
        assert finished("replay", source, "--to", node.frames)[0] == ending(record)[0] == 0
    for each in Recording(tmp_path / "a.mcap").instants():
        assert each.views["cam01"].frame == stored(4 + each.index % 4, scene=SCENE).views["cam01"].frame
    assert held(tmp_path / "a-003.mcap").last == 7 and (tmp_path / "a-002.mcap").read_text() == "taken"


def test_a_restarted_node_gets_a_new_file_with_its_own_rig(take, tmp_path):
    out, jpeg = tmp_path / "a.mcap", stored(0, scene=SCENE).views["cam01"].frame
    with bare_node() as first, recorder(first, out) as record, filming(first, lambda _: jpeg):
        wait_until(lambda: held(out).count > 2)
        first.kill()
        first.wait()
        with running_node(take, addresses=(first.frames, first.masks)):
            wait_until(lambda: held(tmp_path / "a-002.mcap").count)
            record.send_signal(signal.SIGINT)
            assert ending(record)[0] == 0
    before, after = Recording(out), Recording(tmp_path / "a-002.mcap")
    assert before.is_finished and before.rig() is None and not masks_of(before)
    assert after.is_finished and after.rig().names == NAMES and masks_of(after)
    mvos("segment", out, "--out", tmp_path / "masks", "--rig", take / "cameras.json", status=0)


def test_a_recording_is_refused_at_once_if_it_exists_and_not_begun_if_nothing_comes(node, tmp_path):
    out = tmp_path / "a.mcap"
    assert finished("record", "--from", node.masks, "--out", out, "--timeout", 0.2)[0] == 1
    assert not list(tmp_path.iterdir())
    out.write_text("mine")
    status, output = finished("record", "--from", node.masks, "--out", out, "--replace")
    assert status == 2 and "never replaced, even with --replace" in output and out.read_text() == "mine"


def test_footage_from_a_node_without_a_rig_survives_a_kill_and_is_a_take(take, tmp_path):
    out = tmp_path / "footage"
    with bare_node() as node:
        with recorder(node, out) as record, filming(node):
            wait_until(lambda: all((out / "images" / name / "000005.jpg").exists() for name in NAMES))
            record.kill()
            record.wait()
        status, output = finished("record", "--from", node.masks, "--out", out, "--replace")
        assert status == 2 and "footage is never replaced" in output
    SCENE.rig.save(out / "cameras.json")
    mvos("segment", out, "--out", tmp_path / "masks", status=0)
    assert len(masks_in(tmp_path / "masks")) == 3 * len(Take(out)) >= 18


def test_footage_that_never_holds_every_chosen_camera_is_a_failure(tmp_path):
    with (
        bare_node() as node,
        recorder(node, tmp_path / "out", "--cameras", "cam01,cam02") as record,
        filming(node, names=["cam01"]),
    ):
        while "of cam02" not in (line := read_line(record, record.stderr)):
            assert line
        record.send_signal(signal.SIGINT)
        status, output = ending(record)
    assert status == 1 and "no instant came that held every camera" in output
    assert not (tmp_path / "out").exists()
