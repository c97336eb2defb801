"""The real model, in its real process. It is downloaded once, and skipped without the extra `sam`."""

import subprocess
import sys
from importlib.util import find_spec

import cv2
import pytest
from command_kit import mvos
from engine_kit import iou, mean_iou, rendered, same_masks, segment

from mvos_stream import InputError, Segmenter
from mvos_stream.core.options import Options
from mvos_stream.media.images import read_image
from mvos_stream.media.masks import mask_path
from mvos_stream.media.synthetic import Scene
from mvos_stream.prior.process import ModelProcess

SCENE = Scene(1, cameras=3, size=(480, 270), frames=3)


@pytest.mark.skipif(not (find_spec("torch") and find_spec("transformers")), reason="it needs the extra `sam`")
def test_the_model_outlines_a_subject_with_no_prompt(tmp_path):
    take, process = SCENE.write(tmp_path / "take", plates=False), ModelProcess.shared(Options.prior_model)
    mvos("segment", take, "--out", tmp_path / "out", "--causal", "--prior", "sam", status=0)
    results = segment(SCENE, prior="sam")  # the process remembers its answer
    for name, truth in rendered(SCENE, 0)[1].items():
        mask = read_image(mask_path(tmp_path / "out", name, 0), cv2.IMREAD_GRAYSCALE)
        assert iou(mask, truth) > 0.9 and (mask == results[0].masks[name]).all()
    plain = segment(SCENE)
    assert mean_iou(SCENE, results) > mean_iou(SCENE, plain) + 0.01 and not same_masks(results, plain)
    assert "torch" not in sys.modules

    process._line._child.kill()
    with pytest.raises(InputError, match="the model's process ended"):
        segment(SCENE, prior="sam")
    with pytest.raises(InputError, match=r"cannot load the model .*config\.json") as refusal:
        Segmenter(SCENE.rig, prior="sam", prior_model=tmp_path)
    assert "\n" not in str(refusal.value)


def test_a_missing_extra_gives_one_message(pristine_take, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = mvos("segment", pristine_take, "--out", tmp_path / "out", "--prior", "sam", "--prior-model", "any")
    assert done.exit_code and done.output.count("\n") == 1 and 'pip install ".[sam]"' in done.output
    assert not (tmp_path / "out").exists()


def test_the_process_ends_quietly_when_its_parent_goes():
    done = subprocess.run([sys.executable, "-m", "mvos_stream.prior.server"], input=b"", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
