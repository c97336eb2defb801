import numpy as np

from mvos_stream.media.overlay import BACKDROP_GREY, OUTLINE_BGR, outline, outlined_views


def test_the_outline_follows_the_mask_and_its_holes():
    image, mask = np.full((60, 80, 3), 100, np.uint8), np.zeros((60, 80), np.uint8)
    mask[10:50, 10:50], mask[25:35, 25:35] = 255, 0
    picture = outline(image, mask)
    assert tuple(picture[10, 30]) == tuple(picture[24, 30]) == OUTLINE_BGR
    assert (picture[15, 15] == 100).all() and (picture[30, 30] < 100).all()
    assert (image == 100).all()


def test_views_of_any_shape_share_a_grid_undistorted():
    shapes = {"wide": (50, 200, 3), "tall": (200, 50, 3), "square": (64, 64, 3)}
    frames = {name: np.full(shape, 200, np.uint8) for name, shape in shapes.items()}
    picture = outlined_views(frames, {}, size=(100, 100))
    assert picture.shape == (200, 200, 3)
    assert [(picture[50, :100, 0] == 200).sum(), (picture[50, 100:, 0] == 200).sum()] == [100, 25]
    assert (picture[100:, 100:] == BACKDROP_GREY).all()
