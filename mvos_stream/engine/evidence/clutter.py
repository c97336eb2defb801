"""Where the set itself changes: screens, reflections and passers-by. There only colour tells the subject.

Clutter is learned where the other views refute it, and taken to go on as far as the change does.
"""

import math

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.features.cells import Cells, on_grid
from mvos_stream.engine.features.grids import bell, components, filtered
from mvos_stream.engine.kernel import kernel

WEIGHT, LEAST = 1.2, 0.002  # log-odds against clutter per log of its share nearby; that share on a calm set
SPREAD = 1.5  # cells
MEMORY_S = 3.0  # a screen rests between its pictures
CHANGED = 0.2  # the share of a cell that joins it to a changed region
SUSPECT, SMALL = 0.1, 10  # a region is suspect once this share of it, plus so many cells, is refuted
BEYOND = 0.6  # the share of clutter that all of a suspect region is taken to have
LOOSE = 0.3  # what change off the mask counts, against change that is refuted
_BELL, _MEAN = bell(SPREAD, 5), np.full(3, 1 / 3, np.float32)
_SHARE, _SUSPECTED, _REFUTED, _ALL_SEEN, _CLUTTER_SEEN = range(5)  # the planes of `Clutter._state`


class Clutter:
    def __init__(self, grid: tuple[int, int]) -> None:
        self.unchanged: Array = np.zeros(grid, np.float32)  # per cell: the share of the pixels round it
        self._state = np.zeros((5, *grid), np.float32)

    def read(self, cells: Cells, words: Array, differs: Array, subject: Array) -> tuple[Array, Array, Array]:
        """Log-odds against clutter per active cell, and the words and weights of the clutter's pixels.

        Those are of this very frame, since a screen cuts to new colours at any time. `subject` is the last
        mask, as an image.
        """
        return _read(self._state.reshape(5, -1), cells.place, cells.at, words, differs, subject)

    def observe(
        self,
        change: Change,
        cells: Cells,
        masked: Array,
        refuted: Array,
        idle_is_same: bool,
        elapsed_s: float,
    ) -> None:
        """`refuted` marks the active cells whose rays the other views find empty."""
        fade = math.exp(-elapsed_s / MEMORY_S)
        self.unchanged = _observe(
            cells.place, change.differs, change.replaced, masked, refuted, idle_is_same, fade, self._state
        )


@kernel
def _read(
    state: Array, place: Array, at: Array, words: Array, differs: Array, subject: Array
) -> tuple[Array, Array, Array]:
    f, mask, count = np.float32, subject.ravel(), 0
    odds, found, weights = np.empty(len(place), f), np.empty(words.size, np.uint16), np.empty(words.size, f)
    for cell in range(len(place)):
        spot = place[cell]
        odds[cell] = -WEIGHT * np.log(state[_SHARE, spot] + f(LEAST))
        on_mask = state[_SUSPECTED, spot] * state[_REFUTED, spot]
        off_mask = max(on_mask, state[_SUSPECTED, spot] * f(LOOSE))
        for pixel in range(len(at) if off_mask > 0.01 else 0):
            found[count], weights[count] = words[pixel, cell], on_mask if mask[at[pixel, cell]] else off_mask
            count += differs[pixel, cell]
    return odds, found[:count], weights[:count]


@kernel
def _shares(differs: Array, replaced: Array, masked: Array) -> Array:
    """Per cell, the shares of its pixels that are unchanged, replaced off the mask, and replaced on it."""
    f = np.float32
    shares, share = np.zeros((3, differs.shape[1]), f), f(1 / len(differs))
    for pixel in range(len(differs)):
        for cell in range(differs.shape[1]):
            is_set = masked[pixel, cell] == 0
            shares[0, cell] += share * f(is_set & ~differs[pixel, cell])
            shares[1, cell] += share * f(is_set & replaced[pixel, cell])
            shares[2, cell] += share * f(~is_set & replaced[pixel, cell])
    return shares


@kernel
def _suspicion(changed: Array, refuted: Array, place: Array, grid: tuple[int, int]) -> Array:
    """Per active cell, 0 to 1, by how much of its changed region is certain to be clutter."""
    parts, count = components(on_grid((changed > CHANGED).view(np.uint8), place, grid), True)
    region, certain, size = parts.ravel(), np.zeros(count, np.float32), np.zeros(count, np.float32)
    for cell in range(len(place)):
        own = region[place[cell]]
        if own:
            certain[own] += changed[cell] * refuted[cell]
            size[own] += changed[cell]
    suspicion = np.empty(len(place), np.float32)
    for cell in range(len(place)):
        own = region[place[cell]]
        suspicion[cell] = min(certain[own] / (size[own] + SMALL) / SUSPECT, 1) ** 2
    return suspicion


@kernel
def _observe(
    place: Array, differs: Array, replaced: Array, masked: Array, refuted: Array, idle_is_same: bool,
    fade: float, state: Array,
) -> Array:  # fmt: skip
    """Updates `state`, and returns `Clutter.unchanged`."""
    f, grid, planes = np.float32, state.shape[1:], state.reshape(5, -1)
    shares = _shares(differs, replaced, masked)
    changed = shares[1] + shares[2]
    suspicion = _suspicion(changed, refuted, place, grid)
    same, clutter = np.full(planes.shape[1], f(idle_is_same)), np.zeros(planes.shape[1], f)
    for spot in range(len(same)):
        planes[_SUSPECTED, spot] = planes[_REFUTED, spot] = 0
    for cell in range(len(place)):
        spot = place[cell]
        same[spot] = shares[0, cell]
        planes[_SUSPECTED, spot], planes[_REFUTED, spot] = suspicion[cell], refuted[cell]
        clutter[spot] = max(changed[cell] * refuted[cell], shares[1, cell] * max(suspicion[cell], f(LOOSE)))
    calm, stray = filtered(same.reshape(grid), _BELL).ravel(), filtered(clutter.reshape(grid), _BELL).ravel()
    share, all_seen, clutter_seen = planes[_SHARE], planes[_ALL_SEEN], planes[_CLUTTER_SEEN]
    for spot in range(len(same)):
        seen, held = calm[spot] + stray[spot] + f(0.01), clutter_seen[spot]
        held = held if held > f(1e-9) else f(0)  # no subnormals
        all_seen[spot] = total = f(fade) * all_seen[spot] + seen
        clutter_seen[spot] = held = f(fade) * held + stray[spot]
        share[spot] = max(stray[spot] / seen, held / total)
    for cell in range(len(place)):
        if suspicion[cell]:
            row, column = divmod(np.int64(place[cell]), grid[1])
            for y in range(max(row - 1, 0), min(row + 2, grid[0])):
                for x in range(max(column - 1, 0), min(column + 2, grid[1])):
                    state[_SHARE, y, x] = max(state[_SHARE, y, x], f(BEYOND) * suspicion[cell])
    return filtered(same.reshape(grid), _MEAN)
