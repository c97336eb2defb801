"""Exports of takes, whose frames have files and names of their own."""

import json
import shutil
import struct
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from exports_kit import NAMES, SCENE, export_take, rows_of, stored, true_result
from folder_kit import exact_contents
from footage_kit import write_video
from recording_kit import TINY, write_recording
from recording_kit import stored as stored_instant

from mvos_stream import InputError, Take
from mvos_stream.calibration.formats.colmap_writer import write_colmap
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.exports.export import WRITERS, Export
from mvos_stream.exports.source import Moment, Source
from mvos_stream.media.images import encode_image, read_image

pycolmap = pytest.importorskip("pycolmap")

PHOTOS = dict(zip(NAMES, ["IMG 1.JPG", "côté/b.v2.jpg", "c.jpg"], strict=True))
FIRST = true_result(0)


def photo_masks(take):
    return lambda _: {
        c.name: FIRST.masks[n] for n in NAMES for c in take.rig.cameras if c.size == SCENE.rig[n].size
    }


def with_orientation(jpeg, orientation):
    tags = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, orientation, 0)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(tags) + 2) + tags + jpeg[2:]


@pytest.fixture
def project(tmp_path):
    """COLMAP's, of three photographs."""
    for name, file in PHOTOS.items():
        (path := tmp_path / "project/images" / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_image(FIRST.frames[name], ".jpg"))
    images = [(PHOTOS[camera.name], camera, camera.pose) for camera in SCENE.rig.cameras]
    write_colmap(tmp_path / "project/sparse/0", images, binary=True)
    return tmp_path / "project"


@pytest.mark.parametrize(
    ("name", "masks"),
    [
        ("colmap", {f"masks/{file}.png" for file in PHOTOS.values()}),
        ("metashape", {"masks/IMG 1_mask.png", "masks/b.v2_mask.png", "masks/c_mask.png"}),
        ("m/{stem}-{name}", {"m/IMG 1-IMG 1.JPG.png", "m/b.v2-b.v2.jpg.png", "m/c-c.jpg.png"}),
    ],
)
def test_masks_go_into_the_users_project_by_their_images_names(project, name, masks):
    before = exact_contents(project)
    for _ in range(2):
        export_take(take := Take(project), project, name, photo_masks(take), replace=True)
    assert exact_contents(project).items() >= before.items()
    assert exact_contents(project).keys() - before.keys() == masks | {"source-frames.csv"}
    assert {row["source_file"] for row in rows_of(project)} == {f"images/{file}" for file in PHOTOS.values()}


@pytest.mark.parametrize("name", ["gaussian-splatting", "easyvolcap", "undistorted"])
def test_a_data_set_does_not_go_among_the_takes_own_files(project, name):
    before, take = exact_contents(project), Take(project)
    with pytest.raises(InputError, match="a folder of its own"):
        export_take(take, project, name, photo_masks(take), replace=True)
    assert exact_contents(project) == before
    assert rows_of(export_take(take, project / name, name, photo_masks(take)))
    assert Take(project).rig_path == take.rig_path


def test_a_jpeg_is_copied_only_if_needed_and_never_encoded_again(project, tmp_path):
    take, jpegs = Take(project), set(exact_contents(project / "images").values())
    export_take(take, tmp_path / "out", "nerfstudio,davis,easyvolcap,colmap", photo_masks(take))
    assert Counter(path.read_bytes() for path in tmp_path.glob("out/**/*.jpg")) == dict.fromkeys(jpegs, 3)
    model = pycolmap.Reconstruction(tmp_path / "out/colmap/sparse/0")
    assert {image.name for image in model.images.values()} == set(PHOTOS.values())


def test_nerfstudio_uses_the_projects_own_images(project):
    export_take(take := Take(project), project, "nerfstudio", photo_masks(take))
    meta = json.loads((project / "transforms.json").read_text())
    assert {frame["file_path"] for frame in meta["frames"]} == {f"images/{file}" for file in PHOTOS.values()}
    assert (project / meta["ply_file_path"]).is_file()


