"""The formats that are masks alone, or masks for scoring."""

import random
import string

import av
import numpy as np
import pytest
from exports_kit import NAMES, export_stream, lacking, softened, stored, true_results, with_masks
from folder_kit import contents
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from mvos_stream import InputError
from mvos_stream.exports.coco import packed, runs_of
from mvos_stream.exports.formats import read_formats
from mvos_stream.exports.template import Template

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def test_rle_is_what_pycocotools_makes():
    rng = np.random.default_rng(0)
    masks = [rng.random(rng.integers(1, 60, 2)) < rng.choice([0, 0.01, 0.5, 0.99, 1]) for _ in range(300)]
    large = np.zeros((2000, 1500), bool)
    large[5:9, 1000], large[1999:, 1499] = True, True
    for mask in (255 * each.astype(np.uint8) for each in [*masks, large, ~large]):
        assert packed(runs_of(mask)) == coco_masks.encode(np.asfortranarray(mask // 255))["counts"].decode()


def test_pycocotools_reads_every_mask(tmp_path):
    first, second, third = true_results()
    results = [softened(first), lacking(second, "cam02"), with_masks(third, np.zeros_like)]
    coco = COCO(export_stream(tmp_path, "COCO-RLE", results) / "annotations.json")
    assert (len(coco.imgs), len(coco.anns)) == (8, 5)
    for each in coco.anns.values():
        image = coco.imgs[each["image_id"]]
        np.testing.assert_array_equal(
            coco.annToMask(each), results[image["frame"]].masks[image["camera"]] > 127
        )
        assert each["bbox"] == coco_masks.toBbox(each["segmentation"]).tolist()
        assert each["area"] == coco_masks.area(each["segmentation"])


def test_davis_has_palette_masks_and_sequences_without_gaps(tmp_path):
    first, second, third = map(softened, true_results())
    export_stream(tmp_path, "davis", [first, lacking(second, "cam01"), third])
    assert (tmp_path / "ImageSets/2017/val.txt").read_text().split() == list(NAMES)
    assert len(list(tmp_path.glob("JPEGImages/Full-Resolution/cam01/0000[01].jpg"))) == 2
    with av.open(tmp_path / "Annotations/Full-Resolution/cam01/00001.png") as container:
        indices, _ = next(container.decode()).to_ndarray()
    np.testing.assert_array_equal(indices, third.masks["cam01"] > 127)


def test_a_template_names_the_masks(tmp_path):
    export_stream(tmp_path, "{Camera}\\m{frame:04d}_mask")
    assert len(contents(tmp_path)) == 9 + 1
    np.testing.assert_array_equal(stored(tmp_path / "cam02/m0002_mask.png"), true_results()[2].masks["cam02"])


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{camera}.png", "to both"),
        ("{frame}.png", "to both"),
        ("{camera.upper}{frame}", "not one of"),
        ("{camera[0]}{frame}", "not one of"),
        ("{camera!r}{frame}", "not one of"),
        ("{}", "not one of"),
        ("{camera}{frame:999999999d}", "padded"),
        ("{camera}{frame:{frame}}", "padded"),
        ("{camera", "template"),
        ("{camera}{frame}.jpg", "PNG"),
        ("../{camera}{frame}", "below --out"),
        ("..\\{camera}{frame}", "below --out"),
        ("C:{camera}{frame}", "below --out"),
        (".mvos-incoming/{camera}{frame}", "leads out"),
        ("x" * 300 + "{camera}{frame}", "longer than"),
    ],
)
def test_a_bad_template_is_refused_before_anything_is_written(tmp_path, template, cause):
    with pytest.raises(InputError, match=cause):
        export_stream(tmp_path / "out", template)
    assert not list(tmp_path.iterdir())


def test_an_absolute_template_is_refused(tmp_path):
    with pytest.raises(InputError, match="below --out"):
        read_formats([f"{tmp_path}/{{camera}}{{frame}}"])


def test_any_template_is_refused_or_fills_in_as_python_would():
    rng, accepted = random.Random(0), 0
    pieces = [
        "{camera}",
        "{frame}",
        "{frame:03d}",
        "{source_frame:05}",
        "{stem}",
        "{name}",
        "{{",
        "}}",
        "é",
        "a",
    ]
    values = {"camera": "{frame}", "frame": 12, "source_frame": 7, "stem": "s", "name": "s.jpg"}
    for _ in range(3000):
        text = "".join(rng.choice(pieces if rng.random() < 0.8 else string.punctuation) for _ in range(5))
        try:
            template = Template(text)
        except InputError:
            continue
        accepted += 1
        assert template.fill(**values) == template.text.format(**values)
    assert 1000 < accepted < 3000


def test_formats_go_by_their_usual_spellings():
    chosen = read_formats(["3DGS, Gaussian_Splatting,gsplat", " coco-rle", "Alpha Video,"])
    assert chosen == ("gaussian-splatting", "coco", "alpha-video")
    with pytest.raises(InputError, match="is it colmap"):
        read_formats(["colmapp"])
