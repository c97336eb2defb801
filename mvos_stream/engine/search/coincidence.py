"""Views that show the same colour at a 3D sample, where that colour is rare round it in each of them.

Agreement alone says little: floor and walls agree everywhere. Weighed against chance, it finds a small
subject, or a head or an arm whose colours the subject's model has not met.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.search.density import density, rows_of
from mvos_stream.engine.search.scene import Scene, batches

LIGHTNESS, CHROMA = 9.4, 3.2  # how far two views may differ on the shade of one surface
RAREST = 0.0099  # the least chance of a colour
HIDDEN = 0.1  # the odds that are left to a view that shows something else
EXAMPLES = 800


def coincidence(scene: Scene, hits: Array, shade: Array, background: Array, reach_cells: Array) -> Array:
    """Per sample, the mean over the views of the log-odds that the others match it by more than chance.

    Chance is how well the `background` within each view's reach matches the superpixel that it falls on.
    """
    look = (shade / [LIGHTNESS, CHROMA, CHROMA]).astype(np.float32)
    rows = scene.layer.split(rows_of(look, scene.place / reach_cells[scene.view, None]))
    weights = scene.layer.split(background * scene.area)
    chances = scene.workers.map(lambda own, weight: density(own, own, weight, EXAMPLES, 0.0), rows, weights)
    chance, odds = np.concatenate(chances) + np.float32(RAREST), np.empty(len(hits), np.float32)
    scene.workers.map(
        lambda part: _coincidence(hits[part], look, chance, HIDDEN, odds[part]), batches(len(hits))
    )
    return odds


@kernel
def _coincidence(hits: Array, look: Array, chance: Array, hidden: float, odds: Array) -> None:
    """Every pair of views is compared, so the loops run over a block of samples, and vectorise."""
    one, views, block = np.float32(1), hits.shape[1], 128
    seen, matched = np.zeros((views, 5, block), np.float32), np.empty((views, block), np.float32)
    alike, others, product = np.empty(block, np.float32), np.empty(block, np.float32), np.empty(block)
    for start in range(0, len(hits), block):
        count = min(block, len(hits) - start)
        for n in range(count):  # per view: the look, the chance, and whether it sees the sample
            seeing = 0
            for view in range(views):
                hit = hits[start + n, view]
                at, seeing = np.uint32(max(hit, 0)), seeing + (hit >= 0)
                seen[view, 0, n], seen[view, 1, n], seen[view, 2, n] = look[at, 0], look[at, 1], look[at, 2]
                seen[view, 3, n], seen[view, 4, n] = chance[at], hit >= 0
            others[n], product[n] = max(seeing - 1, 1), 1
        matched.fill(0)
        for view in range(views):
            for other in range(view):
                for n in range(count):
                    unlike = one + (seen[view, 0, n] - seen[other, 0, n]) ** 2
                    unlike += (seen[view, 1, n] - seen[other, 1, n]) ** 2
                    unlike += (seen[view, 2, n] - seen[other, 2, n]) ** 2
                    alike[n] = seen[view, 4, n] * seen[other, 4, n] / (unlike * unlike)
                for either in (view, other):
                    for n in range(count):
                        matched[either, n] += alike[n]
        for view in range(views):
            for n in range(count):
                factor = matched[view, n] / (others[n] * seen[view, 3, n]) + hidden
                product[n] *= factor if seen[view, 4, n] else 1.0
        for n in range(count):
            odds[start + n] = np.log(product[n]) / views
