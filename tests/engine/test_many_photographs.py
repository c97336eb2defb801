"""One instant in many views: close-ups, strays, and frames that are read on demand."""

import threading
import weakref
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from engine_kit import BLUE, RED, filmed, iou, same_masks, segment, stroke_down

from mvos_stream import Fault, InputError, Pose, Result, Segmenter
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.packed import Packed, PackedMasks
from mvos_stream.engine.lens import Lens
from mvos_stream.engine.photographs.consensus import Searched, agreeing
from mvos_stream.engine.photographs.keys import GROUP, groups_of, wide_views
from mvos_stream.engine.photographs.shape import Silhouette
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.workers import FULL_SIZE
from mvos_stream.jobs.summary import ContactSheet, Summary
from mvos_stream.media import ignore
from mvos_stream.media.synthetic import Scene
from mvos_stream.media.synthetic.photo_set import PhotoSet

PHOTOS = PhotoSet(seed=1, wide=8, close=4, away=1, off=1, size=(210, 140))
photograph = cache(PHOTOS.render)


class Reader:
    """Frames on demand, with a count of the reads and of the most frames that lived at once."""

    def __init__(self, names, make):
        self.reads, self.most_alive, self._make = Counter(), 0, make
        self._alive, self._lock = [], threading.Lock()
        self.images = OnDemand(names, self._read)

    def _read(self, name):
        frame = self._make(name).copy()
        with self._lock:
            self._alive = [one for one in self._alive if one() is not None] + [weakref.ref(frame)]
            self.reads[name] += 1
            self.most_alive = max(self.most_alive, len(self._alive))
        return frame


def test_a_set_is_cut_a_few_photographs_at_a_time(caplog):
    reader = Reader(PHOTOS.rig.names, lambda name: photograph(name)[0])
    (result,) = segment(PHOTOS, instants=[reader.images])
    assert max(reader.reads.values()) == 2 and reader.reads["close008"] == 1
    assert reader.most_alive <= FULL_SIZE
    assert isinstance(result.masks, OnDemand) and result.frames is reader.images
    for kind in ("wide", "close", "off"):
        names = [name for name in result.masks if name.startswith(kind)]
        assert np.mean([iou(result.masks[name], photograph(name)[1]) for name in names]) > 0.9, kind
    assert result.faults == {"off013": (Fault.DISAGREES,)}
    assert [name for name, sure in result.confidence.items() if sure < 0.7] == ["off013"]
    assert not result.masks["away012"].any() and "empty masks: away012" in caplog.text


def test_options_and_a_blank_photograph_in_a_set():
    images = {name: photograph(name)[0] for name in PHOTOS.rig.names if name != "off013"}
    images["wide001"] = np.zeros_like(images["wide001"])
    ignored, strokes = np.zeros_like(photograph("close008")[1]), np.zeros_like(images["close009"])
    ignored[:, :60] = 255
    stroked = photograph("close009")[1] > 0
    strokes[stroked] = RED
    thin = stroke_down(photograph("wide000")[1], BLUE)
    options = {"ignore": {"close008": ignored}, "strokes": {0: {"close009": strokes, "wide000": thin}}}
    (result,) = segment(PHOTOS, instants=[images], soft=True, lookahead=2, **options)
    assert type(result.masks) is type(result.frames) is dict
    assert result.faults["wide001"] == (Fault.BLANK,) and not result.masks["wide001"].any()
    assert photograph("close008")[1][:, :60].any() and not result.masks["close008"][:, :60].any()
    assert result.masks["close009"][stroked].mean() < 25
    assert len(np.unique(result.masks["wide002"])) > 20
    assert iou(result.masks["wide002"] > 127, photograph("wide002")[1] > 0) > 0.85


