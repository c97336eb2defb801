import csv
import tracemalloc
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from engine_kit import BLUE, filmed, rendered, stroke_down
from recording_kit import stored, write_recording

from mvos_stream import Fault, Instant, Result, Segmenter, Take
from mvos_stream.core.options import Options
from mvos_stream.engine.workers import Workers, interruptible
from mvos_stream.jobs.review import checkpoints, footage
from mvos_stream.jobs.review.checkpoints import Checkpoints, Run, copied
from mvos_stream.jobs.review.footage import Footage
from mvos_stream.jobs.review.settings import Settings
from mvos_stream.jobs.review.store import SAMPLES_KEPT, Store, packed, unpacked
from mvos_stream.jobs.review.timeline import Standing, Timeline
from mvos_stream.jobs.suspects import Suspects


@pytest.fixture
def store():
    with closing(Store()) as made:
        yield made


def test_a_copy_goes_on_as_the_engine_does_and_leaves_it_alone(small_scene):
    strokes = {
        index: {"cam01": stroke_down(rendered(small_scene, index)[1]["cam01"], BLUE)} for index in (1, 4)
    }
    with Segmenter(small_scene.rig, lookahead=1, strokes=strokes) as segmenter:
        twin, _ = copied(segmenter)
        for instant in islice(filmed(small_scene), 6):
            ours, theirs = segmenter.push(instant), twin.push(instant)
            for one, other in zip(ours, theirs, strict=True):
                assert one.confidence == other.confidence and np.array_equal(one.samples, other.samples)
                assert all(np.array_equal(mask, other.masks[name]) for name, mask in one.masks.items())
            twin, _ = copied(twin)


def test_checkpoints_are_thinned_evenly_and_the_operators_stays(small_scene, monkeypatch):
    with Segmenter(small_scene.rig) as segmenter:
        monkeypatch.setattr(checkpoints, "BUDGET_BYTES", 6 * copied(segmenter)[1])
        kept = Checkpoints(range(1000), lambda: 130)
        for at in sorted([*range(0, 1000, 25), 130]):
            kept.keep(Run(segmenter, Settings(Options(), True, {}, {}), at))
    places = sorted({kept.latest(index).next for index in range(1000)})
    assert len(places) == 6 and {0, 130} < set(places) and np.diff([*places, 1000]).max() < 400


def test_workers_stop_at_the_next_job():
    done = []

    def check():
        if done:
            raise KeyError

    with closing(Workers(1)) as workers:
        with pytest.raises(KeyError), interruptible(check):
            workers.map(done.append, range(9))
        assert done == [0] and workers.map(abs, [-1]) == [1]


def test_results_come_back_from_the_store():
    rng = np.random.default_rng(0)
    matte = np.pad(rng.integers(0, 256, (9, 7), np.uint8), 3)
    masks = {"hard": (matte > 127) * np.uint8(255), "soft": matte, "empty": matte * 0}
    result = Result(
        4, 5, masks, {"hard": 0.5}, {}, faults={"soft": (Fault.LOST,)}, samples=rng.random((2000, 3))
    )
    back = unpacked(packed(result), Instant(4, 5, {}))
    assert all(np.array_equal(back.masks[name], mask) for name, mask in masks.items())
    assert (back.confidence, back.faults) == (result.confidence, result.faults)
    assert SAMPLES_KEPT / 2 < len(back.samples) <= SAMPLES_KEPT


def test_a_long_take_stays_on_disk_and_a_re_run_takes_no_more(store):
    masks = {"a": np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)}
    timeline, pages = Timeline(range(200), ["a"], store), []
    tracemalloc.start()
    for sure in (0.9, 0.8):
        timeline.put((Result(index, 0, masks, {"a": sure}, {}) for index in range(200)), Standing.CURRENT)
        pages += store._file.execute("PRAGMA page_count").fetchone()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100_000 and pages[1] < 1.1 * pages[0]


def test_suspects_are_those_that_segment_lists(store):
    rng, indices = np.random.default_rng(1), [*range(3, 60), *range(70, 120)]
    timeline = Timeline(indices, "ab", store)
    for _ in range(2):  # the second replaces the first
        with closing(Suspects()) as suspects:
            for index in indices:
                sure = {name: rng.random() for name in "ab" if rng.random() < 0.9}
                faults = {name: tuple(fault for fault in Fault if rng.random() < 0.2) for name in sure}
                suspects.add(result := Result(index, 0, {}, sure, {}, faults=faults))
                timeline.put([result], Standing.CURRENT)
            rows = [list(map(str, vars(span).values())) for span in timeline.suspects()]
            assert sorted(rows) == sorted(csv.reader(suspects.finish()))


@pytest.mark.parametrize("kind", ["pristine_take", "video_take", "recording"])
def test_frames_come_right_in_any_order(kind, request, tmp_path, store, monkeypatch):
    monkeypatch.setattr(footage, "MOST_RECENT", 3)
    monkeypatch.setattr(footage, "READ_THROUGH", 2)
    if kind == "recording":
        take = Take(write_recording(tmp_path / "a.mcap", map(stored, (1, 2, 3, 6, 7, 9, 10, 11))))
    else:
        take = Take(request.getfixturevalue(kind))
    truth = {instant.index: instant.images["cam02"] for instant in take}
    take.indices = range(take.indices.stop + 2)  # as if its length were overstated
    timeline = Timeline(take.indices, take.rig.names, store)
    with closing(Footage(take, timeline)) as frames:
        for index in [
            99,
            *range(12),
            *range(12, -1, -1),
            *np.random.default_rng(2).integers(0, 12, 20).tolist(),
        ]:
            instant = frames.instant(index)
            assert abs(instant.index - index) == min(abs(number - index) for number in truth)
            assert np.array_equal(instant.images["cam02"], truth[instant.index])
        assert [instant.index for instant in frames.onwards(3, lambda: None)] == [n for n in truth if n >= 3]
    assert list(timeline.indices) == list(truth)
