"""How unsure a tracked instant is, which says when a prior is worth asking."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.engine.tracking.view import View
from mvos_stream.engine.window import Layer

BACKED, CONTRARY = (
    1.0,
    0.5,
)  # log-odds from which a pixel is subject on its own evidence, and wrongly left out


def doubt_in(views: Sequence[View], layer: Layer) -> float:
    """The share of the subject that rests on weak evidence, or that the other views do not explain."""
    weak = area = 0
    for view in views:
        odds, masked = view.sight.evidence.odds, view.sight.cells.pack(view.subject) > 0
        weak += int(np.count_nonzero(np.where(masked, odds < BACKED, odds > CONTRARY)))
        area += int(np.count_nonzero(masked))
    sure = [sheet.confidence(bool(view.size), True) for view, sheet in zip(views, layer.sheets, strict=True)]
    return max(min(weak / (area + 1), 1.0), 1 - sum(sure) / len(sure))
