"""What a figure carries: a stick, a bag or a ball."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.media.synthetic.figure import UP
from mvos_stream.media.synthetic.figure_kernel import CAPSULE

STICK, BAG, BALL = range(3)
# BGR of the ground and of the pattern. Nobody wears these.
COLOURS = (
    ((40, 225, 150), (30, 160, 95)),
    ((190, 70, 240), (225, 170, 250)),
    ((235, 70, 70), (245, 150, 130)),
    ((235, 235, 230), (190, 190, 190)),
)


@dataclass(frozen=True)
class Prop:
    kind: int
    colours: tuple[tuple[int, int, int], tuple[int, int, int]]

    @classmethod
    def numbered(cls, number: int) -> Self:
        return cls(number % 3, COLOURS[number % len(COLOURS)])

    def capsules(self, hand: Array) -> Array:
        """The prop in the world, held by the capsule `hand` and labelled like it."""
        grip, left = hand["end"], hand["left"]
        forward, fingers = np.cross(left, UP), grip - hand["start"]
        fingers /= np.linalg.norm(fingers)
        if self.kind == STICK:
            along = UP + 0.6 * forward + 0.4 * (fingers @ left) * left
            along /= np.linalg.norm(along)
            parts = [(grip - 0.55 * along, grip + 0.85 * along, 0.014)]
        elif self.kind == BAG:
            rim, half = grip - 0.2 * UP + 0.04 * left, 0.11 * forward
            parts = [(grip, rim + side * half, 0.01) for side in (-1, 1)]
            parts += [(rim - drop * UP - half, rim - drop * UP + half, 0.065) for drop in (0.03, 0.1, 0.17)]
        else:
            centre = grip + 0.12 * fingers
            parts = [(centre, centre + 0.002 * fingers, 0.125)]
        capsules = np.zeros(len(parts), CAPSULE)
        capsules["start"], capsules["end"], capsules["radius"] = zip(*parts, strict=True)
        capsules["colours"], capsules["left"], capsules["label"] = self.colours, left, hand["label"]
        return capsules
