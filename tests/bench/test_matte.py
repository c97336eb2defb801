import pytest

from bench.matte import Case, measure
from mvos_stream.media.synthetic import Scene

SCENE = Scene(seed=30, cameras=3, frames=3)


@pytest.mark.parametrize("case", [Case(SCENE), Case(SCENE, jpeg_quality=85), Case(SCENE, lens_px=0.7)])
def test_the_matte_is_nearer_the_coverage_than_the_hard_mask_or_any_blur_of_it(case):
    figures = measure(case)
    assert figures["matte"] < 0.95 * min(figures["hard"], figures["best blur"])
    assert figures["IoU of matte > 127 with hard"] > 0.97


def test_from_exact_masks_it_halves_the_error():
    figures = measure(Case(SCENE), exact=True)
    assert figures["matte"] < 0.5 * min(figures["hard"], figures["best blur"])
