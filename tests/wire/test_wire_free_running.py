"""The matcher with cameras of mixed rates and delays, and with cameras that lose frames or their count."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from streaming_kit import blank_view

from mvos_stream.wire.clock import Offset
from mvos_stream.wire.matching import Matcher


def camera(name, fps, rng, seconds=12, delay_ms=0, jitter_ms=1.0, phase=None, numbered=False, lost=0.0):
    """(arrival in ms, view) of each frame that is not lost on the way."""
    count, phase = round(seconds * fps), rng.random() if phase is None else phase
    stamps = (np.arange(count) + phase) * 1000 / fps + rng.normal(0, jitter_ms, count)
    arrivals = np.maximum.accumulate(stamps + delay_ms + rng.uniform(1, 50, count))
    is_lost = rng.random(count) < lost
    terms = {"delay_ns": delay_ms * 10**6, "offset": Offset(0, 0)}
    return [
        (arrivals[n], replace(blank_view(name, n if numbered else None, stamps[n]), dropped=dropped, **terms))
        for n, dropped in enumerate(np.cumsum(is_lost).tolist())
        if not is_lost[n]
    ]


def match(*cameras):
    """Each instant, with how long after its time it came out, in ms."""
    arrivals = sorted((each for frames in cameras for each in frames), key=lambda arrival: arrival[0])
    matcher, out = Matcher([frames[0][1].camera for frames in cameras]), []
    for at_ms, view in arrivals:
        matcher.add(view, at_ms / 1000)
        assert not matcher.restart(at_ms / 1000)
        out += [(moment, at_ms - ms(moment)) for moment in matcher.due(at_ms / 1000)]
    uses = Counter(id(view) for moment, _ in out for view in moment.views)
    assert max(uses.values()) == 1 and (np.diff([moment.index for moment, _ in out]) > 0).all()
    return [moment for moment, _ in out], np.array([late_ms for _, late_ms in out])


def ms(timed):
    return (timed.time_ns - 1e12) / 1e6


@pytest.mark.parametrize("jitter_ms", [0.2, 2])
@pytest.mark.parametrize("seed", range(6))
def test_six_cameras_of_25_and_30_fps_one_delayed_give_whole_instants_of_nearest_frames(seed, jitter_ms):
    rng = np.random.default_rng(seed)
    rates, delays = rng.permutation([25, 30, *rng.choice([25, 30], 4)]), rng.permutation([200, 0, 0, 0, 0, 0])
    cameras = [camera(f"c{n}", rates[n], rng, 12, int(delays[n]), jitter_ms) for n in range(6)]
    moments, late_ms = match(*cameras)
    assert np.mean([len(moment.views) == 6 for moment in moments]) >= 0.95
    assert 24 * 11.5 < len(moments) < 26 * 12 and np.median(late_ms) < 280
    stamps = {frames[0][1].camera: np.array([ms(view) for _, view in frames]) for frames in cameras}
    detours = [
        abs(ms(view) - ms(moment)) - np.abs(stamps[view.camera] - ms(moment)).min()
        for moment in moments[10:]
        for view in moment.views
    ]
    assert np.mean(np.array(detours) < 7) > 0.95  # near a tie, either frame will do


@pytest.mark.parametrize("seed", range(6))
def test_cameras_in_step_that_lose_frames_never_lend_one_to_another_moment(seed):
    rng = np.random.default_rng(seed)
    errors = rng.uniform(-0.1, 0.1, 4)  # of their clocks, in periods
    moments, _ = match(*(camera(f"c{n}", 30, rng, phase=errors[n], lost=0.3 * (n < 3)) for n in range(4)))
    assert len(moments) > 320
    assert all(len({round(ms(view) * 0.03) for view in moment.views}) == 1 for moment in moments)


def test_a_much_slower_camera_neither_sets_the_pace_nor_is_waited_for():
    rng = np.random.default_rng(0)
    moments, late_ms = match(camera("slow", 5, rng), *(camera(name, 30, rng) for name in "abc"))
    assert len(moments) > 350 and np.percentile(late_ms[30:], 90) < 80
    skews = [ms(view) - ms(m) for m in moments[30:] for view in m.views if view.camera == "slow"]
    assert len(skews) > 50 and np.abs(skews).max() < 27


def test_a_camera_later_than_the_deadline_is_left_out_and_does_not_set_the_pace():
    rng = np.random.default_rng(0)
    late = [(at + 400, view) for at, view in camera("late", 25, rng)]
    moments, _ = match(late, *(camera(name, 30, rng) for name in "abc"))
    assert sum(len(moment.views) == 3 for moment in moments) > 345


def test_when_the_camera_that_sets_the_pace_dies_another_takes_over():
    rng = np.random.default_rng(0)
    moments, late_ms = match(camera("gone", 25, rng, seconds=4), *(camera(name, 30, rng) for name in "abc"))
    after = [(moment, late) for moment, late in zip(moments, late_ms, strict=True) if ms(moment) > 5300]
    assert len(after) > 195 and all(len(moment.views) == 3 and late < 80 for moment, late in after)


@pytest.mark.parametrize("renumbered_by", [-150, 100_000])
def test_a_triggered_camera_that_loses_the_count_rejoins_by_time(renumbered_by):
    rng = np.random.default_rng(0)
    first, *others = (camera(name, 30, rng, phase=0, numbered=True) for name in "abcd")
    restarted = first[:120] + [(at, replace(v, index=v.index + renumbered_by)) for at, v in first[150:]]
    moments, _ = match(restarted, *others)
    assert [moment.index for moment in moments] == list(range(len(moments))) and len(moments) > 355
    assert all(len(moment.views) == 4 for moment in moments[175:])
    assert all(abs(ms(view) - ms(moment)) < 10 for moment in moments for view in moment.views)
