"""A COLMAP project of photographs, with close-ups, a stray shot and a wrong pose, through the commands."""

import re

import cv2
import pytest
from command_kit import mvos
from engine_kit import iou

from mvos_stream.calibration.formats.colmap_writer import write_colmap
from mvos_stream.media.images import read_image, write_image
from mvos_stream.media.synthetic.photo_set import PhotoSet

PHOTOS = PhotoSet(seed=1, wide=9, close=2, away=1, off=1, size=(210, 140))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "images").mkdir()
    for name in PHOTOS.rig.names:
        write_image(folder / f"images/{name}.JPG", PHOTOS.render(name)[0])
    write_colmap(folder / "sparse/0", [(f"{one.name}.JPG", one, one.pose) for one in PHOTOS.rig.cameras])
    return folder


def test_masks_go_into_the_project_under_colmaps_names(project):
    mvos("segment", project, "--out", project, "--format", "colmap", status=0)
    for name in ("wide000", "close009"):
        mask = read_image(project / f"masks/{name}.JPG.png", cv2.IMREAD_GRAYSCALE)
        assert iou(mask, PHOTOS.render(name)[1]) > 0.85


def test_check_names_the_wrong_pose_and_no_close_up_or_stray(project, tmp_path):
    done = mvos("check", project, "--out", tmp_path)
    assert "--volume=" in done.output and "(COLMAP)" in done.output
    assert re.findall(r"^Fault: (\w+)", done.output, re.MULTILINE) == ["off012"], done.output
