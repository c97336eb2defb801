"""Each fault of a live studio, with real processes. `python -m bench.faults` measures how long each takes."""

import sys

import pytest
from fork_kit import start_module

if sys.platform != "linux":
    pytest.skip("the trials use Linux's signals, /proc and namespaces", allow_module_level=True)

from bench.studio import trials
from bench.studio.hosts import can_make_hosts
from bench.studio.rehearsal import Rehearsal
from mvos_stream.media.synthetic import Scene


class QuickRehearsal(Rehearsal):
    def start(self, *command, on=(), log="others"):
        if on:  # ahead of the other tests, whose load would add delays of its own to the jitter
            return super().start(*command, on=["nice", "-n", "-15", *on], log=log)
        with (self.folder / f"{log}.log").open("a") as errors:
            process = self.stack.enter_context(start_module(command, errors=errors))
        self.stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def four_cameras(tmp_path_factory):
    return Scene(size=(320, 180), frames=16).write(tmp_path_factory.mktemp("four"), suffix=".jpg")


@pytest.fixture
def studio(four_cameras):
    with QuickRehearsal(four_cameras) as rehearsal:
        yield rehearsal


@pytest.mark.parametrize(
    ("order", "numbered"), [(("watcher", "cameras", "node"), False), (("node", "cameras", "watcher"), True)]
)
def test_masks_flow_after_a_start_in_any_order_and_after_any_restart(studio, order, numbered):
    figures = trials.restarts(studio, order, numbered)
    assert (figures["runs"], figures["others ended"]) == (2, 0)


def test_the_other_cameras_keep_their_masks_when_one_fails_and_the_status_names_it(studio):
    phases = trials.one_camera_fails(studio, seconds=1)
    assert [phase["state"] for phase in phases.values()] == ["live", "silent", "frozen", "absent", "live"]
    assert phases["all well"]["iou"] > 0.85
    assert all(phase["iou"] > phases["all well"]["iou"] - 0.02 for phase in phases.values())
    assert all(phase["kept"] > 0.9 for phase in phases.values())
    assert "camera cam01 is silent" in studio.log("node")


def test_a_stopped_subscriber_resumes_on_fresh_masks_and_knows_what_it_missed(studio):
    figures = trials.subscriber_stalls(studio, seconds=2)
    assert figures["instants behind"] <= 0 and figures["stale results"] <= 1
    assert figures["missed"] == pytest.approx(figures["truly missed"], abs=3) and figures["missed"] > 10


@pytest.mark.skipif(not can_make_hosts(), reason="it needs iproute2, and the right to make namespaces")
def test_jitter_wrong_clocks_steps_and_partitions_mix_no_moments(studio):
    figures = trials.bad_network(studio, numbered=False, seconds=2)
    assert (figures["mixed"], figures["ended"], figures["runs"]) == (0, 0, 1) and figures["instants"] > 100
    assert figures["offsets ms"] == pytest.approx([2000, -2000, 1000, 0], abs=25)
    assert figures["whole through steps"] > 0.8 and figures["instants without one host"] > 20
    assert 30 < figures["s behind Unix time"] < 35  # results follow the node's clock, which was set back


def test_six_free_running_cameras_give_whole_instants(tmp_path):
    take = Scene(cameras=6, size=(160, 120), frames=4).write(tmp_path, suffix=".jpg")
    with QuickRehearsal(take) as studio:
        figures = trials.free_running(studio, seconds=4, seed=0)
    assert figures["whole"] >= 0.95 and figures["widest spread ms"] < 60


def test_ten_thousand_bad_messages_are_counted_and_masks_go_on_under_a_memory_cap(studio):
    figures = trials.bad_messages(studio, 10_000)
    assert (figures["refused"], figures["cut off"]) == (10_000, 3) and figures["rate"] > 0
    assert 2 <= figures["log lines"] <= 4 + 2 * figures["seconds"] / 5


def test_a_lossless_run_outlasts_a_slow_node_and_a_slow_recorder(studio):
    assert trials.slow_lossless(studio) == {"exits": [0, 0], "every instant once": True, "in order": True}
