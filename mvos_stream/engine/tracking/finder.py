"""When tracking calls on the search, and what it tells it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.blend import SUREST
from mvos_stream.engine.evidence.strokes import spread_marks
from mvos_stream.engine.features.dense import describe
from mvos_stream.engine.search import search
from mvos_stream.engine.sheet import Sheet, Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.fixed import FixedCues
from mvos_stream.engine.tracking.moving import MovingCues
from mvos_stream.engine.tracking.stirring import overlooked
from mvos_stream.engine.tracking.view import View
from mvos_stream.engine.volume import Volume
from mvos_stream.engine.window import Layer
from mvos_stream.engine.workers import Workers

RETRY_S = 1.0  # between searches for a subject that moving cameras have lost
CHECK_S = 0.3  # between checks for motion that the search has overlooked


class Found(NamedTuple):
    layer: Layer  # ready to cut
    points: Array  # of the subject
    was_overlooked: bool  # by an earlier search


class Finder:
    def __init__(self, stage: Stage, workers: Workers) -> None:
        self._stage, self._workers = stage, workers
        self.searched_again = False
        self._searched_s: float | None = None  # ago
        self._unchecked_s = 0.0

    def search_if_due(
        self,
        shots: Sequence[Shot],
        views: Sequence[View],
        anyone: bool,
        hinted: Mapping[str, Array],
        elapsed_s: float,
        rng: np.random.Generator,
    ) -> Found | None:
        """None if the instant is to be tracked. `anyone` says whether a subject is in hand."""
        if self._searched_s is not None:
            self._searched_s += elapsed_s
        stirring = self._overlooked(shots, views, elapsed_s, rng)
        if stirring is None and not self._is_due(views, anyone):
            return None
        layer, points = self._search(shots, views, stirring, hinted, rng)
        self._searched_s = 0.0
        if not len(points):
            if stirring is not None:
                return None
            for sheet in layer.sheets:  # with no plate, an empty stage and a missed subject look alike
                sheet.trust = 0.0
        return Found(layer, points, stirring is not None)

    def _is_due(self, views: Sequence[View], anyone: bool) -> bool:
        cues = [view.cues for view in views]
        unplated = [one for one in cues if not one.plate]
        if len(cues) < 2 or not unplated:
            return False
        if self._searched_s is None:
            return not anyone
        seeds = [one.seed for one in unplated]
        if not all(seeds) and all(seed.holds for seed in seeds if seed):
            return True  # a camera has joined, or begun to move, and there is no motion for it to go on
        lost = not anyone and all(isinstance(one, MovingCues) for one in cues)
        return lost and self._searched_s > RETRY_S

    def _overlooked(
        self, shots: Sequence[Shot], views: Sequence[View], elapsed_s: float, rng: np.random.Generator
    ) -> Array | None:
        """Now and then while the seed holds: what stirs off the masks. It earns one more search."""
        stirrings = [
            view.cues.stirring for view in views if isinstance(view.cues, FixedCues) and view.cues.stirring
        ]
        self._unchecked_s += elapsed_s
        if self.searched_again or len(stirrings) < max(len(views), 2) or self._unchecked_s < CHECK_S:
            return None
        is_taught = any(isinstance(view.cues, FixedCues) and view.cues.is_taught for view in views)
        masks = [view.subject for view in views]
        points = overlooked(shots, stirrings, masks, self._stage.volume, rng, is_taught)
        self._unchecked_s, self.searched_again = 0.0, points is not None
        return points

    def _search(
        self,
        shots: Sequence[Shot],
        views: Sequence[View],
        stirring: Array | None,
        hinted: Mapping[str, Array],
        rng: np.random.Generator,
    ) -> tuple[Layer, Array]:
        described, _ = describe(shots, search.DETAIL, None, self._workers, rng, self._stage.superpixels)
        changes = (
            view.cues.known_change(shot.image, view.occupied)
            if stirring is None and isinstance(view.cues, FixedCues)
            else None
            for shot, view in zip(shots, views, strict=True)
        )
        volume = self._stage.volume_for(shots)
        add_known([one.sheet for one in described], changes, hinted, volume, rng)
        return search.search(described, volume, stirring, self._workers, rng)


def add_known(
    sheets: Sequence[Sheet],
    changes: Iterable[Array | None],
    hinted: Mapping[str, Array],
    volume: Volume,
    rng: np.random.Generator,
) -> None:
    """Give whole sheets their log-odds of change against a backdrop, their hints and their strokes."""
    for sheet, change in zip(sheets, changes, strict=True):
        if change is not None:
            sheet.evidence += change
        if (hint := hinted.get(sheet.shot.name)) is not None:
            sheet.evidence += hint
        if sheet.shot.lens.ignored is not None:
            sheet.evidence[sheet.shot.lens.ignored] = -SUREST
    if any(sheet.shot.guide is not None for sheet in sheets):
        spread_marks(Layer(sheets), volume, rng)
