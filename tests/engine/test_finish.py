"""Growing, ignoring and softening, through `Segmenter`."""

import tracemalloc

import numpy as np
import pytest
from engine_kit import segment

from mvos_stream import Result, Segmenter
from mvos_stream.core.options import Options
from mvos_stream.engine.dilate import dilate
from mvos_stream.engine.finish import Finisher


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
    finisher = Finisher(Options(grow=20), {"a": np.zeros_like(mask)}, 1)
    finisher.warm_up()
    tracemalloc.start()
    finisher.finish(Result(0, 0, {"a": mask}, {}, {}, frames={"a": frame}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * mask.nbytes  # the new mask, and little else


def test_the_volume_reaches_the_options(small_scene):
    with Segmenter(small_scene.rig, volume=np.array([[2, 2, 2], [-2, -2, 0]])) as segmenter:
        assert segmenter.options.volume == (-2, -2, 0, 2, 2, 2)
