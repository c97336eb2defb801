import csv
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from command_kit import mvos

from mvos_stream import Fault, InputError, Result, Take
from mvos_stream.jobs.segment import segment_take
from mvos_stream.jobs.suspects import LOW_CONFIDENCE, PRINTED_RANGES, Suspects
from mvos_stream.media.images import write_image
from mvos_stream.media.masks import SUSPECTS


@pytest.fixture
def suspects():
    with closing(Suspects()) as made:
        yield made


def result(index, confidence, faults=None):
    return Result(index, 0, {}, confidence, {}, faults=faults or {})


def listed(out):
    with (out / SUSPECTS).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_ranges_have_a_camera_and_a_reason(suspects):
    suspects.add(result(0, {"a": 1.0, "b,é": LOW_CONFIDENCE}))
    suspects.add(result(1, {"a": 0.0, "b,é": np.float32(0.6)}, {"a": (Fault.FROZEN, Fault.LOST)}))
    suspects.add(result(2, {"a": 0.9, "b,é": 0.4}, {"a": (Fault.FROZEN,)}))
    suspects.add(result(3, {"a": 1.0, "b,é": 0.5}))
    assert list(csv.reader(suspects.finish())) == [
        ["a", "1", "1", "lost", "0.0"],
        ["a", "1", "2", "frozen", "0.0"],
        ["b,é", "1", "3", "low-confidence", "0.4"],
    ]
    assert suspects.frames == 3 and suspects.lines() == [
        "frames 1-2, a: the picture is frozen (frozen)",
        "frame 1, a: the subject is lost (lost)",
        "frames 1-3, b,é: low confidence, down to 0.40",
    ]


def test_endless_flicker_is_listed_in_full_printed_in_part_and_not_held(suspects):
    tracemalloc.start()
    for index in range(40_000):
        suspects.add(result(index, {"a": float(index % 2), "b": float(index < 39_000)}))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100_000 and sum(1 for _ in suspects.finish()) == 20_001
    *ranges, rest = suspects.lines()
    assert len(ranges) == PRINTED_RANGES and ranges[-1].startswith("frames 39000-39999, b")
    assert rest.startswith(f"and {20_001 - PRINTED_RANGES} more")


def test_the_command_ends_with_the_list_and_a_later_run_replaces_it(take_folder, pristine_take, tmp_path):
    out = tmp_path / "out"
    for index in (3, 4, 5):
        write_image(take_folder / f"images/cam02/{index:06d}.png", np.zeros((160, 256, 3), np.uint8))
    done = mvos("segment", take_folder, "--out", out)
    assert "frames 3-5, cam02: the picture is blank" in done.stdout.partition(str(out / SUSPECTS))[2]
    blank = {"camera": "cam02", "first_frame": "3", "last_frame": "5", "reason": "blank"}
    assert any(blank.items() <= row.items() for row in listed(out))
    (out / f".{SUSPECTS}.1.part").touch()
    summary = segment_take(Take(pristine_take), out, replace=True)
    assert str(summary).endswith("suspect frames:    none")
    assert listed(out) == [] and not list(out.glob(".*.part"))


def test_someone_elses_list_is_never_replaced(pristine_take, tmp_path):
    (tmp_path / SUSPECTS).write_text("camera,frame\ncam01,7\n")
    with pytest.raises(InputError, match="mvos did not write"):
        segment_take(Take(pristine_take), tmp_path, replace=True)
