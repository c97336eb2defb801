"""The 3D samples round the subject, and what they say of each superpixel."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.adjacent import geodesic
from mvos_stream.engine.links.samples import all_in, in_view
from mvos_stream.engine.search.scene import Scene
from mvos_stream.engine.search.witness import hull_depth
from mvos_stream.engine.volume import quorum

JITTER = 0.068  # how far from the subject the fine samples fall, against its size


class Cloud:
    """Samples that fill a box round each body evenly, followed by finer ones near the subject."""

    def __init__(
        self, scene: Scene, bodies: Sequence[Array], margin: float, count: int, rng: np.random.Generator
    ) -> None:
        self._scene, self._rng, self._fine = scene, rng, count // 2
        self._blind = len(scene.sheets) - quorum(len(scene.sheets))
        self._centre = bodies[0].mean(0)
        self._size = max(2 * np.linalg.norm(body.std(0)) for body in bodies)
        boxes = [scene.volume.box(body, margin, int(count / len(bodies) ** 0.5), rng) for body in bodies]
        self.points, self.hits = scene.land(np.concatenate(boxes), self._blind)
        self._even = len(self.points)

    def refine(self, subject: Array) -> None:
        """Draw the fine samples again: most where a superpixel has few, at the outline and on thin parts."""
        points, hits = self.solid(subject)
        need = 1 / _fewest(hits, self._scene.count)
        near = np.repeat(points, self._rng.multinomial(self._fine, need / need.sum()), axis=0)
        near += self._rng.uniform(-JITTER, JITTER, near.shape) @ (self._size * self._scene.volume.axes)
        points, hits = self._scene.land(near, self._blind)
        self.points = np.vstack([self.points[: self._even], points])
        self.hits = np.vstack([self.hits[: self._even], hits])

    def solid(self, subject: Array) -> tuple[Array, Array]:
        """The samples that are subject in every view, and their hits."""
        inside = all_in(self.hits, subject)
        return self.points.compress(inside, axis=0), self.hits.compress(inside, axis=0)

    def on_stage(self, subject: Array, where: Array) -> Array:
        """The pieces of the subject that reach into the common volume, at the superpixels `where`."""
        scene, (points, hits) = self._scene, self.solid(subject)
        inside = in_view(hits, scene.count, scene.volume.blind_views) & scene.volume.in_box(points)
        first, second, _ = scene.touching
        steps = Links(first, second, (~(subject[first] & subject[second])).astype(np.float32))
        return np.asarray(geodesic(steps, ~(scene.touched(hits.compress(inside, axis=0)) & where)) == 0)

    def spots(self, samples: Array) -> Array:
        """Where some samples are, in sizes of the subject."""
        return np.asarray((self.points.take(samples, axis=0) - self._centre) / self._size, np.float32)

    def hull(self, subject: Array) -> tuple[Array, Array]:
        """Per superpixel: whether its ray meets the other views' hull, and from 0 to 1 for how long."""
        scene = self._scene
        even, fine = (hull_depth(hits, subject) for hits in np.split(self.hits, [self._even]))
        depth = scene.smoothed(even / (scene.area + 0.2))
        usual = scene.per_view(depth * subject) / (scene.per_view(subject) + 1e-9)
        return even + fine > 0, np.minimum(depth / (usual[scene.view] + 1e-9), 1)


@kernel
def _fewest(hits: Array, superpixels: int) -> Array:
    """Per sample, the least number of samples on any superpixel that it falls on."""
    counts, fewest = np.zeros(superpixels + 2), np.empty(len(hits))
    for sample in range(len(hits)):
        for view in range(hits.shape[1]):
            counts[hits[sample, view]] += 1
    counts[-1] = counts[-2] = np.inf
    for sample in range(len(hits)):
        least = np.inf
        for view in range(hits.shape[1]):
            least = min(least, counts[hits[sample, view]])
        fewest[sample] = least
    return fewest
