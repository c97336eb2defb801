import shutil
import threading
from contextlib import nullcontext

import pytest
from folder_kit import contents
from review_kit import exported, ignore_top_half, paint, reviewing, settled

from mvos_stream.core.errors import InputError
from mvos_stream.jobs.review.exporting import CANCELLED, Exporting, ExportState
from mvos_stream.jobs.segment import segment_take
from mvos_stream.media.images import read_image
from mvos_stream.media.masks import mask_path
from mvos_stream.take import Take

FORMATS = ("png", "colmap", "coco")


@pytest.fixture
def go(monkeypatch):
    """Exports read no frame until it is set."""
    event, watch = threading.Event(), Exporting._watch
    monkeypatch.setattr(Exporting, "_watch", lambda *given: event.wait(300) and watch(*given))
    yield event
    event.set()


@pytest.mark.parametrize(("is_exact", "options"), [(True, {"soft": True}), (False, {"plate": False})])
def test_an_export_is_that_of_segment_when_it_began(pristine_take, tmp_path, go, capsys, is_exact, options):
    take, out = Take(pristine_take, ["cam01", "cam02"], frames=slice(0, 3)), tmp_path / "exported"
    area = read_image(mask_path(pristine_take / "truth", "cam01", 1), 0)
    review = reviewing(take, tmp_path, **options)
    with review, nullcontext() if is_exact else review._orders.lock:  # it holds the worker back
        assert review.export_state() is None
        stroke = paint(review, tmp_path, 1, area)
        assert not is_exact or settled(review).is_exact
        review.start_export(out, FORMATS)
        strokes = shutil.copytree(tmp_path / "strokes", tmp_path / "strokes-then")
        stroke.unlink()
        review.strokes_changed(1)
        ignore_top_half(review, tmp_path)
        assert not is_exact or settled(review).is_exact
        go.set()
        assert exported(review) == ExportState(out, 3, 3, False, None)
    assert not capsys.readouterr().err
    segment_take(take, tmp_path / "segmented", formats=FORMATS, strokes=strokes, **options)
    assert contents(out) == contents(tmp_path / "segmented")


def test_refusals_and_cancelling(pristine_take, tmp_path, go):
    out = tmp_path / "out"
    (tmp_path / "file").touch()
    with reviewing(Take(pristine_take, frames=slice(0, 2)), tmp_path) as review:
        settled(review)
        for folder, formats in (
            (out, ["gif"]),
            (pristine_take / "images", ["png"]),
            (tmp_path / "file", ["png"]),
        ):
            with pytest.raises(InputError):
                review.start_export(folder, formats)
        assert review.export_state() is None
        review.start_export(out, ["png"])
        with pytest.raises(InputError, match="under way"):
            review.start_export(tmp_path / "other", ["png"])
        review.cancel_export()
        go.set()
        assert exported(review).error == CANCELLED and not contents(out)
        review.start_export(out, ["png"])
        assert exported(review).error is None
        with pytest.raises(InputError, match="--replace"):
            review.start_export(out, ["png"])
        review.start_export(out, ["png"], replace=True)
        assert exported(review).error is None and len(list(out.glob("cam*/*.png"))) == 6
