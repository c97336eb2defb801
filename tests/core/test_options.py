import numpy as np
import pytest

from mvos_stream import InputError
from mvos_stream.core.options import MAX_GROW_PX, Options


@pytest.mark.parametrize(
    "volume",
    [
        "-1,-2.5,0,1,2,3",
        " 1, -2.5, 3,  -1, 2e0, 0 ",
        "-1 \N{MINUS SIGN}2.5 0 1 2 3",
        "(-1, -2.5, 0), (1, 2, 3)",
        [1, 2, 3, -1, -2.5, 0],
        ((-1, 2, 0), (1, -2.5, 3)),
        (np.array([-1, -2.5, 0]), np.array([1, 2, 3])),
        np.array([[-1, -2.5, 0], [1, 2, 3]], np.float32),
    ],
)
def test_a_volume_becomes_its_lowest_corner_then_its_highest(volume):
    box = Options(volume=volume).volume
    assert box == (-1, -2.5, 0, 1, 2, 3) and {type(value) for value in box} == {float}


@pytest.mark.parametrize(
    ("volume", "cause"),
    [
        ("", "two opposite corners"),
        ("0,0,0,1,1", "two opposite corners.*0,0,0,1,1"),
        ("0,0,0,1,1,2m", "two opposite corners.*2m"),
        (3, "two opposite corners"),
        ([(0, 1), (0, 1), (0, 2)], "two opposite corners"),
        ([(0, 0, 0), (1, 1)], "two opposite corners"),
        ("0,0,0,1,1,nan", "NaN"),
        ((0, 0, 0, 1, 1, np.inf), "infinity"),
        ("0,1,0,1,1,2", "flat.*y = 1"),
    ],
)
def test_a_bad_volume_is_told_why(volume, cause):
    with pytest.raises(InputError, match=cause):
        Options(volume=volume)


@pytest.mark.parametrize("grow", [-1, 1.5, MAX_GROW_PX + 1, "3", None, float("nan"), np.arange(2)])
def test_grow_is_whole_pixels_within_the_limit(grow):
    with pytest.raises(InputError, match="from 0 to 1000"):
        Options(grow=grow)
    assert Options(grow=np.uint8(200)).grow * 2 == 400
