"""One calibrated camera, in OpenCV's conventions: x_cam = R x_world + t, pixel centres at integers."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.errors import InputError

MIN_SIDE_PX, MAX_SIDE_PX = 32, 16_384
MAX_NAME_BYTES = 200
MAX_MAGNITUDE = 1e15  # far past any real calibration, and far from overflow in a projection
ROTATION_TOLERANCE = 5e-3  # admits a matrix that was typed with three decimals
MAX_COEFFICIENTS = {"pinhole": 12, "fisheye": 4}
_NOT_A_FILE_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f\x7f\ud800-\udfff]|^[. ]|[. ]$')


def finite_array(value: object, what: str, shape: tuple[int, ...] | None = None) -> Array:
    """A float64 copy of `value`. A vector may come as a row or as a column."""
    try:
        array = np.array(value, dtype=np.float64)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{what} must hold numbers only, in rows of equal length") from None
    if shape is None:
        array = array.ravel()
    elif array.shape != shape and np.squeeze(array).shape != shape and array.shape != (np.prod(shape),):
        wanted = "x".join(map(str, shape)) + " numbers" if shape else "one number"
        raise InputError(f"{what} must be {wanted}, not {array.size}")
    if not np.isfinite(array).all():
        raise InputError(f"{what} holds NaN, null or infinity")
    if (np.abs(array) > MAX_MAGNITUDE).any():
        raise InputError(f"{what} holds a number beyond {MAX_MAGNITUDE:g}")
    return array if shape is None else array.reshape(shape)


def check_camera_name(name: object) -> None:
    """A name becomes a folder on any system, so it must be a plain file name on all of them."""
    if not isinstance(name, str) or not name:
        raise InputError(f"a camera's name must be text, not {name!r}")
    if _NOT_A_FILE_NAME.search(name):
        raise InputError(
            f"the name {name!r} cannot be a folder's: it must hold no path, none of "
            '/ \\ : * ? " < > |, and no dot or space at either end'
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(f"the name {name[:20]!r}... is longer than {MAX_NAME_BYTES} bytes")


@dataclass(frozen=True, eq=False)
class Pose:
    """Camera from world."""

    R: Array
    t: Array

    def __post_init__(self) -> None:
        rotation = finite_array(self.R, "R", (3, 3))
        if np.abs(rotation).max() > 2 or np.abs(rotation @ rotation.T - np.eye(3)).max() > ROTATION_TOLERANCE:
            raise InputError("R is not a rotation: its rows must be unit vectors at right angles")
        if np.linalg.det(rotation) < 0:
            raise InputError("R is not a rotation: it mirrors the world (its determinant is -1)")
        object.__setattr__(self, "R", rotation)
        object.__setattr__(self, "t", finite_array(self.t, "t", (3,)))

    @property
    def fields(self) -> dict[str, list[float]]:
        """As messages and recordings hold it, with R by rows."""
        return {"R": self.R.ravel().tolist(), "t": self.t.tolist()}

    @cached_property
    def centre(self) -> Array:
        return np.asarray(-self.R.T @ self.t)


@dataclass(frozen=True, eq=False)
class Camera:
    name: str
    size: tuple[int, int]  # width, height
    K: Array
    pose: Pose  # of a moving camera: where it starts
    dist: Array = field(default_factory=lambda: np.zeros(5))  # in OpenCV's order
    model: str = "pinhole"
    offset: float = 0.0  # seconds
    poses: tuple[Pose, ...] = ()  # one per frame, if it moves

    def __post_init__(self) -> None:
        check_camera_name(self.name)
        size = finite_array(self.size, "size", (2,))
        if (size % 1).any() or size.min() < MIN_SIDE_PX or size.max() > MAX_SIDE_PX:
            raise InputError(
                f"size must be whole pixels from {MIN_SIDE_PX} to {MAX_SIDE_PX}, not {self.size}"
            )
        matrix = finite_array(self.K, "K", (3, 3))
        if min(matrix[0, 0], matrix[1, 1]) <= 0 or not np.allclose([matrix[1, 0], *matrix[2]], [0, 0, 0, 1]):
            raise InputError("K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0")
        if self.model not in MAX_COEFFICIENTS:
            raise InputError(f"the lens model {self.model!r} is not supported: use pinhole or fisheye")
        dist, most = finite_array(self.dist, "dist"), MAX_COEFFICIENTS[self.model]
        if dist[most:].any():
            raise InputError(f"dist has {len(dist)} coefficients, and a {self.model} lens takes up to {most}")
        object.__setattr__(self, "size", (int(size[0]), int(size[1])))
        object.__setattr__(self, "K", matrix)
        object.__setattr__(self, "dist", dist)
        object.__setattr__(self, "offset", float(finite_array(self.offset, "offset", ())))

    def pose_at(self, index: int) -> Pose:
        """The pose at a frame number."""
        if not self.poses:
            return self.pose
        if not 0 <= index < len(self.poses):
            raise InputError(
                f"camera {self.name}: frame {index} has no pose, the rig holds {len(self.poses)}"
            )
        return self.poses[index]

    def check_image(self, image: Array, source: str) -> None:
        """Refuse an image that the calibration does not describe. `source` says which image it is."""
        where = f"camera {self.name}: {source}"
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(f"{where} must be a uint8 array of height x width x 3, in BGR order")
        self.check_size((image.shape[1], image.shape[0]), source)

    def check_size(self, size: tuple[int, int], source: str) -> None:
        if size != self.size:
            turned = ": it is turned by a quarter, so its orientation differs" * (size[::-1] == self.size)
            raise InputError(
                f"camera {self.name}: {source} has size {size[0]}x{size[1]}, "
                f"but the calibration is for {self.size[0]}x{self.size[1]}{turned}"
            )

    def project(self, points: Array, pose: Pose | None = None) -> Array:
        """Pixels (n, 2) of world points (n, 3), maybe off the image; NaN where the lens cannot see."""
        pose = pose or self.pose
        return self.pixels_of(points @ pose.R.T + pose.t)

    def pixels_of(self, points_in_cam: Array) -> Array:
        """As `project`, for points in the camera's own frame."""
        angle = np.arctan2(np.hypot(points_in_cam[:, 0], points_in_cam[:, 1]), points_in_cam[:, 2])
        pixels = self._distort(points_in_cam) @ self.K[:2, :2].T + self.K[:2, 2]
        pixels[angle > self._fold_angle] = np.nan
        return np.asarray(pixels)

    def directions_of(self, pixels: Array) -> Array:
        """Unit rays (n, 3) in the camera's own frame through pixels (n, 2)."""
        wanted = np.linalg.solve(self.K[:2, :2], (pixels - self.K[:2, 2]).T).T
        angles, radii = self._radial_profile
        aim = wanted
        for _ in range(6):  # the profile inverts the radial terms; the small others are iterated away
            radius = np.hypot(*aim.T)
            angle = np.interp(radius, radii, angles)
            rays = np.column_stack(
                [aim * (np.sin(angle) / np.maximum(radius, 1e-12))[:, None], np.cos(angle)]
            )
            aim = aim + (wanted - self._distort(rays)) * (radius < radii[-1])[:, None]
        return rays

    @property
    def _fold_angle(self) -> float:
        return float(self._radial_profile[0][-1])

    @cached_property
    def _radial_profile(self) -> tuple[Array, Array]:
        """Angles off the axis and their distorted radii, up to where the polynomial folds back."""
        angles = np.linspace(0, np.radians(85 if self.model == "pinhole" else 120), 2048)
        rays = np.column_stack([np.sin(angles), np.zeros_like(angles), np.cos(angles)])
        radii = (self._distort(rays)[:, 0] - self._distort(rays * [-1, 1, 1])[:, 0]) / 2
        count = 1 + int(np.argmin(np.append(np.diff(radii) > 0, False)))
        return angles[:count], radii[:count]

    def _distort(self, points_in_cam: Array) -> Array:
        """Distorted normalised coordinates, by OpenCV's two lens models."""
        x, y, z = points_in_cam.T
        k = np.pad(self.dist, (0, 12))
        if self.model == "fisheye":
            radius = np.maximum(np.hypot(x, y), 1e-30)
            angle = np.arctan2(radius, z)
            scale = angle * np.polyval([k[3], k[2], k[1], k[0], 1], angle**2) / radius
            return np.column_stack([x * scale, y * scale])
        with np.errstate(all="ignore"):  # points beside or behind the lens are culled by their angle
            x, y = x / z, y / z
            r2 = x * x + y * y
            radial = np.polyval([k[4], k[1], k[0], 1], r2) / np.polyval([k[7], k[6], k[5], 1], r2)
            across = x * radial + 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x) + (k[8] + k[9] * r2) * r2
            down = y * radial + k[2] * (r2 + 2 * y * y) + 2 * k[3] * x * y + (k[10] + k[11] * r2) * r2
        return np.asarray(np.nan_to_num(np.column_stack([across, down]), nan=0, posinf=0, neginf=0))