def test_a_video_that_is_read_on_demand_gives_the_same_masks(monkeypatch):
    scene = Scene(frames=3, size=(160, 90))
    ignored = np.zeros((90, 160), np.uint8)
    ignored[:40] = 255
    options = {"lookahead": 1, "soft": True, "grow": 1, "ignore": {"cam01": ignored}}
    held = segment(scene, scene.plates, **options)
    monkeypatch.setattr(ignore, "MOST_UNPACKED_BYTES", 0)
    instants = [replace(one, images=OnDemand(one.images, one.images.get)) for one in filmed(scene)]
    lazy = segment(scene, scene.plates, instants, **options)
    assert isinstance(lazy[0].masks, PackedMasks) and type(held[0].masks) is dict
    assert held[0].masks["cam02"].any() and same_masks(held, lazy)


def test_only_a_large_set_of_one_instant_may_hold_strays():
    with pytest.raises(InputError, match="away012 shares no volume"):
        Segmenter(PHOTOS.rig, one_instant=False)
    with pytest.raises(InputError, match="away012 shares no volume"):
        segment(PHOTOS, instants=[{}, {}])
    for few in (PhotoSet(wide=6, close=0, away=1), PhotoSet(wide=8, close=0, away=8)):
        with pytest.raises(InputError, match="no volume"):
            Segmenter(few.rig)


def test_a_photograph_of_the_wrong_size_is_named():
    with pytest.raises(InputError, match=r"camera wide00\d: frame 0 has size 50x40"):
        segment(PHOTOS, instants=[dict.fromkeys(PHOTOS.rig.names, np.zeros((40, 50, 3), np.uint8))])


def test_the_searched_views_are_wide_and_from_all_round_despite_a_far_camera():
    cameras = list(PhotoSet(wide=30, close=30, away=2).rig.cameras)
    cameras[-1] = replace(cameras[-1], pose=Pose(cameras[-1].pose.R, [1e4, 1e4, -1e4]))
    wide = wide_views(list(map(Lens, cameras)), [camera.pose for camera in cameras], None)
    kinds = Counter(name.rstrip("0123456789") for name in wide)
    assert kinds["wide"] >= 27 and kinds["close"] <= 3 and not kinds["away"]
    directions = np.array(list(wide.values()))
    groups = groups_of(directions, always=[5])
    assert all(len(set(group)) == GROUP and 5 in group for group in groups)
    assert len({view for group in groups for view in group}) >= 24
    assert all((directions @ directions[group].T).max(1).min() > 0.6 for group in groups)


def test_a_search_that_found_something_else_is_dropped():
    shots = [Shot(Lens(camera), camera.pose, None) for camera in Scene().rig.cameras]

    def finding(x):
        points = np.random.default_rng(0).normal((x, 0, 1), 0.05, (200, 3))
        masks = [np.zeros(shot.lens.raster.shape, np.uint8) for shot in shots]
        for shot, mask in zip(shots, masks, strict=True):
            mask.flat[shot.lens.project(points, shot.pose)] = 255
        return Searched(list(map(Silhouette, shots, masks, strict=True)), points)

    kept = agreeing([finding(0.8), Searched([], np.zeros((0, 3))), finding(0), finding(0)])
    assert [round(one.points[:, 0].mean()) for one in kept] == [0, 0]


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_packed_mask_comes_back_as_it_was(share, rng):
    mask = (rng.integers(1, 256, (37, 53)) * (rng.random((37, 53)) < share)).astype(np.uint8)
    assert np.array_equal(Packed(mask).unpack(), mask) and Packed(mask).is_empty == (not mask.any())


def test_the_summary_of_200_photographs_is_short_and_reads_few(tmp_path):
    names = tuple(f"IMG_{number:04d}" for number in range(200))
    reader = Reader(names, lambda _: np.zeros((40, 60, 3), np.uint8))
    masks = PackedMasks(dict.fromkeys(names, Packed(np.zeros((40, 60), np.uint8))))
    result = Result(0, 0, masks, dict.fromkeys(names, 1.0) | {"IMG_0077": 0.2}, {}, frames=reader.images)
    summary, sheet = Summary(tmp_path, names, seconds=1), ContactSheet(1, len(names))
    summary.add(result)
    sheet.add(result)
    assert reader.reads.total() == 24 and "IMG_0077" in reader.reads and reader.most_alive <= 2
    assert max(sheet.picture().shape) < 2000
    assert "and 188 more" in str(summary) and len(str(summary)) < 700
