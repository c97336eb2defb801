"""What a stroke has marked, in all views, and how it is followed from instant to instant."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.corrections.canvas import Atlas, Canvas, Field
from mvos_stream.engine.corrections.carving import Carving, Subject
from mvos_stream.engine.corrections.hull import Vote, scattered, vote
from mvos_stream.engine.corrections.palette import chances, change_odds, colour_odds, counted
from mvos_stream.engine.sheet import Shot

MARGIN = 4  # cells round the part into which it may move in an instant
COLOUR, CARRIED, RELUCTANCE = 1.0, 1.5, 0.3  # weights of two cues, and log-odds against the part
UNCHANGED, UNCHANGED_REST = 6.0, 3.0  # log-odds of a superpixel that looks as it did when it was stroked
SAME_TONE = 2.5
UNMOVED = 2.5  # against adding, away from where it was stroked, what shows the backdrop
GROWTH, SWOLLEN = 1.3, 4.0  # a size against the first, and log-odds for each further one
AT_REST = 0.8  # the share of the part that must look so, for 3D samples to be spared
LEANING = 0.4  # what a view that leans on the others adds to its belief
WHOLE = 0.5  # as `Carving.vote` takes it
SAMPLES, JITTER = 3000, 0.05  # of the cameras' reach
RECOUNT_S = 0.2  # between updates of the colours round the part
HELD = 0.02  # a superpixel with less of the mask has nothing to remove


def open_to(canvas: Canvas, adds: bool) -> Array:
    """The superpixels that a part may take."""
    return np.ones(len(canvas.held), bool) if adds else canvas.held > HELD


def chances_in(field: Field, some: Array) -> Array:
    return chances(counted(field.camera, field.shade, field.area * some, len(field.canvas.atlas.starts)))


class Found(NamedTuple):
    """A part on the instant of its stroke."""

    field: Field
    member: Array  # its superpixels
    points: Array  # without any, it is a matter of the stroked view alone
    leans: Array | bool = False  # per camera: the others' masks have the part, so their hull leads it


class Part:
    def __init__(self, frame: int, adds: bool, found: Found) -> None:
        """`frame` is the number of the stroke's."""
        field, member, points, leans = found
        self.frame, self.adds = frame, adds
        self.idle_s = 0.0  # since it last changed a mask
        self.points, atlas = points, field.canvas.atlas
        self._leans = np.zeros(len(atlas.starts), bool) | leans
        self._side = np.zeros(atlas.size, np.int8)  # per spot: 1 on the part, -1 beside it, 0 unknown
        self._side[field.spot] = np.where(member, 1, -1)
        self._first_side, self._first_tone = self._side.copy(), np.zeros((atlas.size, 3), np.float16)
        self._first_tone[field.spot] = field.tone
        self._colours, self._rest = (chances_in(field, some) for some in (member, ~member))
        sums = (np.bincount(field.camera, member * some, len(atlas.starts)) for some in (field.changed, 1))
        self._changed = next(sums) / (next(sums) + 1)  # per camera: the share that differs from the backdrop
        self._first_rest, self._counted_s = self._rest, 0.0  # ago

    def reach(self, atlas: Atlas, shots: Sequence[Shot]) -> Array:
        """The spots in which it may be. It may come back to where it was stroked, from behind the subject."""
        known = (self._side > 0) | (self._first_side > 0) | atlas.under(self.points, shots)
        return atlas.grown(known, MARGIN)

    def follow(
        self, canvas: Canvas, reach: Array, fixed: Array, subject: Subject, elapsed_s: float,
        rng: np.random.Generator,
    ) -> Array:  # fmt: skip
        """Its superpixels in a new canvas. `fixed` says which of the rig's cameras stand still."""
        field = Field(canvas, reach[canvas.spot] & open_to(canvas, self.adds))
        colours = COLOUR * colour_odds(self._colours, self._rest, field.camera, field.shade)
        first, leans = self._first_side[field.spot], self._leans[field.camera]
        stands = fixed[field.camera] & ~leans
        same = self._likeness(field) * stands
        odds = colours + np.where(leans, 0, CARRIED * field.carried(self._side) - RELUCTANCE)
        odds += same * first * np.where(first > 0, UNCHANGED, UNCHANGED_REST)
        if self.adds:
            odds += change_odds(field.changed, self._changed[field.camera])
            odds -= UNMOVED * (1 - field.changed) * (first <= 0) * stands
        size, first_size = (np.count_nonzero(side > 0) for side in (self._side, self._first_side))
        if not len(self.points):  # no other view keeps it from creeping
            odds -= SWOLLEN * max(size / (first_size + 1) - GROWTH, 0)
        is_at_rest = same @ (first > 0) > AT_REST * first_size
        if len(self.points) and len(canvas.shots) > 1 and (odds > 0).any() and not is_at_rest:
            voted = self._vote(field, np.clip(0.5 + odds / 3 + LEANING * leans, 0, 1), subject, rng)
            odds += voted.odds
            self.points = voted.points if len(voted.points) else self.points
        elif leans.any():
            odds[leans] = -UNCHANGED
        member = field.cut(odds)
        for shot in canvas.shots:
            canvas.atlas.grid(self._side, shot.name).fill(0)
        self._side[field.spot] = np.where(member, 1, -1)
        self._counted_s += elapsed_s
        if self._counted_s > RECOUNT_S and not is_at_rest:  # its own colours stay, so that it cannot drift
            # So do some of the rest's, or a colour that it took by mistake would be its own for good.
            self._counted_s, self._rest = (
                0.0,
                (self._first_rest + self._rest + chances_in(field, ~member)) / 3,
            )
        return field.on_canvas(member)

    def _vote(self, field: Field, belief: Array, subject: Subject, rng: np.random.Generator) -> Vote:
        if self.adds:
            points = scattered(self.points, SAMPLES, JITTER, subject.volume, rng)
            return vote(field, points, field.land(points), belief)
        carving = Carving(field, subject)
        return carving.vote(carving.sides(belief, self.points), WHOLE)

    def _likeness(self, field: Field) -> Array:
        """From 0 to 1, of each superpixel to what was there when the stroke was drawn."""
        gap = field.tone - self._first_tone.take(field.spot, axis=0)
        return np.asarray(np.exp(np.einsum("sc,sc->s", gap, gap) / (-2 * SAME_TONE**2)))
