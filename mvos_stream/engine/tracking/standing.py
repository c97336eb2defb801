"""How far the other views' dissent is believed: of a whole view, and of each superpixel in it.

A superpixel's standing is 1 when all views have just agreed on it, and -1 when they have refuted it. It
follows the flow and fades, so that a subject stays whole behind a pillar and a passer-by stays out beside it.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.tracking.geometry import AGREED, HIDDEN, empty_ray

BLAMELESS, BLAMED = 0.04, 0.04  # trust in a view begins to fall at this blame, and is gone this much later
FALL_S, RISE_S = 0.05, 0.7
TRUSTED = 0.5
HALF_LIFE_S = 2.0  # of a standing
INSIDER, OUTSIDER = 0.5, -0.3  # the standings that count
EXCUSED = 0.3  # the most dissent that an insider is charged while one view hides it
ALIKE = 0.7  # an outsider is let in once another view shows its tone this well
STIRRED = 0.3  # the share of its pixels that makes a superpixel more than the set
REFUTED = 0.85  # the dissent from which a superpixel is taken for clutter


def trust_after(trust: float, blame: float, elapsed_s: float) -> float:
    wanted = min(max(1 - (blame - BLAMELESS) / BLAMED, 0), 1)
    return trust + (wanted - trust) * min(elapsed_s / (FALL_S if wanted < trust else RISE_S), 1)


def carry_standing(sheet: Sheet, before: Sheet, flow_links: Links, elapsed_s: float) -> None:
    first, second, weight = flow_links
    kept = np.append(np.minimum(before.standing, before.subject), 0)
    total, say = (np.bincount(first, part, len(sheet.regions)) for part in (kept[second] * weight, weight))
    sheet.standing = total / (say + 0.01) * 0.5 ** (elapsed_s / HALF_LIFE_S)


def hear(sheet: Sheet, dissent: Array, anchors: Array, staged: Array) -> None:
    """Enter the samples' verdict in a sheet. Rays of a view that is not trusted tell little about it."""
    stirred, marked = sheet.stirred > STIRRED, sheet.marks > 0
    outsider = (sheet.standing < OUTSIDER) & (sheet.alike < ALIKE) & stirred & ~marked
    dissent, anchors = np.maximum(dissent, outsider), anchors & ~outsider
    sheet.explained = dissent < AGREED
    excused = (sheet.standing > INSIDER) & (dissent < HIDDEN)
    dissent = np.where(excused, np.minimum(dissent, EXCUSED), dissent) * sheet.trust
    sheet.refuted = dissent > REFUTED
    sheet.bias += empty_ray(dissent) * ~marked
    sheet.standing = np.where(anchors, 1, sheet.standing * (excused | outsider))
    sheet.standing[sheet.refuted & ~outsider & stirred] = -1
    sheet.anchors = anchors | (excused & staged) | marked
