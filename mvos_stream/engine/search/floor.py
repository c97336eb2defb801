"""The plane that the subject stands on. It lies in every view, so geometry alone takes it for subject."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.words import COLOUR_WORDS
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.search.scene import BATCH, Scene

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
        self._rays = np.concatenate(
            scene.workers.map(lambda one: one.shot.lens.rays(one.regions.centre, one.shot.pose), scene.sheets)
        )

    def fit(self, sampled: Array, points: Array, rng: np.random.Generator) -> tuple[Array, float]:
        """The plane under the cameras on which the views best agree about `sampled`, and how well they do."""
        scene, centre = self._scene, points.mean(0)
        radius = 3 * np.linalg.norm(points - centre, axis=1).std()
        probes = rng.choice(np.flatnonzero(sampled), PROBES)
        palettes = [tones[::10].T.copy() for tones in scene.layer.split(scene.tone)]
        by_chance = np.column_stack([_by_chance(scene.tone[probes], one, TONE_TOLERANCE) for one in palettes])
        # Each is a normal, and an offset from the centre in radii.
        tried = rng.normal(size=(20_000, 4)) * [1, 1, 1, 0.6]
        for shake in SHAKES:
            tried[:, :3] /= np.linalg.norm(tried[:, :3], axis=1, keepdims=True)
            normals = tried[:, :3] @ scene.volume.axes
            planes = np.column_stack([normals, normals @ centre + tried[:, 3] * radius])
            valid = np.flatnonzero((self._eyes @ normals.T > planes[:, 3]).all(0))[:FIRST_PLANES]
            if not len(valid):  # cameras on every side: there is no floor
                return planes[0], 0.0
            fits = self._fits(planes[valid], probes, by_chance)
            best = valid[np.argsort(-fits)[:KEPT]]
            children = np.repeat(tried[best], CHILDREN, 0)
            tried = np.vstack([tried[best], children + shake * rng.normal(size=children.shape)])
        return planes[best[0]], float(fits.max())

    def floor(self, plane: Array, points: Array, hits: Array) -> Array:
        """Superpixels that agree on the plane, in colours which the raised part of the seed lacks."""
        scene = self._scene
        no_chance = np.zeros((scene.count, len(scene.sheets)), np.float32)
        flat = self._agreement(plane[None], np.arange(scene.count), no_chance)[0] > AGREEING
        height = points @ plane[:3] - plane[3]
        raised = scene.touched(hits[height > RAISED * np.percentile(height, 99)])
        colours = np.concatenate([view.histograms[:, :COLOUR_WORDS] for view in scene.views])
        # einsum, since a matrix product of this size wakes BLAS's threads, which then spin.
        low, high = (
            np.einsum("s,sw", scene.area * part, colours) for part in (flat & ~raised, raised & ~flat)
        )
        return np.asarray(flat & ~raised & (np.einsum("sw,w", colours, low / (low + high + 1e-6)) > PURE))

    def _fits(self, planes: Array, which: Array, by_chance: Array) -> Array:
        """Per plane, its mean agreement."""
        batches = np.array_split(planes, 2 * (len(planes) * len(which) // (2 * BATCH) + 1))
        fits = self._scene.workers.map(lambda some: self._agreement(some, which, by_chance).mean(1), batches)
        return np.concatenate(fits)

    def _agreement(self, planes: Array, which: Array, by_chance: Array) -> Array:
        """(planes, which): how well the other views confirm a superpixel's tone, were it on the plane."""
        scene = self._scene
        eyes, rays = self._eyes[scene.view[which]], self._rays[which]
        hits = scene.layer.land(_crossings(planes, eyes, rays))
        agreement = np.empty(len(hits), np.float32)
        _agreement(hits, which, scene.view, scene.tone, by_chance, TONE_TOLERANCE, agreement)
        return agreement.reshape(len(planes), len(which))


@kernel
def _crossings(planes: Array, eyes: Array, rays: Array) -> Array:
    """Plane by plane, where each ray comes down on it, or NaN."""
    points = np.empty((len(planes) * len(rays), 3))
    for plane in range(len(planes)):
        a, b, c, offset = planes[plane, 0], planes[plane, 1], planes[plane, 2], planes[plane, 3]
        for ray in range(len(rays)):
            slope = a * rays[ray, 0] + b * rays[ray, 1] + c * rays[ray, 2]
            gap = offset - a * eyes[ray, 0] - b * eyes[ray, 1] - c * eyes[ray, 2]
            depth = gap / slope if slope < 0 else np.nan
            for axis in range(3):
                points[plane * len(rays) + ray, axis] = eyes[ray, axis] + depth * rays[ray, axis]
    return points


@kernel
def _likeness(squared: np.float32, tolerance: float) -> np.float32:
    return np.float32(1) / (np.float32(1) + (squared / np.float32(tolerance**2)) ** 2)


@kernel
def _by_chance(tone: Array, palette: Array, tolerance: float) -> Array:
    """Each tone's mean likeness to a palette (3, n)."""
    means = np.empty(len(tone), np.float32)
    for row in range(len(tone)):
        a, b, c, total = tone[row, 0], tone[row, 1], tone[row, 2], np.float32(0)
        for n in range(palette.shape[1]):
            squared = (palette[0, n] - a) ** 2 + (palette[1, n] - b) ** 2 + (palette[2, n] - c) ** 2
            total += _likeness(squared, tolerance)
        means[row] = total / palette.shape[1]
    return means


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
