import pytest
from review_kit import masks_of_segment, masks_shown, paint_out, reviewing

from mvos_stream.take import Take


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lookahead": 2, "soft": True},
        {"plate": False, "lookahead": 1},
        {"plate": False, "causal": True},
    ],
    ids=str,
)
def test_the_masks_end_as_those_of_segment_after_strokes_and_undo(pristine_take, tmp_path, options):
    take = Take(pristine_take)
    with reviewing(take, tmp_path, **options) as review:
        untouched = masks_shown(review)
        first = paint_out(review, tmp_path, 3)
        second = paint_out(review, tmp_path, 6, "cam02")
        assert untouched != masks_shown(review) == masks_of_segment(take, tmp_path, **options)
        for path, index in ((second, 6), (first, 3)):
            path.unlink()
            review.strokes_changed(index)
        assert untouched == masks_shown(review)
