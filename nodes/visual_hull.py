"""Carve a visual hull from each of a node's results, and write its voxels' centres as a PLY point cloud."""

import argparse
from contextlib import suppress
from pathlib import Path

import numpy as np

from mvos_stream import Camera, MaskSubscriber, Pose, Result, Rig

MAX_VOXELS = 1 << 24


def pixels_of(voxels: np.ndarray, camera: Camera, pose: Pose | None = None) -> np.ndarray:
    """Each voxel's place in the flattened mask, or -1 if it is out of view."""
    x, y = np.rint(camera.project(voxels, pose)).T  # NaN behind the camera
    width, height = camera.size
    return np.where((x >= 0) & (x < width) & (y >= 0) & (y < height), y * width + x, -1).astype(np.int32)


class Carver:
    def __init__(self, rig: Rig, voxels: np.ndarray) -> None:
        self.rig, self.voxels = rig, voxels
        self.fixed = {camera.name: pixels_of(voxels, camera) for camera in rig.cameras}

    def carve(self, result: Result) -> np.ndarray:
        """The voxels that most views see, two at least, and that none of them sees as background.

        A missing view has no vote, and no view has one on what lies outside its picture.
        """
        left, votes = np.arange(len(self.voxels)), np.zeros(len(self.voxels), np.int16)
        for name, mask in result.masks.items():
            pose = result.poses.get(name)
            pixels = pixels_of(self.voxels[left], self.rig[name], pose) if pose else self.fixed[name][left]
            votes[left] += pixels >= 0
            left = left[(pixels < 0) | (mask.ravel()[pixels] > 0)]
        return self.voxels[left[votes[left] >= max(2, len(result.masks) // 2 + 1)]]


def write_ply(path: Path, points: np.ndarray) -> None:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    lines += [*(f"property float {axis}" for axis in "xyz"), "end_header\n"]
    path.write_bytes("\n".join(lines).encode() + points.astype("<f4").tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="the node's masks address")
    parser.add_argument("out", type=Path, help="a new folder, for <run>-<frame>.ply")
    parser.add_argument(
        "--box",
        type=float,
        nargs=6,
        default=[-1.5, -1.5, 0, 1.5, 1.5, 2.2],
        help="lowest x y z, highest x y z",
    )
    parser.add_argument("--voxel", type=float, default=0.03, help="a voxel's side, in the rig's units")
    parser.add_argument("--keys", type=Path, help="this client's folder of those that `mvos keys` made")
    given = parser.parse_args()
    low, high = np.reshape(given.box, (2, 3))
    if not (0 < given.voxel <= min(high - low) and np.prod((high - low) / given.voxel) <= MAX_VOXELS):
        parser.error(f"the box must hold from 1 to {MAX_VOXELS} voxels")
    if given.out.exists():
        parser.error(f"{given.out} exists already")
    given.out.mkdir(parents=True)
    axes = [
        np.arange(start + given.voxel / 2, stop, given.voxel) for start, stop in zip(low, high, strict=True)
    ]
    voxels = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    with suppress(KeyboardInterrupt), MaskSubscriber(given.address, soft=False, keys=given.keys) as results:
        carver, run = None, None
        for result in results:
            if result.run != run:  # the node may have restarted with another rig
                carver, run = Carver(results.rig, voxels), result.run
            write_ply(given.out / f"{run}-{result.index:06d}.ply", carver.carve(result))


if __name__ == "__main__":
    main()
