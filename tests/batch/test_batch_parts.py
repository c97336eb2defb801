"""The parts of a batch that need no cluster."""

import json
import pickle
import random
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from command_kit import mvos
from footage_kit import film_of, rig_named, stamps
from isal import igzip
from recording_kit import stored as recorded
from recording_kit import write_recording

from mvos_stream import InputError, Instant, Segmenter, Take
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.packed import Packed
from mvos_stream.jobs.batch.course import Course
from mvos_stream.jobs.batch.footprint import workers_for
from mvos_stream.jobs.batch.order import Order, Wishes, orders_for
from mvos_stream.jobs.batch.plan import Plan, Stored
from mvos_stream.jobs.batch.planning import plan_take
from mvos_stream.jobs.batch.record import Record
from mvos_stream.jobs.batch.seams import Masks, agree
from mvos_stream.jobs.batch.shelf import Shelf
from mvos_stream.jobs.excerpt import Excerpt
from mvos_stream.media.synthetic import Scene


def plan_of(frames, chunk, opening, chained=None, folder=Path()):
    order = Order("take", Path(), folder, Wishes({}, {}, ["png"]))
    return Plan(order, folder, frames, chunk, min(opening, chunk), 8, ("a", "b"), chained)


def test_chunks_cover_the_frames_once():
    rng = random.Random(1)
    for _ in range(300):
        start, chunk = rng.randrange(50), rng.randint(1, 40)
        plan = plan_of(range(start, start + chunk + rng.randint(1, 99)), chunk, rng.randint(1, 30))
        spans = [plan.span(number) for number in range(plan.chunks)]
        assert [index for span in spans for index in span] == list(plan.frames)
        assert all(0 < len(span) <= chunk for span in spans)


def test_with_the_prior_every_chunk_waits_for_the_one_before(pristine_take, tmp_path):
    for prior in ("none", "sam"):
        wishes = Wishes({}, {"prior": prior}, ["png"], chunk=2, replace=True)
        plan, _ = plan_take(Order("take", pristine_take, tmp_path, wishes))
        assert list(map(plan.is_chained, range(plan.chunks))) == [False, *[prior == "sam"] * 3]


def run_course(plan, kept, is_guess_good):
    """Plays the workers. A chunk's masks are a number, which one that goes on from it shares."""
    states = {chunk: (-1 - chunk, -1 - chunk, False) for chunk in kept}  # at its head and tail; chained
    stored, made, rounds = {chunk: Stored(0, chunk == 0) for chunk in kept}, 0, 0
    course, values = Course(plan.order).rounds(), None
    with suppress(StopIteration):
        while True:
            tasks, values = course.send(values), []
            rounds += any(step.func.__name__ == "segment_chunk" for step, _ in tasks)
            before = dict(stored)
            for step, _ in tasks:
                match step.func.__name__, *step.args[1:]:
                    case ["plan_take"]:
                        values.append((plan, dict(stored)))
                    case "segment_chunk", chunk, turn, source, keeps:
                        assert source is None or before[source[0]] == (source[1], True)
                        assert all(other.args[1] != (source or [None])[0] for other, _ in tasks)
                        follows = source is not None and source[0] == chunk - 1
                        state = states[chunk - 1][1] if follows else 0 if is_guess_good(chunk) else chunk
                        states[chunk], stored[chunk] = (state, state, follows), Stored(turn, keeps)
                        values.append(stored[chunk])
                        made += 1
                    case "is_smooth", chunk, *_:
                        values.append(states[chunk - 1][1] == states[chunk][0])
                    case _:
                        values.append("")
    ordered = [states[chunk] for chunk in range(plan.chunks)]
    assert all(first[1] == second[0] for first, second in pairwise(ordered))
    return made, rounds, ordered


@pytest.mark.parametrize("bad_share", [0, 0.1, 0.5, 1])
def test_mending_ends_with_every_seam_smooth_and_bounded_work(bad_share, tmp_path):
    rng = random.Random(2)
    for _ in range(30):
        chained = rng.choice([None, None, rng.randrange(400)])
        plan = plan_of(range(400), 10, 10, chained, tmp_path)
        bad = {chunk for chunk in range(1, 40) if rng.random() < bad_share}
        made, rounds, states = run_course(plan, [], lambda chunk, bad=bad: chunk not in bad)
        assert made <= 3 * plan.chunks
        assert all(states[chunk][2] for chunk in range(1, 40) if plan.is_chained(chunk))
        assert bad or chained is not None or (made, rounds) == (40, 2)
        run_course(plan, [chunk for chunk in range(40) if rng.random() < 0.5], lambda _: True)


def test_rough_seams_far_apart_are_mended_side_by_side(tmp_path):
    plan = plan_of(range(400), 10, 10, folder=tmp_path)
    assert run_course(plan, [], lambda chunk: chunk not in (5, 15, 25, 35))[:2] == (48, 4)


def test_a_seam_is_judged_by_all_views_and_by_each():
    def instant(*rows, frame=7):
        masks = [np.uint8(255) * (np.arange(200)[:, None] < count).repeat(10, 1) for count in rows]
        return [Masks(frame, {str(place): Packed(mask) for place, mask in enumerate(masks)})]

    many = [100] * 9
    assert agree(instant(0, 0), instant(0, 0)) and agree(instant(100, 100), instant(101, 100))
    assert not agree(instant(100, 100), instant(102, 102))
    assert not agree(instant(*many, 100), instant(*many, 95))
    assert agree(instant(*many, 2), instant(*many, 0))  # a sliver at the frame's edge
    assert not agree(instant(100, 100), instant(100, 100, frame=8))


