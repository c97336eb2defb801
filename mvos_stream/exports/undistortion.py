"""Pictures as a pinhole camera would have taken them, for the tools that lack a camera's lens model."""

import threading
from dataclasses import replace
from math import ceil

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Camera
from mvos_stream.exports.pictures import Picture, hardened
from mvos_stream.exports.source import Source

WIDEST, NARROWEST = 0.5, 1.25  # the pinhole's focal length, against the lens's own
KEPT_MAP_BYTES = 512 << 20  # the maps of 30 cameras of 1080p; any others are made anew for each frame
NEGLIGIBLE_PX = 0.01


def fits_terms(camera: Camera, terms: int, fisheye: bool = False) -> bool:
    """Whether a lens needs no skew, and no more than OpenCV's first `terms` coefficients."""
    (_, skew, _), (_, fy, _), _ = camera.K
    is_square = abs(skew) * camera.size[1] / fy < NEGLIGIBLE_PX
    return bool(is_square and (fisheye if camera.model == "fisheye" else not camera.dist[terms:].any()))


class Undistorter:
    """Threads may use it at once."""

    _guard = threading.Lock()  # one for all, so that a writer can be copied

    def __init__(self, source: Source, centred: bool = False) -> None:
        """If `centred`, the pinholes have their principal points in the middle of their pictures."""
        self._centred, self._room = centred, 0 if source.is_still else KEPT_MAP_BYTES
        self._pinholes: dict[str, Camera] = {}
        self._maps: dict[str, Array] = {}

    def pinhole(self, camera: Camera) -> Camera:
        if camera.name not in self._pinholes:
            self._pinholes[camera.name] = _pinhole_for(camera, self._centred)
        return self._pinholes[camera.name]

    def __call__(self, picture: Picture) -> Picture:
        if (pinhole := self.pinhole(picture.camera)) is picture.camera:
            return picture
        places = self._map(picture.camera)
        mask = _remapped(picture.mask, places)
        is_soft = cv2.countNonZero(cv2.absdiff(picture.mask, picture.hard_mask))
        return Picture(
            pinhole,
            mask if is_soft else hardened(mask),
            lambda: _remapped(picture.frame, places),
            is_lossless=picture.is_lossless,
        )

    def _map(self, camera: Camera) -> Array:
        if camera.name in self._maps:
            return self._maps[camera.name]
        places = _places(camera, self.pinhole(camera))
        with self._guard:
            if places.nbytes <= self._room:
                self._maps[camera.name], self._room = places, self._room - places.nbytes
        return places


def _pinhole_for(camera: Camera, centred: bool) -> Camera:
    """Of the same size, with the widest view that leaves no blank border; `camera` if it is one already."""
    last = np.array(camera.size) - 1
    centre = last / 2 if centred else camera.K[:2, 2]
    shift = np.abs(centre - camera.K[:2, 2])
    if fits_terms(camera, 0) and shift.max() < NEGLIGIBLE_PX:
        return camera
    along, still = np.linspace(0, 1, 33), np.zeros(33)
    sides = [(along, still), (along, still + 1), (still, along), (still + 1, along)]
    border = np.concatenate([np.column_stack(side) for side in sides]) * last

    def zoomed(zoom: float) -> Array:
        fx, fy = zoom * camera.K.diagonal()[:2]
        return np.array([[fx, 0, centre[0]], [0, fy, centre[1]], [0, 0, 1]])

    def is_filled(zoom: float) -> bool:
        places = _seen_at(camera, zoomed(zoom), border)
        return bool(((places >= -NEGLIGIBLE_PX) & (places <= last + NEGLIGIBLE_PX)).all())

    wide, narrow = WIDEST, NARROWEST
    if is_filled(narrow):
        for _ in range(12):
            middle = (wide + narrow) / 2
            wide, narrow = (wide, middle) if is_filled(middle) else (middle, narrow)
    else:  # far off centre, as a cropped picture is: a blank border loses less than a crop
        narrow = max(WIDEST, 1 / (1 + 2 * (shift / last).max()))
    return replace(camera, K=zoomed(narrow), dist=np.zeros(5), model="pinhole")


def _seen_at(camera: Camera, pinhole_K: Array, pixels: Array) -> Array:
    """Where the camera sees what a pinhole in its place sees at `pixels`."""
    rays = (pixels - pinhole_K[:2, 2]) / pinhole_K.diagonal()[:2]
    return camera.pixels_of(np.column_stack([rays, np.ones(len(rays))]))


def _places(camera: Camera, pinhole: Camera) -> Array:
    """The map for cv2.remap. It is smooth, so it is worked out on a grid and enlarged."""
    step = int(np.clip(pinhole.K[0, 0] / 150, 1, 16))
    xs, ys = ((np.arange(-1, ceil(side / step) + 1) + 0.5) * step - 0.5 for side in camera.size)
    nodes = np.stack(np.meshgrid(xs, ys), axis=-1)
    grid = _seen_at(camera, pinhole.K, nodes.reshape(-1, 2)).reshape(nodes.shape).astype(np.float32)
    places = cv2.patchNaNs(cv2.resize(grid, None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR), -2)
    return np.asarray(places[step : step + camera.size[1], step : step + camera.size[0]])


def _remapped(image: Array, places: Array) -> Array:
    return np.asarray(cv2.remap(image, places, None, cv2.INTER_LINEAR))
