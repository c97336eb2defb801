"""A walking, waving person made of capsules."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.media.synthetic.figure_kernel import CAPSULE
from mvos_stream.media.synthetic.motion import Placement

# Pairs of BGR colours: a cloth's ground and its pattern.
SHIRTS = (
    ((45, 55, 205), (150, 200, 245)),
    ((165, 140, 20), (215, 225, 190)),
    ((40, 175, 235), (40, 80, 140)),
    ((140, 60, 130), (205, 170, 225)),
    ((70, 140, 55), (150, 215, 200)),
)
TROUSERS = (((125, 75, 45), (160, 110, 75)), ((58, 52, 50), (88, 80, 78)), ((50, 55, 110), (70, 80, 145)))
WARM_TROUSERS = ((15, 130, 235), (30, 175, 250))
SKINS = ((140, 172, 228), (98, 138, 195), (66, 92, 142))
HAIR, SHOES = ((28, 36, 58), (40, 54, 86)), ((40, 42, 52), (70, 75, 95))
STRIDES_PER_SECOND = 0.85
FORWARD, LEFT, UP = np.eye(3)


@dataclass(frozen=True)
class Figure:
    cloths: dict[str, tuple[tuple[int, int, int], tuple[int, int, int]]]
    scale: float  # 1 stands 1.75 m tall
    girth: float
    phase: float
    top_flat: float = 0.0

    @classmethod
    def dressed(cls, rng: np.random.Generator, number: int, bold: bool) -> Self:
        """`number` picks the clothes. A `bold` figure is stout, and all in warm colours."""
        skin = SKINS[rng.integers(len(SKINS))]
        cloths = {
            "shirt": SHIRTS[0 if bold else number % len(SHIRTS)],
            "trousers": WARM_TROUSERS if bold else TROUSERS[number % len(TROUSERS)],
            "skin": (skin, skin),
            "hair": SHIRTS[0] if bold else HAIR,
            "shoes": SHIRTS[0] if bold else SHOES,
        }
        return cls(cloths, rng.uniform(0.95, 1.02), 1.7 if bold else 1.0, rng.uniform(0, 2 * np.pi))

    def in_plain_top(self) -> Self:
        """With no stripes and little shading, either of which would give it away against a panel."""
        ground = self.cloths["shirt"][0]
        return replace(self, cloths=self.cloths | {"shirt": (ground, ground)}, top_flat=0.75)

    def capsules(self, placement: Placement) -> Array:
        """The body in the world, as an array of CAPSULE. The last is the left hand."""
        parts = self._parts(placement.seconds)
        cos, sin = np.cos(placement.heading), np.sin(placement.heading)
        world_from_body = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        ends = self.scale * np.array([part[:2] for part in parts]) @ world_from_body.T
        radii = self.scale * self.girth * np.array([part[2] for part in parts])
        ends += [
            *placement.position,
            -(ends[..., 2] - radii[:, None]).min(),
        ]  # the lower foot is on the floor
        capsules = np.zeros(len(parts), CAPSULE)
        capsules["start"], capsules["end"], capsules["radius"] = ends[:, 0], ends[:, 1], radii
        capsules["colours"] = [self.cloths[part[3]] for part in parts]
        capsules["flat"] = [self.top_flat * (part[3] == "shirt") for part in parts]
        capsules["left"] = world_from_body @ LEFT
        return capsules

    def _parts(self, seconds: float) -> list[tuple[Array, Array, float, str]]:
        """Start, end, radius and cloth of each part, from the pelvis: x forward, y left, z up."""
        stride = 2 * np.pi * STRIDES_PER_SECOND * seconds + self.phase
        chest = 0.4 * UP + (0.03 + 0.015 * np.sin(2 * stride)) * FORWARD + 0.015 * np.sin(stride) * LEFT
        head = chest + 0.26 * UP + 0.02 * FORWARD
        crown = head + 0.035 * UP - 0.02 * FORWARD
        parts = [
            (-0.06 * LEFT, 0.06 * LEFT, 0.105, "trousers"),
            (chest + 0.05 * UP - 0.15 * LEFT, chest + 0.05 * UP + 0.15 * LEFT, 0.062, "shirt"),
            (chest, head, 0.043, "skin"),
            (head - 0.035 * UP, head + 0.02 * UP, 0.085, "skin"),
            (crown - 0.015 * UP, crown, 0.089, "hair"),
        ]
        for side in (-1, 1):
            swing = side * np.sin(stride)
            hip, shoulder = side * 0.085 * LEFT, chest + 0.04 * UP + side * 0.19 * LEFT
            bend = 0.1 + 0.65 * max(side * np.cos(stride), 0) ** 2
            knee = hip + 0.43 * _hanging(0.36 * swing + 0.08, side * 0.05)
            ankle = knee + 0.43 * _hanging(0.36 * swing + 0.08 - bend, side * 0.02)
            raised = 0.2 + 1.5 * max(np.sin(0.9 * seconds + self.phase + side), 0) ** 2
            elbow = shoulder + 0.29 * _hanging(-0.4 * swing, side * raised)
            forearm = _hanging(0.45 - 0.4 * swing, side * raised * (1.4 + 0.2 * np.sin(6 * seconds)))
            wrist = elbow + 0.25 * forearm
            parts += [
                (0.11 * UP + side * 0.04 * LEFT, chest - 0.02 * UP + side * 0.06 * LEFT, 0.11, "shirt"),
                (hip, knee, 0.072, "trousers"),
                (knee, ankle, 0.052, "trousers"),
                (ankle - 0.04 * UP, ankle - 0.04 * UP + 0.14 * _hanging(1.7 - bend, 0), 0.043, "shoes"),
                (shoulder, elbow, 0.046, "shirt"),
                (elbow, wrist, 0.03, "skin"),
                (wrist + 0.03 * forearm, wrist + 0.08 * forearm, 0.036, "skin"),
            ]
        return parts


def _hanging(forward: float, leftward: float) -> Array:
    """The direction of a limb that swings out of the vertical by two angles."""
    return np.array(
        [np.sin(forward), np.cos(forward) * np.sin(leftward), -np.cos(forward) * np.cos(leftward)]
    )
