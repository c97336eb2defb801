"""Synthetic takes in which the engine is bound to be wrong, since only a user can know what is wanted."""

from dataclasses import dataclass, replace

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.media.synthetic import Scene, Timeline

FRAMES = 70
STILL = Timeline(still=(0, FRAMES))


@dataclass(frozen=True)
class Mistake(Scene):
    frames: int = FRAMES
    in_plate: bool = False  # the first figure stood there when the plates were taken
    unwanted: str = ""  # "figure" for the first one, or "prop"
    wants_bystander: bool = False
    alone: bool = False  # only the first figure is there

    def bodies(self, index: int) -> list[Array]:
        bodies = super().bodies(index)
        if self.unwanted == "figure":
            bodies[0]["label"] = 0
        if self.unwanted == "prop":
            bodies[0]["label"][len(Scene().bodies(0)[0]) :] = 0
        if self.wants_bystander:
            bodies[-1]["label"] = 255
        return bodies[:1] if self.alone else bodies

    def given_plates(self) -> dict[str, Image]:
        if not self.in_plate:
            return self.plates
        return {name: np.array(image) for name, image in replace(self, alone=True).instant(1).images.items()}


# The scene, and whether the take has its plates.
MISTAKES = {
    "only-figure-in-plate": (Mistake(seed=1, timelines=(STILL,), in_plate=True), True),
    "second-figure-in-plate": (Mistake(seed=2, figures=2, timelines=(STILL,), in_plate=True), True),
    "third-figure-in-plate": (Mistake(seed=7, figures=3, timelines=(STILL,), in_plate=True), True),
    "wanted-bystander": (Mistake(seed=3, bystander=True, wants_bystander=True), True),
    "camouflage": (Mistake(seed=65, camouflage=True), True),
    "unwanted-still-figure": (Mistake(seed=4, figures=2, timelines=(STILL,), unwanted="figure"), True),
    "unwanted-walker": (Mistake(seed=5, figures=2, unwanted="figure"), True),
    "unwanted-walker-of-three": (Mistake(seed=9, figures=3, unwanted="figure"), True),
    "unwanted-walker-no-plate": (Mistake(seed=6, figures=2, unwanted="figure"), False),
    "unwanted-walker-hand-held": (Mistake(seed=10, figures=2, unwanted="figure", moving=True), False),
    "unwanted-ball": (Mistake(seed=8, props=True, unwanted="prop"), True),
}
