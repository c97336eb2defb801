import logging

import numpy as np
import pytest
from streaming_kit import NAMES, PATIENCE_S, SCENE, read_line, running_node, wait_until

from mvos_stream import Fault, FramePublisher, MaskSubscriber, Result
from mvos_stream.core.faults import WORDING
from mvos_stream.studio.node.health import Health


@pytest.fixture
def said(caplog):
    """said(faulty, seconds): the log of a camera at 10 frames a second that is frozen when faulty(time)."""

    def watch(faulty, seconds):
        caplog.set_level(logging.INFO)
        health = Health()
        for index in range(10 * seconds):
            faults = {"a": (Fault.FROZEN,)} if faulty(index / 10) else {}
            health.add(Result(index, 0, {"a": None}, {}, {}, faults=faults), index / 10)
            health.tick(index / 10)
        return caplog.messages

    return watch


def test_every_fault_has_words():
    assert set(WORDING) == set(Fault)


def test_a_fault_is_logged_when_it_starts_and_when_it_ends(said):
    start, end = said(lambda now: 2 <= now < 30, 32)
    assert "camera a, from frame 20: the picture is frozen" in start and "check the camera" in start
    assert "camera a: the picture moves again" in end


@pytest.mark.parametrize("period_s", [0.2, 2, 7, 50])
def test_a_fault_that_flickers_for_ten_minutes_takes_a_few_lines(said, period_s):
    lines = said(lambda now: now < 600 and now % period_s < 0.15, 700)
    assert len(lines) <= 14 and "moves again" in lines[-1]


def test_a_capped_lens_is_named_in_results_status_and_log(streamed_take):
    with running_node(streamed_take) as node, MaskSubscriber(node.masks, timeout=PATIENCE_S) as results:
        publishers = {name: FramePublisher(node.frames, camera=name) for name in NAMES}

        def faults_at(index, capped):
            for name, image in SCENE.instant(index).images.items():
                assert publishers[name].send(np.zeros_like(image) if name == capped else image, index=index)
            return next(result for result in results if result.index == index).faults

        def logged(words):
            while words not in (line := read_line(node, node.stderr)):
                assert line
            return line

        try:
            faults_at(0, None)
            assert faults_at(1, "cam02")["cam02"] == (Fault.BLANK,)
            wait_until(lambda: results.status["cameras"]["cam02"]["faults"] == ["blank"])
            assert results.status["cameras"]["cam01"]["faults"] == []
            assert "lens cap" in logged("camera cam02, from frame 1: the picture is blank")
            assert "cam02" not in faults_at(2, None)
            wait_until(lambda: results.status["cameras"]["cam02"]["faults"] == [])
            logged("camera cam02: the picture is back")
        finally:
            for publisher in publishers.values():
                publisher.close()
