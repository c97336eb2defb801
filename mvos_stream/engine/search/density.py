"""How common a look is among examples nearby: a kernel density with no bins, local in 2D or in 3D."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel

LOOK, PLACE = 3, 3  # the columns of a row: its look, then its place, each in units of its tolerance


def rows_of(look: Array, place: Array) -> Array:
    """float32 (n, LOOK + PLACE); columns that are not given are zero."""
    rows = np.zeros((len(look), LOOK + PLACE), np.float32)
    rows[:, : look.shape[1]], rows[:, LOOK : LOOK + place.shape[1]] = look, place
    return rows


def density(rows: Array, examples: Array, weight: Array, most: int, afar: float) -> Array:
    """Per row, 0 to 1: its mean likeness to the examples, of which the near ones count most.

    At most `most` examples are read. `afar` is what a distant one counts against one on the spot.
    """
    chosen = np.flatnonzero(weight > 1e-3)
    weight = weight[chosen]
    if len(chosen) > most:
        running = np.cumsum(weight)
        marks = (np.arange(most) + 0.5) * running[-1] / most
        chosen, weight = chosen[np.searchsorted(running, marks)], np.ones(most)
    out = np.empty(len(rows), np.float32)
    _density(rows, examples.take(chosen, axis=0).T.copy(), weight.astype(np.float32), np.float32(afar), out)
    return out


@kernel
def _density(rows: Array, columns: Array, weight: Array, afar: np.float32, out: Array) -> None:
    one = np.float32(1)
    for row in range(len(rows)):
        a, b, c = rows[row, 0], rows[row, 1], rows[row, 2]
        x, y, z = rows[row, 3], rows[row, 4], rows[row, 5]
        alike, total = np.float32(0), np.float32(1e-9)
        for n in range(len(weight)):
            unlike = one + (a - columns[0, n]) ** 2 + (b - columns[1, n]) ** 2 + (c - columns[2, n]) ** 2
            apart = one + (x - columns[3, n]) ** 2 + (y - columns[4, n]) ** 2 + (z - columns[5, n]) ** 2
            say = weight[n] * (one / (apart * apart) + afar)
            alike, total = alike + say / (unlike * unlike), total + say
        out[row] = alike / total
