"""From a set of photographs to its masks. Each is read, cut and put away before the next."""

import logging
from collections.abc import Callable
from itertools import count

from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.faults import Fault
from mvos_stream.core.listing import some_of
from mvos_stream.core.packed import Packed
from mvos_stream.engine.enlarge import enlarge
from mvos_stream.engine.freezing import is_blank
from mvos_stream.engine.hints.advice import Prior
from mvos_stream.engine.patch import NO_PATCH
from mvos_stream.engine.photographs.album import Album
from mvos_stream.engine.photographs.carry import Cut
from mvos_stream.engine.workers import FULL_SIZE, Workers

REPORT_EVERY = 25  # large photographs: the whole set is one instant, and takes minutes
Finish = Callable[[str, Mask, Image], Mask]  # from a camera, its mask and its frame

log = logging.getLogger(__name__)


def cut_all(
    album: Album, prior: Prior | None, finish: Finish, workers: Workers
) -> tuple[dict[str, Mask | Packed], dict[str, float], dict[str, list[Fault]]]:
    """Masks, confidences and faults, by camera."""
    names, unseen, done = album.names, set(), count(1)

    def one(name: str) -> tuple[Mask | Packed, float, list[Fault]]:
        frame, shot = album.read(name)
        blank = is_blank(shot.image)
        cut = Cut(NO_PATCH, 0.0) if blank else album.cut_with_hint(shot, frame, prior)
        if not cut.in_sight:
            unseen.add(name)
        mask = finish(name, enlarge(cut.patch, shot.lens.raster, frame), frame)
        faults = [Fault.BLANK] * blank + [Fault.DISAGREES] * cut.is_turned
        if not (number := next(done)) % REPORT_EVERY and album.is_on_demand:
            log.info("%d of %d photographs are cut", number, len(names))
        return Packed(mask) if album.is_on_demand else mask, cut.agreement / (1 + cut.is_turned), faults

    columns = zip(*workers.map(one, names, at_once=FULL_SIZE), strict=True)
    masks, confidence, faults = (dict(zip(names, column, strict=True)) for column in columns)
    if unseen:
        log.warning(
            "by their poses, %d of %d photographs do not show the subject, and get empty masks: %s",
            len(unseen),
            len(names),
            some_of([name for name in names if name in unseen]),
        )
    return masks, confidence, faults