def test_a_recordings_jpegs_are_copied(tmp_path):
    instants = [stored_instant(index) for index in (20, 23)]
    take = Take(write_recording(tmp_path / "a.mcap", instants))
    out = export_take(take, tmp_path / "out", "colmap", lambda _: TINY.truth(0))
    assert (out / "images/cam02/000023.jpg").read_bytes() == instants[1].views["cam02"].frame
    assert rows_of(out)[-1].items() >= {("source_file", "a.mcap"), ("source_frame", "23")}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mask_lies_as_its_photographs_stored_pixels_do(tmp_path, orientation):
    pixels = cv2.merge([np.kron(np.eye(6, 6, 2, np.uint8), np.full((8, 8), 255, np.uint8))] * 3)
    pixels[:8] = 255
    cameras = [replace(camera, size=(48, 48)) for camera in SCENE.rig.cameras]
    for camera in cameras:
        (path := tmp_path / "images" / camera.name / "0.jpg").parent.mkdir(parents=True)
        path.write_bytes(with_orientation(encode_image(pixels, ".jpg"), orientation))
    replace(SCENE.rig, cameras=cameras).save(tmp_path / "cameras.json")
    shown = 255 * (read_image(path)[..., 0] > 127).astype(np.uint8)
    out = export_take(
        Take(tmp_path), tmp_path / "out", "colmap,metashape,davis", lambda _: dict.fromkeys(NAMES, shown)
    )
    for mask in ("colmap/masks/cam01/0.jpg.png", "metashape/masks/cam01/0_mask.png"):
        np.testing.assert_array_equal(stored(out / mask), pixels[..., 0])
    np.testing.assert_array_equal(
        stored(out / "davis/JPEGImages/Full-Resolution/cam01/00000.jpg")[..., 0] > 127, shown > 0
    )
    assert (out / "colmap/sparse").exists() == (orientation == 1)


def test_an_image_name_that_could_lead_out_is_not_used(tmp_path):
    take = SCENE.write(tmp_path / "take", plates=False)
    for path in take.glob("images/*/*"):
        path.rename(path.with_name(f"x\\..\\..\\..\\{path.name}"))
    out = export_take(Take(take), tmp_path / "out", "colmap")
    assert (out / "images/cam01/000000.png").exists() and not any(
        "\\" in name for name in exact_contents(out)
    )
    with pytest.raises(InputError, match="leads out"):
        export_take(Take(take), tmp_path / "other", "{camera}/{name}")


def test_the_table_follows_offsets_and_rates(tmp_path):
    cameras = [replace(camera, size=(64, 48)) for camera in SCENE.rig.cameras]
    replace(SCENE.rig, cameras=[replace(cameras[0], offset=-0.1), *cameras[1:]], fps=None).save(
        tmp_path / "cameras.json"
    )
    for name, fps in zip(NAMES, (30, 30, 15), strict=True):
        frames = [np.full((48, 64, 3), 20 * number, np.uint8) for number in range(fps // 3)]
        write_video(tmp_path / f"{name}.mp4", frames, rate=fps)
    masks = dict.fromkeys(NAMES, np.zeros((48, 64), np.uint8))
    out = export_take(Take(tmp_path), tmp_path / "out", "colmap", lambda _: masks)
    rows = rows_of(out)
    assert len({(row["instant"], row["source_frame"]) for row in rows}) > len(
        {row["instant"] for row in rows}
    )
    for row in rows:
        image = stored(out / row["file"].replace("masks", "images").removesuffix(".png"))
        assert (
            round(image.mean() / 20) == int(row["source_frame"])
            and row["source_file"] == f"{row['camera']}.mp4"
        )
        assert float(row["source_seconds"]) * (15 if row["camera"] == "cam03" else 30) == pytest.approx(
            int(row["source_frame"]), abs=1e-3
        )


def test_an_undistorted_take_has_its_plates_and_is_not_replaced_by_its_own_masks(tmp_path):
    out = export_take(Take(SCENE.write(tmp_path / "take")), tmp_path / "out", "undistorted")
    shutil.rmtree(tmp_path / "take")
    take = Take(out)
    assert len(take) == 3 and take.backgrounds.keys() == set(NAMES)
    with pytest.raises(InputError, match="this run reads"):
        export_take(take, out, "png", replace=True)


def test_each_view_is_read_once_for_all_formats(tmp_path):
    reads = Counter()

    def counted(kind, pictures):
        return OnDemand(pictures, lambda name: (reads.update([(kind, name)]), pictures[name])[1])

    result = replace(FIRST, masks=counted("mask", FIRST.masks), frames=counted("frame", FIRST.frames))
    with Export(tmp_path, list(WRITERS), Source(SCENE.rig)) as export:
        export.write(Moment(result))
    assert list(reads.values()) == [1] * 6