@pytest.mark.parametrize("superpixels", ["builtin", "fast-slic"])
def test_a_stored_engine_goes_on_as_the_first_does(small_scene, tmp_path, superpixels):
    if superpixels != "builtin":
        pytest.importorskip("fast_slic")
    instants = [
        Instant(one.index, one.time_ns, OnDemand(one.images, one.images.get))
        for one in map(small_scene.instant, range(5))
    ]
    with Segmenter(small_scene.rig, small_scene.plates, lookahead=2, superpixels=superpixels) as first:
        for instant in instants[:3]:
            first.push(instant)
        Shelf(first.constants).write(tmp_path / "engine", first)
        with Shelf(first.constants).read(tmp_path / "engine") as second:
            assert second.rig is first.rig
            runs = [[*one.push(instants[3]), *one.push(instants[4]), *one.flush()] for one in (first, second)]
    for ours, theirs in zip(*runs, strict=True):
        assert all(mask.any() and np.array_equal(mask, theirs.masks[n]) for n, mask in ours.masks.items())


@pytest.mark.parametrize(
    "name",
    [
        "os\nmkdir",
        "builtins\neval",
        "mvos_stream.core.rig\nPath",
        "mvos_stream.core.rig\nRig.load",
        "mvos_stream.core.cores\nfor_each",
        "mvos_stream.media.video\nVideoWriter",
    ],
)
def test_a_stored_file_cannot_name_other_code(tmp_path, name):
    (tmp_path / "file").write_bytes(igzip.compress(pickle.PROTO + b"\4c" + name.encode() + b"\n."))
    with pytest.raises(OSError, match="it asks for"):
        Shelf().read(tmp_path / "file")


def test_a_record_is_kept_whole_and_a_later_one_is_refused(tmp_path):
    text = {"version": 1, "options": {"--grow": 0}, "inputs": {"footage": "0a"}}
    (tmp_path / "record.json").write_text(
        json.dumps(text | {"results": {"cam01": "1b"}, "report": "8 frames"})
    )
    assert Record.load(tmp_path) == Record({"--grow": 0}, {"footage": "0a"}, {"cam01": "1b"}, "8 frames")
    for damaged in ("", "[]", "{}", '{"version": 1}'):
        (tmp_path / "record.json").write_text(damaged)
        assert Record.load(tmp_path) is None
    (tmp_path / "record.json").write_text(json.dumps(text | {"version": 2}))
    with pytest.raises(InputError, match="a later release"):
        Record.load(tmp_path)


@pytest.fixture(scope="module", params=[".mp4", ".mkv", ".ts"])
def long_take(tmp_path_factory, request):
    """Each frame shows its number. Groups of pictures are open, so that B-frames reach across key frames."""
    folder = tmp_path_factory.mktemp("long")
    rig_named("ab").save(folder / "cameras.json")
    for number, name in enumerate("ab"):
        options = {"x264-params": "open-gop=1:keyint=17:bframes=3:b-adapt=0:scenecut=0"}
        film_of(folder / "videos" / f"{name}{request.param}", number, range(150), rate=5, **options)
    return Take(folder)


def test_a_stored_take_starts_at_any_frame_exactly(long_take, tmp_path):
    Shelf().write(tmp_path / "take", long_take)
    take = Shelf().read(tmp_path / "take")
    for start in range(0, 60):
        frames = range(start, start + 2)
        assert stamps(take.within(frames)) == {at: {"a": (0, at), "b": (1, at)} for at in frames}
    assert stamps(take.within(range(148, 999), "b")) == {at: {"b": (1, at)} for at in (148, 149)}


def test_a_long_take_is_learned_from_spells_that_begin_at_its_hints(long_take):
    assert list(stamps(Excerpt(long_take.within(range(20, 120))))) == list(range(20, 120))
    excerpt = Excerpt(long_take, hinted=[19, 17, 44])
    assert [span.start for span in excerpt.spans] == [0, 17, 35, *range(45, 150, 15)]
    shown = stamps(excerpt)
    assert len(shown) == len(excerpt) == 100 and all(views["b"] == (1, at) for at, views in shown.items())


def test_a_folder_of_strokes_that_is_no_takes_is_named(tmp_path, caplog):
    for take in ("A", "e b"):
        (tmp_path / "strokes" / take / "cam01").mkdir(parents=True)
    wishes = Wishes({}, {"strokes": tmp_path / "strokes"}, ["png"])
    orders = orders_for([tmp_path / name for name in ("a", "é b", "a", "out")], tmp_path / "out", wishes)
    strokes = {order.name: order.wishes.engine["strokes"] for order in orders}
    assert strokes == {"a": tmp_path / "strokes/A", "é b": None}
    assert "no take of this run is named e b" in caplog.text


def test_a_large_rig_gets_fewer_workers(pristine_take, tmp_path):
    def workers(*takes, engine=None, **reading):
        wishes = Wishes(reading, engine or {}, ["png"])
        return workers_for([Order("take", take, tmp_path, wishes) for take in takes], 16, 32 * 10**9)

    Scene(cameras=64, size=(1920, 1080)).rig.save(tmp_path / "cameras.json")
    assert workers(pristine_take) == 16 and workers(pristine_take, engine={"prior": "sam"}) == 10
    assert workers(pristine_take, tmp_path) == workers(pristine_take, rig=tmp_path / "cameras.json") == 5
    assert workers(tmp_path, cameras=["cam01", "cam02"]) == 16
    assert workers(tmp_path / "nowhere") == 12
    assert workers(write_recording(tmp_path / "show.mcap", [recorded(0)])) == 16


def test_without_dask_the_command_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[batch]"' in mvos("batch", "take", "--out", tmp_path, status=2).stderr
    assert not any(tmp_path.iterdir())
