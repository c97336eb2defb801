import errno
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.media.images import read_image, write_image
from mvos_stream.media.masks import MaskFolder

MASK = np.where(np.random.default_rng(0).random((40, 50)) > 0.5, 255, 0).astype(np.uint8)
HOLD = """
import sys
from mvos_stream.media.masks import MaskFolder
with MaskFolder(sys.argv[1], "a"):
    print("in", flush=True)
    input()
"""


def result(index, names):
    return Result(index, 0, dict.fromkeys(names, MASK), {}, {})


def run(out, names, frames, **settings):
    with MaskFolder(out, names, **settings) as folder:
        for index in range(frames):
            folder.write(result(index, names))


def listing(out):
    return {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()} - {".mvos-lock"}


def test_a_mask_is_on_disk_as_8_bit_grey_when_write_returns(tmp_path):
    with MaskFolder(tmp_path / "new/deep", ["é", "b"]) as folder:
        folder.write(result(12, ["é"]))
        stored = read_image(tmp_path / "new/deep/é/000012.png", cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(stored, MASK, strict=True)


def test_earlier_results_are_refused_even_from_other_cameras(tmp_path):
    run(tmp_path, "ab", 1)
    with pytest.raises(InputError, match="--replace"):
        run(tmp_path, "cd", 1)


def test_replace_removes_all_of_ours_and_nothing_else(tmp_path):
    run(tmp_path, "abc", 3)
    users = {"notes.png", "a/best.png", "c/000007.png", "other/000000.png"}
    (tmp_path / "other").mkdir()
    for name in users:
        write_image(tmp_path / name, MASK)
    run(tmp_path, "a", 1, replace=True)
    assert listing(tmp_path) == users | {"a/000000.png"}
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize("name", ["a/000000.png", "a/000500.jpg", "contact-sheet.png"])
def test_someone_elses_pictures_are_never_replaced(tmp_path, name):
    (tmp_path / "a").mkdir()
    write_image(tmp_path / name, MASK)
    with pytest.raises(InputError, match="mvos did not write"):
        run(tmp_path, "ab", 1, replace=True)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]


@pytest.mark.parametrize(
    ("commit", "kept"), [(False, {"a/000000.png"}), (True, {"b/000000.png", "b/000001.png"})]
)
def test_a_failed_replacement_keeps_the_earlier_results_unless_committed(tmp_path, commit, kept):
    run(tmp_path, "a", 1)
    with pytest.raises(KeyboardInterrupt), MaskFolder(tmp_path, "b", replace=True) as folder:
        folder.write(result(0, "b"))
        if commit:
            folder.commit()
        folder.write(result(1, "b"))
        raise KeyboardInterrupt
    assert listing(tmp_path) == kept


def test_a_full_disk_leaves_no_half_written_file(tmp_path, monkeypatch):
    def fill_up(path, content):
        with path.open("wb") as file:
            file.write(content[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match=r"No space.*000000\.png"):
        run(tmp_path, "a", 1)
    assert listing(tmp_path) == set()


def test_a_folder_has_one_run_at_a_time_and_a_killed_run_frees_it(tmp_path):
    command = [sys.executable, "-c", HOLD, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        assert other.stdout.readline() == "in\n"
        with pytest.raises(InputError, match="another run is writing"):
            run(tmp_path, "b", 1, replace=True)
        other.kill()
    run(tmp_path, "b", 1)
    assert listing(tmp_path) == {"b/000000.png"}


def test_a_refused_run_in_the_same_process_does_not_loosen_the_lock(tmp_path):
    with MaskFolder(tmp_path, "a"):
        with pytest.raises(InputError, match="another run is writing"):
            run(tmp_path, "b", 1)
        other = subprocess.run(
            [sys.executable, "-c", HOLD, tmp_path], input="\n", capture_output=True, text=True
        )
    assert "another run is writing" in other.stderr


def test_a_run_that_finished_meanwhile_is_noticed(tmp_path):
    late = MaskFolder(tmp_path, "a")
    run(tmp_path, "a", 1)
    with pytest.raises(InputError, match="earlier results"), late:
        pass


def test_no_name_leads_out_of_the_folder(tmp_path):
    with pytest.raises(InputError, match="path"):
        MaskFolder(tmp_path / "out", ["../a"])
    with pytest.raises(InputError, match="not in the rig"), MaskFolder(tmp_path / "out", "a") as folder:
        folder.write(result(0, ["../a"]))
