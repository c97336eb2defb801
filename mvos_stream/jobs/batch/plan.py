"""How a take is cut, and where its chunks are kept."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mvos_stream.jobs.batch.order import Order

TAKE = "take"  # the open take, since opening one reads all its videos
RESULTS, SEEN, HEAD, TAIL, ENGINE = "results", "seen", "head", "tail", "engine"  # a chunk's files


class Stored(NamedTuple):
    """A finished chunk."""

    turn: int  # how often it was made before
    has_engine: bool  # as it was at the chunk's end, for the next chunk to go on with


@dataclass(frozen=True)
class Plan:
    """Chunk 0 is the opening: the first few frames, whose engine all the others start from."""

    order: Order = field(compare=False)
    folder: Path  # named after the options, the inputs and the code, so that no two runs can mix
    frames: range
    chunk_frames: int
    opening_frames: int
    lead_in_frames: int
    cameras: tuple[str, ...]
    first_chained: int | None  # the frame after which every chunk has to wait for the one before

    @property
    def chunks(self) -> int:
        return -(-len(self.frames) // self.chunk_frames) + self._is_opening_apart

    @property
    def is_whole(self) -> bool:
        """Whether the take is too short to cut."""
        return len(self.frames) <= self.chunk_frames

    def span(self, chunk: int) -> range:
        start = (chunk - self._is_opening_apart) * self.chunk_frames
        if chunk == 0:
            return self.frames[: self.opening_frames]
        return self.frames[max(start, self.opening_frames) : start + self.chunk_frames]

    def is_chained(self, chunk: int) -> bool:
        first = self.first_chained
        return first is not None and chunk < self.chunks and self.span(chunk).start > first

    def chunk_folder(self, chunk: int, turn: int) -> Path:
        return self.folder / f"chunk-{chunk}-{turn}"

    def camera_folder(self, camera: str) -> Path:
        return self.folder / self.camera_file(camera)

    def camera_file(self, camera: str) -> str:
        return f"camera-{self.cameras.index(camera)}"

    @property
    def _is_opening_apart(self) -> bool:
        return self.opening_frames < self.chunk_frames
