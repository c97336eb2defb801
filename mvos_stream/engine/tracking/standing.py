"""How far the other views' dissent is believed: of a whole view, and of each superpixel in it.

A superpixel's standing is 1 when all views have just agreed on it, and -1 when they have refuted it. It
follows the flow and fades, so that a subject stays whole behind a pillar and a passer-by stays out beside it.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.tracking.dissent import AGREED, HIDDEN
from mvos_stream.engine.tracking.geometry import empty_ray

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
    fade = 0.5 ** (elapsed_s / HALF_LIFE_S)
    _carry(*flow_links, before.standing, before.subject, fade, sheet.standing)


def hear(sheet: Sheet, dissent: Array, anchors: Array, staged: Array) -> None:
    """Enter the samples' verdict in a sheet. Rays of a view that is not trusted tell little about it."""
    if sheet.confirmed is not None:
        dissent = dissent * (1 - sheet.confirmed)
    sheet.anchors = _hear(
        dissent, anchors, staged, sheet.stirred, sheet.alike, sheet.trust, AGREED, HIDDEN,
        sheet.standing, sheet.explained, sheet.refuted, sheet.bias,
    )  # fmt: skip


@kernel
def _carry(
    first: Array, second: Array, weight: Array, standing: Array, subject: Array, fade: float, out: Array
) -> None:
    f, kept, say = np.float32, np.zeros(len(standing) + 1, np.float32), np.zeros(len(out), np.float32)
    for own in range(len(standing)):
        kept[own + 1] = min(standing[own], f(subject[own]))
    out.fill(0)
    for link in range(len(first)):
        out[np.uint32(first[link])] += weight[link] * kept[np.uint32(second[link] + 1)]
        say[np.uint32(first[link])] += weight[link]
    for own in range(len(out)):
        out[own] *= f(fade) / (say[own] + f(0.01))


@kernel
def _hear(
    dissent: Array, anchors: Array, staged: Array, stirred: Array, alike: Array, trust: float,
    agreed: float, hidden: float, standing: Array, explained: Array, refuted: Array, bias: Array,
) -> Array:  # fmt: skip
    """Writes the last four, and returns `Sheet.anchors`."""
    anchored = np.empty(len(dissent), np.bool_)
    for own in range(len(dissent)):
        stirs = stirred[own] > STIRRED
        outsider = (standing[own] < OUTSIDER) & (alike[own] < ALIKE) & stirs
        charge, is_anchor = max(dissent[own], 1.0 * outsider), anchors[own] & ~outsider
        explained[own], excused = charge < agreed, (standing[own] > INSIDER) & (charge < hidden)
        charge = (min(charge, EXCUSED) if excused else charge) * trust
        refuted[own] = charge > REFUTED
        bias[own] += empty_ray(charge)
        standing[own] = 1 if is_anchor else standing[own] * (excused | outsider)
        if refuted[own] & ~outsider & stirs:
            standing[own] = -1
        anchored[own] = is_anchor | (excused & staged[own])
    return anchored
