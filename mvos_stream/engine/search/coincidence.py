"""Views that show the same colour at a 3D sample, where that colour is rare round it in each of them.

Agreement alone says little: floor and walls agree everywhere. Weighed against chance, it finds a small
subject, or a head or an arm whose colours the subject's model has not met.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.search.density import density, rows_of
from mvos_stream.engine.search.scene import Scene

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
    odds = np.empty(len(hits), np.float32)
    _coincidence(hits, look, np.concatenate(chances) + np.float32(RAREST), HIDDEN, odds)
    return odds


@kernel
def _coincidence(hits: Array, look: Array, chance: Array, hidden: float, odds: Array) -> None:
    one, views = np.float32(1), hits.shape[1]
    seen, matched = np.empty((views, 4), np.float32), np.empty(views, np.float32)
    for sample in range(len(hits)):
        count = 0
        for view in range(views):
            hit = hits[sample, view]
            if hit >= 0:
                a, b, c, total = look[hit, 0], look[hit, 1], look[hit, 2], np.float32(0)
                for other in range(count):
                    unlike = one + (a - seen[other, 0]) ** 2 + (b - seen[other, 1]) ** 2
                    unlike += (c - seen[other, 2]) ** 2
                    matched[other] += one / (unlike * unlike)
                    total += one / (unlike * unlike)
                seen[count, 0], seen[count, 1], seen[count, 2], seen[count, 3] = a, b, c, chance[hit]
                matched[count] = total
                count += 1
        product = 1.0
        for view in range(count):
            product *= matched[view] / (max(count - 1, 1) * seen[view, 3]) + hidden
        odds[sample] = np.log(product) / views
