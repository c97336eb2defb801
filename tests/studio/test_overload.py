"""Real sockets, with an engine, a subscriber or a source that is slow on purpose."""

import logging
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import numpy as np
import pytest
from streaming_kit import ANY_PORT, NAMES, PATIENCE_S, SCENE, blank_view, wait_until

from mvos_stream import FramePublisher, MaskSubscriber, Result
from mvos_stream.core.options import Options
from mvos_stream.studio.node.doors import Network
from mvos_stream.studio.node.node import Node
from mvos_stream.studio.node.serve import serve
from mvos_stream.studio.node.setup import Setup
from mvos_stream.studio.sources.pace import Pace
from mvos_stream.studio.sources.replay import READY_INSTANTS, Tally, send_live
from mvos_stream.studio.up.watchdog import Watchdog
from mvos_stream.wire.sender import Sender

IMAGE = np.zeros((120, 160, 3), np.uint8)


class GatedEngine:
    """Stands in for a Segmenter. It finishes an instant only while its gate is open."""

    rig, options, ignored, bounds = SCENE.rig, Options(), (), (0, 0, 0, 1, 1, 1)

    def __init__(self):
        self.gate, self.taken, self.stage_seconds = threading.Event(), [], {}
        self.gate.set()

    def push(self, instant, strokes, live):
        self.taken.append(instant)
        assert self.gate.wait(PATIENCE_S)
        self.stage_seconds = {"send": 0.004 * len(self.taken)}  # the name of one of the node's own stages
        masks = {name: image[..., 0] for name, image in instant.images.items()}
        return [Result(instant.index, instant.time_ns, masks, dict.fromkeys(masks, 1), instant.capture_ns)]

    def flush(self):
        return []

    warm_up = flush


@pytest.fixture
def engine(monkeypatch):
    """The engine of a node that runs on a thread, with the node's addresses as `.frames` and `.masks`."""
    engine, bound, over, tick = GatedEngine(), queue.Queue(), threading.Event(), Node.tick

    def tick_until_over(node, now):
        if over.is_set():
            raise KeyboardInterrupt
        tick(node, now)

    def run():
        with suppress(KeyboardInterrupt):
            serve(Setup(engine, {}), Network(ANY_PORT, ANY_PORT), PATIENCE_S, bound.put)

    monkeypatch.setattr(Node, "tick", tick_until_over)
    with ThreadPoolExecutor(1) as thread:
        serving = thread.submit(run)
        engine.frames, engine.masks = bound.get(timeout=PATIENCE_S).values()
        yield engine
        engine.gate.set(), over.set()
        serving.result()


@pytest.fixture
def results(engine):
    with MaskSubscriber(engine.masks, timeout=PATIENCE_S, buffer=256) as subscriber:
        yield subscriber


@pytest.fixture
def cameras(engine):
    with ExitStack() as stack:
        yield [stack.enter_context(FramePublisher(engine.frames, name)) for name in NAMES]


def send(cameras, index, image=IMAGE):
    assert all(camera.send(image, index=index) for camera in cameras)


