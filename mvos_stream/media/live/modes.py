"""A device's modes, and the choice among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

MJPEG = "mjpeg"
_USUAL_FPS, _USUAL_PIXELS = 30, 1920 * 1080
_SMOOTH_FPS = 24
_SAME_RATE = 0.002  # 29.97 passes for 30

Size = tuple[int, int]


def size_text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


@dataclass(frozen=True)
class Mode:
    format: str  # FFmpeg's name for the codec or the pixel format
    size: Size
    fps: float  # 0 if the device does not say

    def __str__(self) -> str:
        return f"{self.format} {size_text(self.size)}" + f" at {self.fps:.4g} fps" * bool(self.fps)

    def fits(self, size: Size | None, fps: float | None) -> bool:
        return size in (None, self.size) and (not fps or math.isclose(fps, self.fps, rel_tol=_SAME_RATE))


@dataclass(frozen=True)
class Device:
    id: str  # what `mvos capture` takes as its source
    name: str
    modes: Sequence[Mode]
    trouble: str = ""  # why its modes are not known


def best_mode(modes: Sequence[Mode], size: Size | None = None, fps: float | None = None) -> Mode | None:
    """Of those that fit: smooth, then MJPEG, then the largest up to 1080p, then the nearest to 30 fps."""

    def merit(mode: Mode) -> tuple[float, ...]:
        pixels = math.prod(mode.size)
        size_merit = pixels if pixels <= _USUAL_PIXELS else -pixels
        return mode.fps >= _SMOOTH_FPS, mode.format == MJPEG, size_merit, -abs(mode.fps - _USUAL_FPS)

    return max((mode for mode in modes if mode.fits(size, fps)), key=merit, default=None)


def mode_lines(modes: Sequence[Mode]) -> str:
    """An indented line for each format and size."""
    rates: dict[tuple[str, Size], dict[str, None]] = {}
    for mode in sorted(modes, key=lambda m: (m.format != MJPEG, m.format, -math.prod(m.size), -m.fps)):
        rates.setdefault((mode.format, mode.size), {})[f"{mode.fps:.4g}" if mode.fps else "?"] = None
    lines = [f"  {name:8} {size_text(size):>9}  {', '.join(fps)} fps" for (name, size), fps in rates.items()]
    return "\n".join(lines) or "  (it names no modes)"
