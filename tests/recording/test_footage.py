"""Takes from a node without a rig, as cameras come and go."""

import csv
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from recording_kit import TINY, stored, upside_down

from mvos_stream import InputError, Take
from mvos_stream.media.footage import FootageFolder
from mvos_stream.media.images import read_image
from mvos_stream.media.masks import MaskFolder
from mvos_stream.studio.recorder.footage_store import FootageStore

NAMES = TINY.rig.names


def record(out, lacking, chosen=(), suffix=".jpg"):
    """`lacking` has the cameras that each instant lacks. They are a fifth of a second apart."""
    numbers = count(2)
    store = FootageStore(out, lambda: out / f"run-{next(numbers):03d}", chosen, NAMES)
    for index, without in enumerate(lacking):
        store.write(replace(stored(0, without, suffix=suffix), index=index, time_ns=index * 200_000_000))
    store.finish()
    store.close()
    return store


def take_in(folder):
    """Its cameras, and the source's number of each frame."""
    with (folder / "frames.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    cameras = sorted(path.name for path in (folder / "images").iterdir())
    for name in cameras:
        stems = sorted(path.stem for path in (folder / "images" / name).iterdir())
        assert stems == [f"{int(row['frame']):06d}" for row in rows] == [f"{n:06d}" for n in range(len(rows))]
        assert all(row[f"capture_ns:{name}"].isdigit() for row in rows)
    return cameras, [int(row["source_index"]) for row in rows]


def test_early_joiners_are_in_the_first_take_and_partial_instants_are_counted(tmp_path, caplog):
    record(tmp_path, [("cam02", "cam03")] * 10 + [("cam03",)] * 10 + [(), ("cam01",), ()])
    assert take_in(tmp_path) == (list(NAMES), [20, 22])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["frames.csv", "images"]
    assert "21 instants were left out" in caplog.text


def test_a_late_joiner_and_a_dead_camera_each_begin_a_new_take(tmp_path):
    record(tmp_path, [("cam03",)] * 20 + [()] * 5 + [("cam01",)] * 12)
    assert take_in(tmp_path) == (["cam01", "cam02"], list(range(20)))
    assert take_in(tmp_path / "run-002") == (list(NAMES), list(range(20, 25)))
    assert take_in(tmp_path / "run-003") == (["cam02", "cam03"], [34, 35, 36])


def test_chosen_cameras_are_waited_for_aloud(tmp_path, caplog):
    record(tmp_path, [("cam03",)] * 20 + [()] + [("cam01",)] * 20 + [()], NAMES)
    assert take_in(tmp_path) == (list(NAMES), [20, 41])
    assert "views missing: 1 of cam03" in caplog.messages[0] and not (tmp_path / "run-002").exists()


def test_a_take_opens_with_the_last_instant_half_moved_in_but_not_out_of_step(tmp_path):
    record(tmp_path, [()] * 4)
    TINY.rig.save(tmp_path / "cameras.json")
    (tmp_path / "images/cam02/000003.jpg").rename(tmp_path / "last.jpg")
    assert len(list(Take(tmp_path))) == 3
    (tmp_path / "last.jpg").rename(tmp_path / "images/cam02/000003.jpg")
    (tmp_path / "images/cam02/000000.jpg").unlink()
    with pytest.raises(InputError, match=r"000000\.jpg is missing"):
        Take(tmp_path)


def test_footage_is_never_overwritten(tmp_path):
    record(tmp_path, [()], suffix=".png")
    with pytest.raises(InputError, match="footage is never replaced"):
        record(tmp_path, [()] * 2)
    with pytest.raises(InputError, match="will not replace"):
        MaskFolder(tmp_path / "images", NAMES, replace=True)
    assert take_in(tmp_path) == (list(NAMES), [0])


def test_frames_are_stored_as_a_node_sees_them_whatever_their_exif(tmp_path):
    view = stored(0).views["cam01"]
    (tmp_path / "plain.jpg").write_bytes(view.frame)
    (tmp_path / "turned.jpg").write_bytes(turned := upside_down(view.frame))
    assert np.array_equal(read_image(tmp_path / "turned.jpg"), read_image(tmp_path / "plain.jpg")[::-1, ::-1])
    FootageFolder(tmp_path, ["a"]).write(replace(stored(0), views={"a": replace(view, frame=turned)}))
    assert (tmp_path / "images/a/000000.jpg").read_bytes() == view.frame