def test_a_slow_engine_takes_the_newest_whole_instant_and_the_rest_are_counted(engine, results, cameras):
    for first in (0, 10, 20):
        engine.gate.clear()
        send(cameras, first)
        wait_until(lambda first=first: engine.taken and engine.taken[-1].index == first)
        for camera in cameras:  # each camera runs far ahead of the next
            for index in range(first + 1, first + 10):
                send([camera], index)
        wait_until(lambda first=first: results.status["dropped"] == 8 * (first // 10 + 1))
        engine.gate.set()
        assert [next(results).index, next(results).index] == [first, first + 9]
    assert all(tuple(instant.images) == NAMES for instant in engine.taken)
    counts = {"segmented": 6, "dropped": 24, "unmatched": 0, "pending": 0}
    wait_until(lambda: counts.items() <= results.status.items())


@pytest.mark.parametrize("buffer", [1, 4])
@pytest.mark.parametrize("slower_by", [2, 3, 10])
def test_a_slow_subscriber_is_never_further_behind_than_its_buffer(
    engine, results, cameras, buffer, slower_by
):
    with MaskSubscriber(engine.masks, timeout=PATIENCE_S, buffer=buffer) as slow:
        read = []
        for index in range(3 * max(slower_by, 4)):
            send(cameras, index)
            assert next(results).index == index
            if (index + 1) % slower_by == 0:
                # A status comes after all that the node sent before it.
                wait_until(lambda index=index: slow.status["segmented"] == index + 1)
                read.append(next(slow).index)
                assert index - read[-1] <= buffer
        assert slow.missed == read[-1] + 1 - len(read) > 0 and results.missed == 0


def test_the_status_and_the_log_give_the_time_by_stage(engine, results, cameras, caplog):
    caplog.set_level(logging.INFO)
    assert results.status["stages"] == {}
    engine.gate.clear()
    send(cameras, 0)
    wait_until(lambda: engine.taken)
    send(cameras, 1)
    wait_until(lambda: results.status["pending"] == 2 and results.status["busy_ms"] >= 100)
    time.sleep(0.1)
    engine.gate.set()
    wait_until(lambda: results.status["segmented"] == 2)
    stages = results.status["stages"]
    assert list(stages) == ["wait", "decode", "engine", "engine.send", "send"]
    assert stages["engine.send"] == {"mean_ms": 4, "worst_ms": 4}
    assert all(stages[name]["worst_ms"] >= 100 for name in ("wait", "engine"))
    assert stages["engine"]["mean_ms"] < stages["engine"]["worst_ms"] and stages["send"]["mean_ms"] > 0
    for camera in cameras:
        camera.close()
    wait_until(lambda: "engine.send 4.0/4.0" in caplog.text)


def test_a_publishers_array_may_be_reused_at_once(engine, results, cameras, monkeypatch):
    monkeypatch.setattr("zmq.COPY_THRESHOLD", 0)  # or ZeroMQ itself would copy frames this small
    with FramePublisher(engine.frames, NAMES[0]) as camera:
        image = IMAGE.copy()
        for index in range(50):
            send(cameras[1:], index)
            image[:] = index
            send([camera], index, image)
            image[:] = 255
            next(results)
            assert (engine.taken[-1].images[NAMES[0]] == index).all()


def take(count, fps, decode_s=0.0):
    for index in range(count):
        time.sleep(decode_s)
        yield [blank_view(name, index, 1000 * index / fps - 1e6) for name in NAMES]


def test_a_replay_that_was_held_up_skips_to_its_newest_instant(engine, results, monkeypatch):
    tally = Tally()
    with Sender(engine.frames, NAMES) as sender:
        sender.link.wait_for_rig(PATIENCE_S)
        holds, wait_for_credit = [1.0], sender.wait_for_credit
        monkeypatch.setattr(
            sender, "wait_for_credit", lambda: (time.sleep(holds.pop() if holds else 0), wait_for_credit())
        )
        send_live(take(20, 30), 30, sender, tally)
        sender.end_take()
    indices = [result.index for result in results]
    assert indices[0] >= READY_INSTANTS - 1 and indices[-1] == 19
    assert tally.skipped >= READY_INSTANTS - 1 and tally.sent + tally.skipped == 20
    assert f"skipped {tally.skipped} that were late" in str(tally)


def test_a_replay_that_decodes_too_slowly_stamps_frames_afresh_and_says_so(engine, results, caplog):
    tally, made_ns = Tally(), []
    instants = (made_ns.append(time.time_ns()) or views for views in take(30, 100, decode_s=0.05))
    with Sender(engine.frames, NAMES) as sender:
        sender.link.wait_for_rig(PATIENCE_S)
        send_live(instants, 100, sender, tally)
        sender.end_take()
    got = list(results)
    assert got[-1].index == 29 and tally.sent + tally.skipped == 30
    assert all(result.time_ns > made_ns[result.index - 1] for result in got if result.index)
    assert caplog.text.count("slow motion") == 1 and "longer than the take" in str(tally)


def test_the_pace_bears_jitter_and_is_put_off_by_a_stale_instant(caplog):
    pace, period_ns = Pace(10, now=50, now_ns=0), 100_000_000
    assert [pace.stamp(n * period_ns, 50.09 + n / 10) for n in range(30)] == [
        n * period_ns for n in range(30)
    ]
    assert (
        not caplog.text and not pace.is_stale(30 * period_ns, 53.09) and pace.is_stale(30 * period_ns, 53.11)
    )
    assert pace.stamp(30 * period_ns, 55) == 50 * period_ns
    assert pace.due_at(31 * period_ns) == pytest.approx(55.1)


def test_the_supervisors_watchdog_sees_an_engine_that_is_stuck(engine, cameras, monkeypatch):
    monkeypatch.setattr("mvos_stream.studio.up.watchdog.STUCK_S", 0.2)
    with closing(Watchdog(engine.masks, None)) as watchdog:
        wait_until(lambda: watchdog.status)
        assert not watchdog.is_stuck
        engine.gate.clear()
        send(cameras, 0)
        wait_until(lambda: watchdog.is_stuck)
        assert not watchdog.hangs
