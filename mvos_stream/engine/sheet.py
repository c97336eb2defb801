"""One view at one instant, as the graph sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import Pose
from mvos_stream.core.faults import Fault
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.graph.energy import NO_LINKS, Links
from mvos_stream.engine.lens import Lens
from mvos_stream.engine.patch import Behind, Mend, Patch


@dataclass(frozen=True, eq=False)
class Shot:
    """What a view brings to an instant."""

    lens: Lens
    pose: Pose
    image: Image  # the working image
    guide: Array | None = None  # float32 log-odds per working pixel, from strokes; never in tracking

    @property
    def name(self) -> str:
        return self.lens.camera.name


Draw = Callable[[Shot, Patch], None]


class Earlier(NamedTuple):
    """The view's instant before, for the pixel cut."""

    image: Image
    mask: Mask
    shift: Array  # as `Flow.shift`


@dataclass(eq=False)
class Sheet:
    shot: Shot
    toned: Image  # what the tones are of: the shot's image, or that brightened
    regions: Superpixels
    touching: Links  # weighted by the length of the border
    evidence: Array  # float32 (h, w) in the active cells: the sum of the cues that pixels carry
    links: Links = NO_LINKS  # equations 2 and 3, as they enter the cut
    past: Links = NO_LINKS  # equation 7: `second` is in the instant before, or IDLE
    behind: Behind | None = None
    earlier: Earlier | None = None
    mend: Mend | None = None

    def __post_init__(self) -> None:
        count = len(self.regions)
        self.odds: Array = np.zeros(count, np.float32)  # `evidence`, per superpixel
        self.stirred: Array = np.zeros(count, np.float32)  # the share of `Evidence.stirred`
        self.standing: Array = np.zeros(count, np.float32)  # -1 to 1: see `tracking.standing`
        self.confirmed: Array | None = None  # 0 to 1: how far a hint speaks for the other views too
        self.refuted: Array = np.zeros(count, bool)  # no subject, by the other views
        self.trust = 1.0  # in the view, which falls while it disagrees with the others
        self.in_sight = True  # whether the subject is in the picture, by the other views
        self.faults: list[Fault] = []
        self.alike: Array = np.zeros(count, np.float32)  # as `Verdict.alike`
        self.anchors: Array | None = None  # superpixels under a 3D sample of the subject that is on the stage
        self.bias: Array = np.zeros(count, np.float32)  # the cues that only superpixels carry
        self.subject: Array = np.zeros(count, bool)  # the labels of the latest cut
        self.explained: Array = np.zeros(count, bool)  # subject in 3D too, by all views
        self.marks: Array = np.zeros(count, np.float32)  # log-odds that strokes have spread in a photograph

    def confidence(self, shows_subject: bool, any_view_does: bool) -> float:
        """The share of the subject that the other views explain, less what is known to be wrong."""
        if not shows_subject:
            agreement = not (Fault.LOST in self.faults or (any_view_does and self.in_sight))
        else:
            area = self.regions.area * self.subject
            added = np.count_nonzero(self.mend.added) / self.regions.cells.side**2 if self.mend else 0
            agreement = (area @ self.explained + added) / (area.sum() + added + 1e-9)
        return min(float(agreement), 1.0) * (1 + self.trust) / 2

    def mended(self, patch: Patch) -> Patch:
        return self.mend.applied(patch, self.shot.image) if self.mend else patch

    def land(self, points: Array, start: int, hits: Array, view: int) -> None:
        """Fill a column of `hits` with where world points fall: `start` plus a superpixel, IDLE or UNSEEN."""
        self.shot.lens.land(points, self.shot.pose, self.regions.labels, start, hits, view)
