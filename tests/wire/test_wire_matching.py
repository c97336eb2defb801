from dataclasses import replace

import numpy as np
import pytest
from streaming_kit import NAMES, SCENE, blank_view

from mvos_stream.wire.matching import Matcher

A, B, C = NAMES
PERIOD_MS = 1000 / 30


def match(arrivals, rig=SCENE.rig):
    """Feed (arrival in ms, view) in order of arrival; returns each instant with the time that it came out."""
    matcher, out = Matcher(rig.names, rig.fps), []
    for at_ms, view in sorted(arrivals, key=lambda arrival: arrival[0]):
        matcher.add(view, at_ms / 1000)
        assert not matcher.restart(at_ms / 1000)
        out += [(at_ms, moment) for moment in matcher.due(at_ms / 1000)]
    return out


def in_step(frames, names=NAMES, ahead=0):
    return [(n * PERIOD_MS, blank_view(name, n + ahead, n * PERIOD_MS)) for n in frames for name in names]


@pytest.mark.parametrize("numbered", [True, False])
def test_jitter_in_arrival_never_mixes_moments(numbered):
    rng, arrivals = np.random.default_rng(0), []
    for name in NAMES:
        times = np.maximum.accumulate(np.arange(100) * PERIOD_MS + rng.uniform(0, 50, 100))
        arrivals += [
            (at, blank_view(name, n if numbered else None, n * PERIOD_MS)) for n, at in enumerate(times)
        ]
    moments = [moment for _, moment in match(arrivals)]
    assert [moment.index for moment in moments] == list(range(100))
    assert all([view.time_ns for view in moment.views] == [moment.time_ns] * 3 for moment in moments)


def test_frame_numbers_outrank_clocks():
    arrivals = [(n, blank_view(name, n, n + 2000 * k)) for n in range(9) for k, name in enumerate(NAMES)]
    assert [[view.index for view in moment.views] for _, moment in match(arrivals)] == [
        [n] * 3 for n in range(9)
    ]


@pytest.mark.parametrize("period_ms", [PERIOD_MS, 400])
@pytest.mark.parametrize("seed", range(8))
def test_free_running_cameras_at_any_phase_give_whole_instants(seed, period_ms):
    rng, arrivals = np.random.default_rng(seed), []
    for name in NAMES:
        times = (np.arange(200) + rng.random() + rng.uniform(-0.02, 0.02, 200)) * period_ms
        arrivals += [(at, blank_view(name, None, at)) for at in times]
    moments = [moment for _, moment in match(arrivals, replace(SCENE.rig, fps=None))][5:]
    assert sum(len(moment.views) == 3 for moment in moments) >= 188
    assert set(np.diff([moment.index for moment in moments])) == {1}
    assert max(abs(v.time_ns - m.time_ns) for m in moments for v in m.views) < 0.65e6 * period_ms


def test_a_camera_without_numbers_joins_numbered_ones_by_time():
    free = [(n * PERIOD_MS - 5, blank_view(A, None, n * PERIOD_MS - 5)) for n in range(20)]
    moments = match(free + in_step(range(20), [B, C], ahead=100))
    assert [(moment.index, len(moment.views)) for _, moment in moments] == [(100 + n, 3) for n in range(20)]


def test_a_dead_camera_is_waited_for_briefly_and_may_return():
    moments = match(in_step(range(120), [A, B]) + in_step([*range(10), *range(100, 120)], [C]))
    delay_ms = {moment.index: at - moment.index * PERIOD_MS for at, moment in moments}
    views = {moment.index: len(moment.views) for _, moment in moments}
    assert list(views) == list(range(120))
    assert (views[9], views[10], views[90], views[101]) == (3, 2, 2, 3)
    assert delay_ms[9] == 0 and 199 < delay_ms[10] < 240 and delay_ms[90] == 0


def test_a_pause_of_all_cameras_splits_no_instant():
    assert [len(moment.views) for _, moment in match(in_step([0, 1, 500, 501]))] == [3] * 4


def test_one_camera_with_wild_numbers_does_not_take_the_others_with_it():
    arrivals = in_step(range(60), [A, B]) + in_step(range(5), [C]) + in_step(range(5, 60), [C], ahead=10**6)
    assert [moment.index for _, moment in match(arrivals)] == list(range(60))


def _after_ten_instants():
    matcher = Matcher(NAMES, SCENE.fps)
    for _, view in in_step(range(10)):
        matcher.add(view, 0)
    assert len(list(matcher.due(0))) == 10
    return matcher


def test_a_source_starts_anew_when_most_cameras_count_from_the_start():
    matcher = _after_ten_instants()
    matcher.add(blank_view(A, 0), 0)
    assert not matcher.restart(0) and +matcher.unmatched == {A: 1}
    matcher.add(blank_view(B, 0), 0)
    assert [(view.camera, view.index) for view in matcher.restart(0)] == [(A, 0), (B, 0)]


def test_a_source_starts_anew_when_only_old_numbers_come():
    matcher = _after_ten_instants()
    matcher.add(blank_view(A, 0), 0)
    matcher.add(blank_view(A, 1), 1.5)
    assert [view.index for view in matcher.restart(1.5)] == [1]
