"""What goes into the engine at one moment, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.faults import Fault

MOST_SAMPLES = 2_000
NO_SAMPLES = np.zeros((0, 3))


@dataclass(frozen=True, eq=False)
class Instant:
    """The frames of one moment. A missing view has no key."""

    index: int  # the source's frame number; drops leave gaps
    time_ns: int
    images: Mapping[str, Image]
    poses: Mapping[str, Pose] = field(default_factory=dict)  # without one, the rig's pose at `index` holds
    capture_ns: Mapping[str, int] = field(default_factory=dict)  # without one, `time_ns` holds

    def pose_of(self, camera: Camera) -> Pose:
        return self.poses.get(camera.name) or camera.pose_at(self.index)


@dataclass(frozen=True, eq=False)
class Result:
    """The masks of one instant. A missing view has no key; an empty stage is all zeros.

    `masks` and `frames` are dicts, unless the instant's images were `OnDemand`: then so are they.
    """

    index: int
    time_ns: int
    masks: Mapping[str, Mask]
    confidence: dict[str, float]  # 0 to 1: how well the view's mask agrees with the other views
    capture_ns: dict[str, int]
    run: int = 0  # changes when a source starts anew
    frames: Mapping[str, Image] = field(default_factory=dict)  # those of the masks, if asked for
    faults: dict[str, tuple[Fault, ...]] = field(default_factory=dict)  # only of the views that have any
    poses: dict[str, Pose] = field(default_factory=dict)  # of the views whose cameras move
    samples: Array = field(default_factory=NO_SAMPLES.copy)  # (n, 3): world points in or near the subject
