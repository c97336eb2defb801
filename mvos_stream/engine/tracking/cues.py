"""What differs between a camera that is fixed and one that moves."""

from typing import NamedTuple, Protocol

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.backdrop import Backdrop, Known
from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.evidence.plate import Plate
from mvos_stream.engine.evidence.seed import Seed
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.hints.hint import Hint
from mvos_stream.engine.patch import Patch
from mvos_stream.engine.refine import Refinement
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.clock import Clock

CELL = 6  # working pixels
LIGHTNESS = 2.5  # video keeps more detail in light than in colour
COMPACTNESS, ROUNDS = 12.0, 1  # of the superpixels


class Sight(NamedTuple):
    """What a view has read from the instant in hand, in `cells`."""

    shot: Shot
    cells: Cells
    pixels: Pixels
    known: Known
    change: Change
    evidence: Evidence


class Cues(Protocol):
    time_weight: float  # of equation 7
    refinement: Refinement
    watches_all: bool  # whether an idle cell is known to be unchanged
    seed: Seed | None
    plate: Plate | None
    backdrop: Backdrop  # of the instant in hand

    def watch(self, shot: Shot, occupied: Array, points: Array, clock: Clock) -> Array:
        """The grid's cells in which the subject may be. It last was in `occupied` ones, at `points`."""

    def gains(self, cells: Cells) -> Array | None:
        """What brings the cells into the backdrop's light, as `Pixels.read` takes it."""

    def weigh(
        self, shot: Shot, pixels: Pixels, cells: Cells, colour_odds: Array, clock: Clock
    ) -> tuple[Known, Array | None]:
        """The backdrop, and log-odds per pixel by motion for where it is not trusted."""

    def amend(self, sight: Sight, colour_odds: Array, clock: Clock) -> None:
        """Have the last word on the sum of the cues."""

    def begin(self, shot: Shot, subject: Mask) -> None:
        """Take note of a subject that the search has found."""

    def teach(self, hint: Hint) -> None:
        """Take note of a hint, for this frame or an earlier one."""

    def learn(
        self, sight: Sight, patch: Patch, subject: Mask, masked: Array, claimed: Array, clock: Clock
    ) -> tuple[int, int]:
        """Returns how many of the subject's pixels have just moved, and how many were watched for it.

        `masked` is `subject`, packed. `claimed` marks the grid's cells in which any view places it.
        """

    def scene_words(self, image: Image, side: int) -> Array:
        """One word per cell of the grid, of the picture without the subject as far as that is known."""
