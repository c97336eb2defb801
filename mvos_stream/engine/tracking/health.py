"""Naming the faults of the views of a tracked instant."""

import math
from collections.abc import Sequence

from mvos_stream.core.arrays import Array
from mvos_stream.core.faults import Fault
from mvos_stream.engine.lens import UNSEEN
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.standing import TRUSTED
from mvos_stream.engine.tracking.view import View
from mvos_stream.engine.window import Layer

LOST_S = 2.0  # a subject that has vanished counts as lost for this long, and then as gone
WELL_ON_STAGE = 0.7  # one that leaves has a smaller share on the stage when it is last seen
IN_SIGHT = 0.05  # the share of the subject that a view must see, for an empty mask to be wrong
POINTS = 100


class Health:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._was_on_stage, self._lost_s = False, math.inf

    def examine(
        self, layer: Layer, views: Sequence[View], points: Array, anyone: bool, elapsed_s: float
    ) -> None:
        """`points` are the subject's, and `anyone` says whether any mask shows it."""
        if anyone:
            self._lost_s = math.inf
        else:
            self._lost_s = 0.0 if self._was_on_stage else self._lost_s + elapsed_s
        points, shots = points[:POINTS], [sheet.shot for sheet in layer.sheets]
        seen = layer.land(points) != UNSEEN
        self._was_on_stage = anyone and self._stage.holds(points, seen, shots).sum() > WELL_ON_STAGE * POINTS
        for view, sheet, sees in zip(views, layer.sheets, seen.T, strict=True):
            sheet.in_sight = bool(sees.sum() >= IN_SIGHT * len(points))
            signs = {
                Fault.STALE_PLATE: view.cues.plate is not None and view.cues.plate.is_stale,
                Fault.DISAGREES: view.trust < TRUSTED,
                Fault.LOST: self._lost_s < LOST_S,
            }
            sheet.faults = [fault for fault, shows in signs.items() if shows]
