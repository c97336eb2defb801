"""The search: seed in several places, grow each seed a little, choose among them, and grow in full."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.dense import Described, Detail
from mvos_stream.engine.graph.energy import NO_LINKS, Energy
from mvos_stream.engine.search.choice import choose, stands_out, union
from mvos_stream.engine.search.grow import Effort, grow
from mvos_stream.engine.search.scene import Scene
from mvos_stream.engine.search.trials import anywhere, round_motion
from mvos_stream.engine.volume import Volume
from mvos_stream.engine.window import Layer
from mvos_stream.engine.workers import Workers

DETAIL = Detail(superpixels=3000, stride=2, levelled=True)
FINAL = Effort(
    superpixels=2500, samples=80_000, margin=0.34, rounds=6, open_rounds=3, words=0.75, shades=0.0, final=True
)


def search(
    views: Sequence[Described],
    volume: Volume,
    stirring: Array | None,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[Layer, Array]:
    """The instant's layer, ready to cut, and 3D points of the subject.

    `stirring` are 3D points that are known to move, if any.
    """
    scene = Scene(views, volume, workers)
    chosen = choose(anywhere(scene, rng) if stirring is None else round_motion(scene, stirring, rng))
    found = grow(scene, [trial.points for trial in chosen], union(chosen), FINAL, rng) if chosen else None
    if found is None or (stirring is None and not stands_out(found)):
        scene.layer.energy = Energy(np.full(scene.count, -1, np.float32), NO_LINKS.as_edges())
        return scene.layer, np.zeros((0, 3))
    layer = found.scene.layer
    layer.energy = found.energy
    for sheet, explained in zip(layer.sheets, layer.split(found.explained), strict=True):
        sheet.explained = explained
    return layer, found.points
