"""The long takes and the measures of the benchmarks of batches."""

import shutil

from footage_kit import rig_named, stamped, stamps

from bench import batch, looped
from mvos_stream import Take
from mvos_stream.media.images import read_image, write_image


def test_a_looped_take_plays_forth_and_back(tmp_path):
    frames = [{"a": stamped(0, moment), "b": stamped(1, moment)} for moment in range(4)]
    lap = looped.write_lap(tmp_path / "lap", rig_named("ab"), 25, frames, {})
    shown = stamps(Take(looped.repeated(lap, 3, tmp_path / "long")))
    assert shown == {index: {"a": (0, at), "b": (1, at)} for index, at in enumerate([0, 1, 2, 3, 2, 1] * 3)}


def test_a_jump_at_a_seam_is_measured(pristine_take, tmp_path):
    take, truth = Take(pristine_take), pristine_take / "truth"
    same = batch.compared(take, (truth, truth), 4)
    assert list(same.values()) == ["1.0000", "1.0000", "1.0000", "0.0000"]
    for path in shutil.copytree(truth, tmp_path / "cut").glob("*/000004.png"):
        write_image(path, 0 * read_image(path))
    cut = batch.compared(take, (truth, tmp_path / "cut"), 4)
    assert cut["batch's"] == cut["between them"] == "0.8750" and float(cut["worst jump"]) > 0.7
