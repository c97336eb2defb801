"""The volume that the cameras share, from the cameras alone.

Every length is a multiple of the rig's own size and every direction follows the cameras, so the
world's unit, origin and axes do not matter.
"""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Pose
from mvos_stream.core.errors import InputError
from mvos_stream.core.listing import some_of
from mvos_stream.core.rig import Rig
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.lens import Lens

SURVEY_POINTS = 100_000
FEWEST_POINTS = 10
CLOSE_UP = 0.4  # a view that sees less of the volume than this, against the median view, is a close-up
BOX_REACH = 3.0  # of the cameras' reach: a user's box is sampled no further out
PARALLEL_DEPTH = 4.0  # cameras that do not converge are taken to look this many rig widths ahead


def quorum(views: int) -> int:
    """How many of the views must see a point for it to be worth a sample."""
    return max(2, views - views // 4)


class Volume:
    def __init__(
        self, rig: Rig, lenses: Sequence[Lens], poses: Sequence[Pose], box: Sequence[float] | None = None
    ) -> None:
        """`box` is a user's, as in `Options`. It replaces the volume that the cameras share."""
        self._lenses, self._poses = lenses, poses
        self.axes = poses[0].R  # boxes follow the first camera
        self.floor: Array | None = None  # the plane normal . x = offset, as four numbers
        self.centre, self.reach = _focus(poses, [lens.camera.name for lens in lenses])
        if rig.up is not None and rig.floor is not None:
            self.floor = np.append(rig.up, rig.floor) / np.linalg.norm(rig.up)
        self.corners = None if box is None else np.reshape(box, (2, 3))
        self.wide: Array  # per view: whether it bounds the stage
        self.outskirts: Array  # points that enough views see: a subject may reach out to here
        self.stage: Array  # those of them in the volume
        if self.corners is None:
            self._survey()
        else:
            self._fill(self.corners, np.random.default_rng(0))

    def _fill(self, corners: Array, rng: np.random.Generator) -> None:
        self.axes, self.wide = np.eye(3), np.zeros(len(self._lenses), bool)
        low, high = np.clip(
            corners, self.centre - BOX_REACH * self.reach, self.centre + BOX_REACH * self.reach
        )
        points = low + rng.random((SURVEY_POINTS // 2, 3)) * (high - low)
        points = points[(self.seen(points).sum(1) >= 2) & self.in_box(points)]
        self.stage = self.outskirts = points[self.above_floor(points)]
        if len(self.stage) < FEWEST_POINTS:
            cause = "no two cameras see" if len(points) < FEWEST_POINTS else "the floor lies above"
            raise InputError(f"{cause} the volume's box: give its corners in the rig's own units and axes")

    def _survey(self) -> None:
        points = _ball_at(self.centre, self.reach * self.axes)
        seen = self.seen(points)
        shared = seen.sum(1, np.int16) >= quorum(len(self._lenses))
        self._check(seen, shared)
        if self.floor is not None:
            shared &= self.above_floor(points)
            if shared.sum() < FEWEST_POINTS:
                raise InputError("the cameras share no volume above the floor: check up and floor")
        seen = seen.T.compress(shared, axis=1).T
        coverage = seen.mean(0)
        self.wide = coverage >= CLOSE_UP * np.median(coverage)
        self.outskirts = points.compress(shared, axis=0)
        on_stage = self.on_stage(seen, self.wide)
        self.stage = self.outskirts[on_stage] if on_stage.sum() >= FEWEST_POINTS else self.outskirts
        if self.stage is self.outskirts:  # no point is in every view, so no view bounds the stage
            self.wide[:] = False

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """A box along the world's axes round nearly all of the stage: the lowest corner, then the highest."""
        return tuple(np.percentile(self.stage, [0.5, 99.5], axis=0).ravel().tolist())

    @property
    def blind_views(self) -> int:
        """How many views may miss a point of the stage."""
        views, wide = len(self.wide), int(self.wide.sum())
        return min(views - wide + _spare(wide), views - quorum(views))

    def seen(self, points: Array) -> Array:
        """bool (points, views)."""
        views = zip(self._lenses, self._poses, strict=True)
        # Stored view by view, so that sums over the views run along whole rows.
        return np.array([lens.project(points, pose) >= 0 for lens, pose in views]).T

    @staticmethod
    def on_stage(seen: Array, wide: Array) -> Array:
        """Whether points are in the common volume: in all wide views, or nearly all of many."""
        return np.asarray((~seen.T.compress(wide, axis=0)).sum(0, np.uint16) <= _spare(int(wide.sum())))

    def in_box(self, points: Array) -> Array:
        if self.corners is None:
            return np.ones(len(points), bool)
        return np.asarray(((points >= self.corners[0]) & (points <= self.corners[1])).all(1))

    def above_floor(self, points: Array) -> Array:
        if self.floor is None:
            return np.ones(len(points), bool)
        return np.asarray(points @ self.floor[:3] > self.floor[3])

    def those_above_floor(self, points: Array) -> Array:
        """Overwrites `points`."""
        return points if self.floor is None else _keep_above(points, self.floor)

    def box(self, points: Array, margin: float, count: int, rng: np.random.Generator) -> Array:
        """Uniform points in the box of `points`, grown by a share of its size."""
        low, high = np.percentile(points[:: len(points) // 4000 + 1] @ self.axes.T, [0.1, 99.9], axis=0)
        pad = margin * (high - low).max()
        drawn: Array = rng.random((count, 3))
        _place(drawn, (low - pad) @ self.axes, (high - low + 2 * pad)[:, None] * self.axes)
        return drawn

    def around(self, points: Array, margin: float, count: int, rng: np.random.Generator) -> Array:
        """The points of `box` that are above the floor."""
        return self.those_above_floor(self.box(points, margin, count, rng))

    def _check(self, seen: Array, shared: Array) -> None:
        names = [lens.camera.name for lens in self._lenses]
        if shared.sum() < FEWEST_POINTS:
            raise InputError(
                f"the cameras {some_of(names)} share no volume: check that R and t take the world "
                "to the camera (x_cam = R x + t), with z pointing forward"
            )
        for name, sees in zip(names, seen.T, strict=True):
            if not (sees & shared).any():
                raise InputError(f"camera {name} shares no volume with the others: check its R and t")


def survey_points(poses: Sequence[Pose], names: Sequence[str]) -> Array:
    """Points round what the cameras look at, whether they see them or not."""
    centre, reach = _focus(poses, names)
    return _ball_at(centre, reach * poses[0].R)


def _ball_at(centre: Array, radii: Array) -> Array:
    points = _ball().copy()
    _place(points, centre, radii)
    return points


@cache
def _ball() -> Array:
    """Points in the unit ball. Denser in the middle, so that long lenses are found to share their little."""
    rng = np.random.default_rng(0)
    offsets = rng.normal(size=(SURVEY_POINTS, 3))
    return np.asarray(
        offsets * rng.random((SURVEY_POINTS, 1)) ** 0.6 / np.linalg.norm(offsets, axis=1)[:, None]
    )


@kernel
def _place(points: Array, corner: Array, edges: Array) -> None:
    """`corner + points @ edges`, in place, and without waking BLAS's threads, which then spin."""
    for point in range(len(points)):
        a, b, c = points[point, 0], points[point, 1], points[point, 2]
        for axis in range(3):
            points[point, axis] = corner[axis] + a * edges[0, axis] + b * edges[1, axis] + c * edges[2, axis]


@kernel
def _keep_above(points: Array, plane: Array) -> Array:
    x, y, z, offset = plane
    count = 0
    for point in range(len(points)):
        a, b, c, at = points[point, 0], points[point, 1], points[point, 2], np.uint32(count)
        points[at, 0], points[at, 1], points[at, 2] = a, b, c
        count += a * x + b * y + c * z > offset
    return points[:count]


def _spare(wide_views: int) -> int:
    """With many views, too little is in all of them, so a few may miss a point."""
    return max(wide_views - 1, 0) // 8


def _focus(poses: Sequence[Pose], names: Sequence[str]) -> tuple[Array, float]:
    """The point that the cameras look at, and their usual distance from it."""
    eyes, axes = np.array([pose.centre for pose in poses]), np.array([pose.R[2] for pose in poses])
    middle = eyes.mean(0)
    width = 2 * np.linalg.norm(eyes - middle, axis=1).max()
    if width <= 1e-9 * np.abs(eyes).max():
        raise InputError(
            f"the cameras {some_of(names)} all stand at one point, so they share no volume in depth"
        )
    ahead = PARALLEL_DEPTH * width * axes.mean(0)
    across = np.eye(3) - axes[:, :, None] * axes[:, None, :]
    pull = 1e-3 * len(poses)  # towards `ahead`: it decides only where the axes are parallel
    centre = np.linalg.solve(
        across.sum(0) + pull * np.eye(3), np.einsum("vij,vj->i", across, eyes - middle) + pull * ahead
    )
    depths = np.einsum("vi,vi->v", middle + centre - eyes, axes)
    if np.median(depths) <= 0:  # the axes meet behind the cameras
        centre = ahead
    return middle + centre, float(np.median(np.linalg.norm(middle + centre - eyes, axis=1)))
