"""How far the other views' dissent is believed: of a whole view, and of each superpixel in it."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.tracking.geometry import AGREED, HIDDEN, empty_ray

BLAMELESS, BLAMED = 0.04, 0.04  # trust in a view begins to fall at this blame, and is gone this much later
FALL_S, RISE_S = 0.05, 0.7
TRUSTED = 0.5
STANDING_S = 2.0  # for so long, what all views have agreed on may be hidden from one
EXCUSED = 0.3  # the dissent that it is charged meanwhile
REFUTED = 0.85  # the dissent from which a superpixel is taken for clutter


def trust_after(trust: float, blame: float, elapsed_s: float) -> float:
    wanted = min(max(1 - (blame - BLAMELESS) / BLAMED, 0), 1)
    return trust + (wanted - trust) * min(elapsed_s / (FALL_S if wanted < trust else RISE_S), 1)


def carry_standing(sheet: Sheet, before: Sheet, flow_links: Links, elapsed_s: float) -> None:
    first, second, weight = flow_links
    carried = np.append(before.standing * before.subject, 0)[second] * weight
    total, say = (np.bincount(first, part, len(sheet.regions)) for part in (carried, weight))
    sheet.standing = total / (say + 0.01) * 0.5 ** (elapsed_s / STANDING_S)


def hear(sheet: Sheet, dissent: Array, anchors: Array) -> None:
    """Enter the samples' verdict in a sheet. Rays of a view that is not trusted tell little about it."""
    sheet.explained = dissent < AGREED
    excused = (sheet.standing > 0.5) & (dissent < HIDDEN)
    dissent = np.where(excused, np.minimum(dissent, EXCUSED), dissent) * sheet.trust
    sheet.refuted = dissent > REFUTED
    sheet.bias += empty_ray(dissent)
    sheet.standing = np.where(anchors, 1, sheet.standing * excused)
    sheet.anchors = anchors | excused | (sheet.marks > 0)
