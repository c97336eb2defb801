"""The plane that the subject stands on. It lies in every view, so geometry alone takes it for subject."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.words import COLOUR_WORDS
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.search.scene import Scene

TONE_TOLERANCE = 8.0
PROBES, FIRST_PLANES, KEPT, CHILDREN = 500, 500, 8, 12
SHAKES = (0.15, 0.1, 0.05, 0.025, 0.01, 0.0)  # of the random search, round by round
AGREEING, PURE = 0.3, 0.8  # to call a superpixel flat; to call its colours the floor's
RAISED = 0.25  # of the seed's height: what is above this is not floor


class Ground:
    """Tests superpixels against planes, each four numbers: normal . x = offset."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._eyes = np.array([sheet.shot.pose.centre for sheet in scene.sheets])
        shots = [(sheet.shot, sheet.regions.centre) for sheet in scene.sheets]
        self._rays = np.concatenate([shot.lens.rays(centres, shot.pose) for shot, centres in shots])

    def fit(self, sampled: Array, points: Array, rng: np.random.Generator) -> tuple[Array, float]:
        """The plane under the cameras on which the views best agree about `sampled`, and how well they do."""
        scene, centre = self._scene, points.mean(0)
        radius = 3 * np.linalg.norm(points - centre, axis=1).std()
        probes = rng.choice(np.flatnonzero(sampled), PROBES)
        by_chance = np.empty((PROBES, len(scene.sheets)), np.float32)
        for view, palette in enumerate(scene.layer.split(scene.tone)):
            squared = ((scene.tone[probes, None] - palette[::10]) ** 2).sum(2)
            by_chance[:, view] = _likeness.py_func(squared, TONE_TOLERANCE).mean(1)  # type: ignore[attr-defined]
        # Each is a normal, and an offset from the centre in radii.
        tried = rng.normal(size=(20_000, 4)) * [1, 1, 1, 0.6]
        for shake in SHAKES:
            tried[:, :3] /= np.linalg.norm(tried[:, :3], axis=1, keepdims=True)
            normals = tried[:, :3] @ scene.volume.axes
            planes = np.column_stack([normals, normals @ centre + tried[:, 3] * radius])
            valid = np.flatnonzero((self._eyes @ normals.T > planes[:, 3]).all(0))[:FIRST_PLANES]
            if not len(valid):  # cameras on every side: there is no floor
                return planes[0], 0.0
            batches = np.array_split(planes[valid], len(valid) // 40 + 1)
            fits = np.concatenate(
                scene.workers.map(lambda some: self._agreement(some, probes, by_chance), batches)
            )
            best = valid[np.argsort(-fits.mean(1))[:KEPT]]
            children = np.repeat(tried[best], CHILDREN, 0)
            tried = np.vstack([tried[best], children + shake * rng.normal(size=children.shape)])
        return planes[best[0]], float(fits.mean(1).max())

    def floor(self, plane: Array, points: Array, hits: Array) -> Array:
        """Superpixels that agree on the plane, in colours which the raised part of the seed lacks."""
        scene = self._scene
        no_chance = np.zeros((scene.count, len(scene.sheets)), np.float32)
        flat = self._agreement(plane[None], np.arange(scene.count), no_chance)[0] > AGREEING
        height = points @ plane[:3] - plane[3]
        raised = scene.touched(hits[height > RAISED * np.percentile(height, 99)])
        colours = np.concatenate([view.histograms[:, :COLOUR_WORDS] for view in scene.views])
        low, high = ((scene.area * part) @ colours for part in (flat & ~raised, raised & ~flat))
        return np.asarray(flat & ~raised & (colours @ (low / (low + high + 1e-6)) > PURE))

    def _agreement(self, planes: Array, which: Array, by_chance: Array) -> Array:
        """(planes, which): how well the other views confirm a superpixel's tone, were it on the plane."""
        scene = self._scene
        eyes, rays = self._eyes[scene.view[which]], self._rays[which]
        slope = planes[:, :3] @ rays.T
        depth = (planes[:, 3:] - planes[:, :3] @ eyes.T) / np.where(slope < 0, slope, np.nan)
        hits = scene.layer.land((eyes + depth[..., None] * rays).reshape(-1, 3))
        agreement = np.empty(depth.size, np.float32)
        _agreement(hits, which, scene.view, scene.tone, by_chance, TONE_TOLERANCE, agreement)
        return agreement.reshape(depth.shape)


@kernel
def _likeness(squared: Array, tolerance: float) -> Array:
    return 1 / (1 + (squared / tolerance**2) ** 2)


@kernel
def _agreement(
    hits: Array, which: Array, view_of: Array, tone: Array, by_chance: Array, tolerance: float, out: Array
) -> None:
    for point in range(len(hits)):
        probe, total = point % len(which), np.float32(0)
        own = which[probe]
        for view in range(hits.shape[1]):
            hit = hits[point, view]
            if hit >= 0 and view != view_of[own]:
                squared = (tone[hit, 0] - tone[own, 0]) ** 2 + (tone[hit, 1] - tone[own, 1]) ** 2
                squared += (tone[hit, 2] - tone[own, 2]) ** 2
                total += _likeness(squared, tolerance) - by_chance[probe, view]
        out[point] = total / (hits.shape[1] - 1)
