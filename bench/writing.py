"""What it costs to write a mask, beside cv2.imwrite."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np

from bench.table import print_table
from bench.timing import milliseconds
from mvos_stream.core.arrays import Mask
from mvos_stream.core.instant import Result
from mvos_stream.media.masks import MaskFolder, mask_path

SIZES = {"720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
CAMERA = "cam01"


def blob(size: tuple[int, int], reach: float) -> Mask:
    """A shape with lobes and a ragged edge, which spans about the share `reach` of the width and height."""
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    radii = reach * (0.85 + 0.12 * np.sin(5 * angles) + np.random.default_rng(0).normal(0, 0.004, 720))
    corners = (1 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])) * size / 2
    return np.asarray(cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners.astype(np.int32)], 255))


def _measure(mask: Mask, repeats: int) -> dict[str, object]:
    with TemporaryDirectory() as scratch, MaskFolder(Path(scratch, "ours"), [CAMERA]) as folder:
        ours = median(
            milliseconds(lambda index: folder.write(Result(index, 0, {CAMERA: mask}, {}, {})), range(repeats))
        )
        peer = median(milliseconds(lambda index: cv2.imwrite(f"{scratch}/{index}.png", mask), range(repeats)))
        return {
            "covers": f"{np.count_nonzero(mask) / mask.size:.0%}",
            "ms": f"{ours:.2f}",
            "kB": f"{mask_path(folder.path, CAMERA, 0).stat().st_size / 1e3:.1f}",
            "imwrite ms": f"{peer:.2f}",
            "imwrite kB": f"{Path(scratch, '0.png').stat().st_size / 1e3:.1f}",
            "throughput against imwrite": f"{peer / ours:.1f}x",
        }


def _rows(repeats: int) -> Iterator[dict[str, object]]:
    for name, size in SIZES.items():
        small = blob(size, 0.25)
        subjects = {
            "none": np.zeros_like(small),
            "small": small,
            "small, soft": cv2.GaussianBlur(small, (5, 5), 0),
            "fills the frame": blob(size, 1.2),
        }
        for subject, mask in subjects.items():
            yield {"size": name, "subject": subject} | _measure(mask, repeats)


@click.command(context_settings={"show_default": True})
@click.option("--repeats", type=click.IntRange(1), default=50, help="Files to take the median of.")
def main(repeats: int) -> None:
    """Time one mask from its array to its file, in the folder for temporary files."""
    print_table("Writing a mask", _rows(repeats))


if __name__ == "__main__":
    main()
