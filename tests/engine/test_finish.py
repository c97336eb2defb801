"""Growing, ignoring and softening, through `Segmenter`."""

import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
from engine_kit import segment

from mvos_stream import Result, Segmenter
from mvos_stream.core.options import Options
from mvos_stream.engine.dilate import dilate
from mvos_stream.engine.finish import Finisher
from mvos_stream.engine.matte import edge_blur, feather, matte


def pairs(first, second):
    for a, b in zip(first, second, strict=True):
        yield from ((name, mask, b.masks[name]) for name, mask in a.masks.items())


@pytest.mark.parametrize("grow", [3, 1000])
def test_growing_changes_the_masks_and_not_the_tracking(small_scene, grow):
    plain = segment(small_scene, small_scene.plates, lookahead=2)
    for _, mask, grown in pairs(plain, segment(small_scene, small_scene.plates, lookahead=2, grow=grow)):
        assert mask.any()
        np.testing.assert_array_equal(grown, dilate(mask, grow), strict=True)


def test_nothing_grows_into_an_ignored_area_or_out_of_one(small_scene):
    band = np.zeros(small_scene.size[::-1], bool)
    band[70:90] = True
    plain, grown = (
        segment(small_scene, small_scene.plates, ignore={"cam02": band}, grow=px) for px in (0, 4)
    )
    for name, mask, wider in pairs(plain, grown):
        assert mask[band].any() == (name != "cam02")
        np.testing.assert_array_equal(wider, dilate(mask, 4) * ~(band & (name == "cam02")))


def test_the_work_is_in_the_subjects_box():
    mask, frame = np.zeros((2160, 3840), np.uint8), np.zeros((2160, 3840, 3), np.uint8)
    mask[1000:1100, 2000:2050] = 255
    finisher = Finisher(Options(grow=20, soft=True), {"a": np.zeros_like(mask)}, 1)
    finisher.warm_up()
    tracemalloc.start()
    finisher.finish(Result(0, 0, {"a": mask}, {}, {}, frames={"a": frame}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * mask.nbytes  # the new mask, and little else


def test_the_volume_reaches_the_options(small_scene):
    with Segmenter(small_scene.rig, volume=np.array([[2, 2, 2], [-2, -2, 0]])) as segmenter:
        assert segmenter.options.volume == (-2, -2, 0, 2, 2, 2)


def ball(blur_px=0.0):
    """The coverage of a disc that the frame cuts off, its hard mask, and its picture."""
    fine = cv2.circle(np.zeros((800, 800), np.uint8), (250, 405), 300, 255, -1)
    coverage = cv2.resize(fine, (100, 100), interpolation=cv2.INTER_AREA)
    coverage = cv2.GaussianBlur(coverage, (0, 0), blur_px) if blur_px else coverage
    frame = np.add((40, 160, 200), coverage[..., None] / 255 * (150, -90, -120)).round().astype(np.uint8)
    return coverage, (coverage > 127) * np.uint8(255), frame


@pytest.mark.parametrize("blur_px", [0, 1, 2])
def test_the_matte_is_as_wide_as_the_frames_blur(blur_px):
    coverage, mask, frame = ball(blur_px)
    assert edge_blur(mask, frame) == pytest.approx(blur_px, abs=0.25)
    error = cv2.absdiff(matte(mask, frame), coverage)
    assert error[(coverage > 0) & (coverage < 255)].mean() < 10 and error.max() < 40


def test_where_the_colours_are_alike_the_shape_decides():
    coverage, mask, _ = ball()
    grey = np.random.default_rng(0).normal(100, 2, (100, 100, 3)).astype(np.uint8)
    found = matte(mask, grey)
    assert cv2.absdiff(found, feather(mask)).max() < 25
    assert cv2.absdiff(found, coverage).sum() < 0.7 * cv2.absdiff(mask, coverage).sum()


def test_a_strand_one_pixel_wide_stays_on():
    mask = cv2.line(np.zeros((40, 40), np.uint8), (0, 5), (39, 30), 255)
    np.testing.assert_array_equal(matte(mask, np.dstack([mask // 2] * 3)) > 127, mask > 0)


def test_a_matte_is_soft_along_the_outline_only_and_grows_with_a_soft_outline(small_scene):
    hard, soft, both = (
        segment(small_scene, small_scene.plates, **options)
        for options in ({}, {"soft": True}, {"soft": True, "grow": 5})
    )
    for grow, results in ((0, soft), (5, both)):
        for _, mask, alpha in pairs(hard, results):
            mask = dilate(mask, grow)
            near = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((7, 7))) > 0
            assert np.array_equal(alpha[~near], mask[~near]) and len(np.unique(alpha)) > 20
            assert ((alpha > 127) != (mask > 0)).sum() < 0.06 * np.count_nonzero(mask)
    assert all((wide >= alpha).all() for _, alpha, wide in pairs(soft, both))


def test_nothing_is_compiled_or_loaded_after_the_warm_up():
    program = """
import numpy as np
from mvos_stream import Segmenter
from mvos_stream.engine import dilate, matte
from mvos_stream.media.synthetic import Scene
scene = Scene(cameras=3, size=(256, 160), frames=2)
segmenter = Segmenter(scene.rig, scene.plates, soft=True, grow=300, ignore={"cam01": np.eye(160, 256)})
segmenter.warm_up()
loaded = lambda: print([len(k.signatures) for k in (dilate._dilate, matte._steps, matte._unmix)])
loaded()
for instant in scene:
    for image in instant.images.values():
        image.flags.writeable = False
    segmenter.push(instant)
loaded()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["[1, 1, 1]"] * 2, done.stderr
