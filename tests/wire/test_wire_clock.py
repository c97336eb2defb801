import time

import numpy as np
import pytest

from mvos_stream.wire.clock import OffsetFit, SteadyClock


def probed(theirs, rng, seconds, out_ms, back_ms, pause_s=0.2):
    """(time, estimate) after each probe of the clock `theirs(seconds)`, over links of up to these delays."""
    fit, now = OffsetFit(), 0.0
    while now < seconds:
        out, back = 1e-4 + rng.uniform(0, out_ms / 1000), 1e-4 + rng.uniform(0, back_ms / 1000)
        times = (round(1e18) + round(1e9 * each) for each in (now, theirs(now + out), now + out + back))
        now += out + back
        yield now, fit.add(*times)
        now += pause_s


def error_ms(offset, theirs, now):
    return offset.at(round(1e18) + round(1e9 * now)) / 1e6 - 1000 * (theirs(now) - now)


@pytest.mark.parametrize(("out_ms", "back_ms"), [(0.1, 0.1), (50, 50), (50, 0)])
@pytest.mark.parametrize("drift", [0, 40e-6, -2000e-6])
@pytest.mark.parametrize("seed", range(3))
def test_offset_and_drift_are_found_under_jitter(seed, drift, out_ms, back_ms):
    def theirs(now):
        return 2 + now * (1 + drift)

    estimates = [each for each in probed(theirs, np.random.default_rng(seed), 80, out_ms, back_ms) if each[1]]
    errors = np.abs([error_ms(offset, theirs, now) for now, offset in estimates])
    early_ms = 8 if abs(drift) < 1e-3 else 12  # a drift that no quartz has takes a while to be believed
    assert errors.max() < (0.5 if out_ms < 1 else early_ms) and errors[-100:].max() < (
        0.1 if out_ms < 1 else 2
    )
    now, last = estimates[-1]
    assert last.drift == pytest.approx(drift, abs=2e-6 if out_ms < 1 else 50e-6)
    assert abs(error_ms(last, theirs, now + 5)) < 2.5  # as after a partition


def test_a_few_seconds_of_jitter_are_not_taken_for_a_drift():
    """Two cameras that are each off by a quarter of a period could be matched a frame apart."""

    def theirs(now):
        return 2 + now

    for seed in range(30):
        estimates = probed(theirs, np.random.default_rng(seed), 4, 50, 50, pause_s=0)
        assert max(abs(error_ms(offset, theirs, now)) for now, offset in estimates if offset) < 8


def test_one_clock_has_no_offset_and_no_drift_at_all():
    estimates = [offset for _, offset in probed(lambda now: now, np.random.default_rng(0), 80, 1, 0.3)]
    assert {(offset.ns, offset.drift) for offset in estimates} == {(0, 0)}


@pytest.mark.parametrize("jump_s", [-3600, -0.02, 0.02, 1])
def test_a_clock_that_jumps_is_followed_from_the_next_probe(jump_s):
    def theirs(now):
        return now + jump_s * (now > 10)

    for now, offset in probed(theirs, np.random.default_rng(0), 12, 0.2, 0.2):
        assert abs(error_ms(offset, theirs, now)) < 0.3


def test_the_steady_clock_starts_at_unix_time_and_sees_a_step(monkeypatch):
    before, clock, unix = time.time_ns(), SteadyClock(), time.time_ns
    assert before - 10**6 < clock.now_ns() < unix() + 10**6 and clock.stepped_ns() == 0
    monkeypatch.setattr(time, "time_ns", lambda: unix() - 2 * 10**9)
    assert min(clock.stepped_ns() for _ in range(9)) == pytest.approx(-2e9, abs=1e6)
    assert clock.now_ns() > before
