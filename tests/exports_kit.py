"""True masks for the writers, with no engine."""

import csv
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from mvos_stream.core.instant import Result
from mvos_stream.exports.export import Export
from mvos_stream.exports.formats import read_formats
from mvos_stream.exports.source import Moment, Source
from mvos_stream.jobs.take_source import TakeSource
from mvos_stream.media.images import read_image
from mvos_stream.media.synthetic import Scene

SCENE = Scene(cameras=3, size=(160, 120), sizes=((161, 121), (120, 150)), frames=3)
MOVING = replace(SCENE, moving=True)
NAMES = SCENE.rig.names


@cache
def true_result(index, scene=SCENE):
    instant, masks = scene.render(index)
    stamps = dict.fromkeys(masks, instant.time_ns)
    return Result(index, instant.time_ns, masks, {}, stamps, frames=dict(instant.images), poses=instant.poses)


def true_results(scene=SCENE):
    return [true_result(index, scene) for index in range(len(scene))]


def lacking(result, name):
    return replace(result, masks={key: mask for key, mask in result.masks.items() if key != name})


def with_masks(result, change):
    return replace(result, masks={name: change(mask) for name, mask in result.masks.items()})


def softened(result):
    return with_masks(result, lambda mask: cv2.GaussianBlur(mask, (5, 5), 0))


def export_stream(out, formats, results=None, rig=SCENE.rig, replace=False, still=False):
    source = Source(rig)
    source.is_still = still
    with Export(out, read_formats([formats]), source, replace) as export:
        for result in true_results() if results is None else results:
            export.write(Moment(result))
    return out


def export_take(take, out, formats, masks_of=lambda index: true_result(index).masks, replace=False):
    source = TakeSource(take)
    with Export(out, read_formats([formats]), source, replace) as export:
        for each in take:
            masks = {name: masks_of(each.index)[name] for name in each.images}
            result = Result(each.index, each.time_ns, masks, {}, {}, frames=each.images, poses=each.poses)
            export.write(source.moment(result, export.needs_frames))
    source.close()
    return out


def stored(path):
    return read_image(path, cv2.IMREAD_UNCHANGED)


def rows_of(out, name="source-frames.csv"):
    with (out / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def with_lenses(rig, *changes):
    """The first cameras with other fields. `skew` and `shift` change K."""
    cameras = list(rig.cameras)
    for number, change in enumerate(map(dict, changes)):
        across, down = change.pop("shift", (0, 0))
        matrix = cameras[number].K + np.array([[0, change.pop("skew", 0), across], [0, 0, down], [0, 0, 0]])
        cameras[number] = replace(cameras[number], K=matrix, **change)
    return replace(rig, cameras=tuple(cameras))


FISHEYE = {"model": "fisheye", "dist": np.array([0.05, -0.02, 0.003, 0.001])}
RATIONAL = {"dist": np.array([0.3, 0.05, 0.002, -0.001, 0.01, 0.5, 0.1, 0.01])}
ODD_RIG = with_lenses(SCENE.rig, FISHEYE, {"skew": 6, "shift": (7, -5)}, RATIONAL)
SPOT = np.array([[0.7, -0.5, 1.6]])


def spot_result(rig):
    """A small ball at `SPOT`, as each lens sees it."""
    masks = {}
    for camera in rig.cameras:
        pixels = np.indices(camera.size[::-1])[::-1].reshape(2, -1).T
        towards = (SPOT[0] - camera.pose.centre) @ camera.pose.R.T
        is_ball = camera.directions_of(pixels) @ towards / np.linalg.norm(towards) > np.cos(0.05)
        masks[camera.name] = 255 * is_ball.reshape(camera.size[::-1]).astype(np.uint8)
    frames = {name: cv2.merge([mask // 4, mask // 2, mask]) for name, mask in masks.items()}
    return Result(0, 0, masks, {}, {}, frames=frames)


def centre_of(picture):
    moments = cv2.moments(picture)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]
