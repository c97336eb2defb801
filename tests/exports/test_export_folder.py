"""The output folder's promises, in every format."""

import json
from dataclasses import replace

import pytest
from exports_kit import SCENE, export_stream, rows_of, true_result, true_results
from folder_kit import exact_contents

from mvos_stream import InputError
from mvos_stream.exports.export import WRITERS
from mvos_stream.exports.formats import OTHER_SPELLINGS
from mvos_stream.media.masks import MaskFolder
from mvos_stream.media.out_folder import OutFolder

FORMATS = [*WRITERS, "{camera}/{frame}"]
ONE = [true_result(0)]


def stopped_after(results):
    yield from results
    raise KeyboardInterrupt


def test_every_format_has_a_writer():
    assert list(WRITERS) == list(OTHER_SPELLINGS)


@pytest.mark.parametrize("name", FORMATS)
def test_results_are_kept_until_replaced_and_then_only_ours_go(tmp_path, name):
    export_stream(tmp_path, name, ONE)
    assert (
        all((tmp_path / row["file"]).is_file() for row in rows_of(tmp_path)) and len(rows_of(tmp_path)) == 3
    )
    notes = {(tmp_path / file).with_name("notes.md") for file in exact_contents(tmp_path)}
    for path in notes:
        path.write_text("mine")
    before = exact_contents(tmp_path)
    with pytest.raises(InputError, match="--replace"):
        export_stream(tmp_path, name, ONE)
    with pytest.raises(KeyboardInterrupt):
        export_stream(tmp_path, name, stopped_after([true_result(1)]), replace=True)
    assert exact_contents(tmp_path) == before
    export_stream(tmp_path, name, ONE, replace=True)
    assert exact_contents(tmp_path).keys() == before.keys()
    export_stream(tmp_path, "{frame}-{camera}", [], replace=True)
    assert {tmp_path / file for file in exact_contents(tmp_path)} == notes


def test_a_folder_of_the_last_release_is_known(tmp_path):
    with MaskFolder(tmp_path, SCENE.rig.names) as folder:
        folder.write(ONE[0])
        folder.write_suspects([])
    assert not (tmp_path / ".mvos-files").exists()
    with pytest.raises(InputError, match="--replace"):
        export_stream(tmp_path, "coco")
    export_stream(tmp_path, "coco", replace=True)
    assert exact_contents(tmp_path).keys() == {"annotations.json", "source-frames.csv"}


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("nerfstudio", "transforms.json"),
        ("colmap", "sparse/0/cameras.txt"),
        ("easyvolcap", "images/left/a.jpg"),
        ("undistorted", "cameras.json"),
        ("alpha-video", "cam02.mov"),
        ("png", "source-frames.csv"),
        ("{camera}/{frame}", "cam01/1.png"),
        ("{camera}/{frame}", "cam01/2.png"),
    ],
)
def test_the_users_files_are_never_overwritten(tmp_path, name, file):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("mine")
    with pytest.raises(InputError, match="choose another --out|will not overwrite"):  # noqa: RUF043
        export_stream(tmp_path, name, replace=True)
    assert (tmp_path / file).read_text() == "mine"


def test_a_file_that_the_user_has_edited_is_theirs(tmp_path):
    path = export_stream(tmp_path, "nerfstudio", ONE) / "transforms.json"
    path.write_text(path.read_text().replace("OPENCV", "opencv"))
    with pytest.raises(InputError, match="mvos did not write"):
        export_stream(tmp_path, "nerfstudio", ONE, replace=True)


def test_a_stopped_run_leaves_whole_files(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        export_stream(tmp_path, "coco,nerfstudio", stopped_after(true_results()))
    assert len(json.loads((tmp_path / "coco/annotations.json").read_text())["images"]) == 9
    assert len(json.loads((tmp_path / "nerfstudio/transforms.json").read_text())["frames"]) == 9


@pytest.mark.parametrize(
    "name", ["../x", "a/../../x", "..\\x", "C:x", "C:\\x", "", "a//b", "a/.. /x", "{}/x"]
)
def test_no_name_leads_out(tmp_path, name):
    with OutFolder(tmp_path / "out") as folder, pytest.raises(InputError, match="leads out"):
        folder.put(name.format(tmp_path), b"")
    assert not exact_contents(tmp_path)


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("png", "cam01"),
        ("colmap", "masks"),
        ("colmap", "masks/cam02"),
        ("coco,boxes", "coco"),
        ("coco", ".mvos-incoming"),
        ("coco", ".mvos-files"),
        ("coco", "annotations.json"),
    ],
)
def test_no_link_leads_out(tmp_path, name, link):
    elsewhere, path = tmp_path / "elsewhere", tmp_path / "out" / link
    elsewhere.mkdir()
    path.parent.mkdir(parents=True)
    path.symlink_to(elsewhere / "new" if link in (".mvos-files", "annotations.json") else elsewhere)
    with pytest.raises(InputError):
        export_stream(tmp_path / "out", name, replace=True)
    assert not list(elsewhere.iterdir())


def test_the_list_of_files_removes_nothing_outside_and_has_a_version(tmp_path):
    out, outside = export_stream(tmp_path / "out", "boxes", ONE), tmp_path / "mine.txt"
    outside.write_text("mine")
    with (out / ".mvos-files").open("a") as file:
        file.write(f'["../mine.txt", null]\n{json.dumps([str(outside), None])}\n["cut sho')
    export_stream(out, "boxes", ONE, replace=True)
    assert outside.exists()
    (out / ".mvos-files").write_text('{"version": 2}\n')
    with pytest.raises(InputError, match="later release"):
        export_stream(out, "boxes", ONE, replace=True)


def test_a_mask_of_another_camera_is_refused(tmp_path):
    with pytest.raises(InputError, match="not in the rig"):
        export_stream(tmp_path, "davis", [replace(ONE[0], masks={"../a": ONE[0].masks["cam01"]})])
