"""Which of the things that were grown are subjects, if any."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.search.grow import Finding

SIZE = 0.04  # the power of its area that a finding is ranked by, so that a whole beats its clearest part
SPECK = 0.0055  # the share of the picture at which a finding counts half: small things agree by luck
BESIDE = 0.6  # a further subject's merit, against the first's
WHOLE = 0.68  # a whole's clarity, against that of its best part
COVERED = 0.5  # a finding shows nothing new if others cover this share of it
FAINT, FAINT_IN_THE_AIR = 0.35, 1.2  # the least clarity of a subject, and of one that is off a known floor
IN_THE_AIR = 0.4  # what is left of such a thing's merit: it is likely a part, or nothing
ALOFT = 0.15  # the gap under a thing that is in the air, against the cameras' distance


def choose(trials: Sequence[Finding]) -> list[Finding]:
    """The best trial, and those that are nearly as good and show something else."""
    chosen: list[Finding] = []
    for trial in sorted(trials, key=merit, reverse=True):
        repeats = covered(trial.masks, chosen) or any(covered(one.masks, [trial]) for one in chosen)
        if not chosen or (merit(trial) > BESIDE * merit(chosen[0]) and not repeats):
            chosen.append(trial)
    wholes = [trial for trial in trials if _is_whole_of(trial, chosen)]
    return [max(wholes, key=merit)] if wholes else chosen


def stands_out(found: Finding) -> bool:
    """False for the best that an empty stage offers: furniture that happens to line up in mid-air."""
    return clarity(found) > (FAINT_IN_THE_AIR if _in_the_air(found) else FAINT)


def clarity(found: Finding) -> float:
    """The energy that a finding saves per unit of its area, less where its outline follows no edge."""
    scene, (first, second, length) = found.scene, found.scene.touching
    outline = found.subject[first] != found.subject[second]
    on_edges = 1 - scene.links.weight @ outline / (length @ outline + 1e-9)
    return float(found.saving / (scene.area @ found.subject) * on_edges**2)


def merit(found: Finding) -> float:
    share = _share(found.masks)
    return float(
        (IN_THE_AIR if _in_the_air(found) else 1) * clarity(found) * share**SIZE / (1 + (SPECK / share) ** 2)
    )


def covered(masks: Sequence[Array], findings: Sequence[Finding]) -> bool:
    """Whether the findings hide most of the masks in every view."""
    views = zip(masks, union(findings), strict=False)
    count = np.count_nonzero
    return bool(findings) and all(count(mask & others) >= COVERED * count(mask) for mask, others in views)


def union(findings: Sequence[Finding]) -> list[Array]:
    return [np.logical_or.reduce(view) for view in zip(*(found.masks for found in findings), strict=True)]


def _is_whole_of(trial: Finding, parts: Sequence[Finding]) -> bool:
    """A roof or a hat is often clearer than the thing it is on. Clutter round a subject is far less clear."""
    framed = (trial.subject & trial.scene.border).sum() < 0.01 * trial.subject.sum()  # unlike a table
    larger = framed and _share(trial.masks) > 2 * _share(union(parts))
    return larger and covered(parts[0].masks, [trial]) and clarity(trial) > WHOLE * clarity(parts[0])


def _in_the_air(found: Finding) -> bool:
    floor, reach = found.scene.volume.floor, found.scene.volume.reach
    return floor is not None and bool((found.points @ floor[:3]).min() - floor[3] > ALOFT * reach)


def _share(masks: Sequence[Array]) -> float:
    return float(np.mean([np.count_nonzero(mask) / mask.size for mask in masks]))
