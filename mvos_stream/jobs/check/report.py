"""What `mvos check` prints."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np

from mvos_stream.calibration.silhouettes.lags import lag_of
from mvos_stream.calibration.silhouettes.tangents import Tangents, pairs_of, tangents_of
from mvos_stream.core.camera import Camera
from mvos_stream.jobs.check.findings import SYNC, Finding, listed, units_of
from mvos_stream.jobs.check.survey import Survey
from mvos_stream.take import Take

WORTH_REFINING = 0.0025  # of the diagonal


@dataclass(frozen=True)
class Agreement:
    """Of one view with the rest."""

    px: float  # NaN if it is not known
    frames: float | None  # behind the others


@dataclass(frozen=True, eq=False)
class Report:
    take: Take
    survey: Survey
    agreements: dict[str, Agreement]

    def __str__(self) -> str:
        return "\n\n".join("\n".join(part) for part in (self._inputs(), self._agreement(), self._verdict()))

    @property
    def findings(self) -> list[Finding]:
        return self.survey.findings

    @property
    def kinds(self) -> dict[str, str]:
        """The first fault of each camera that has any."""
        return {name: finding.kind for finding in reversed(self.findings) for name in finding.cameras}

    @property
    def doubt(self) -> str:
        """Why the silhouettes cannot vouch for the calibration; empty if they can."""
        examination, names = self.survey.examination, self.take.rig.names
        diagnosis = examination.diagnosis
        if not diagnosis.outlines.shown.any():
            return "no subject was found in the instants that were sampled"
        reasons = {
            "the outlines of {} disagree, and the masks may be the cause": diagnosis.unsettled,
            "the subject is missing, or cut by the frame, in {}": diagnosis.unmeasured,
            "nothing moves, and colour alone does not bear out the outline in {}": examination.unconfirmed,
        }
        return "; ".join(
            reason.format(listed(names[view] for view in views)) for reason, views in reasons.items() if views
        )

    def _inputs(self) -> list[str]:
        take, box = self.take, self.survey.layout.box
        rate = f" at {take.fps:.4g} fps" * (len(take) > 1)
        volume = "none"
        if box is not None:
            sides = " x ".join(f"{side:.4g}" for side in box[1] - box[0])
            volume = f"within {sides} {units_of(take)}: --volume={','.join(f'{x:.12g}' for x in box.ravel())}"
        header = ("camera", "footage", "size", "calibrated", "frames", "fps", "offset", "plate")
        return [
            f"Take: {take.path}, {len(take.rig.cameras)} cameras, {_counted(len(take), 'instant')}{rate}",
            f"Calibration: {take.rig_path} ({take.rig_format})",
            f"Common volume: {volume}",
            "",
            *table([header, *map(self._input_row, take.rig.cameras)]),
        ]

    def _input_row(self, camera: Camera) -> list[str]:
        take, name = self.take, camera.name
        path, frames, fps = take.path, "-", "-"
        if (clip := take.clips.get(name)) is not None:
            path, frames = clip.path, str(len(clip))
            if clip.is_video and clip.times[-1] > 0:
                fps = f"{(len(clip) - 1) / clip.times[-1]:.4g}"
            elif len(clip) == 1 and (origin := take.origins(take.indices.start).get(name)):
                path = origin.file
        is_inside = path != take.path and path.is_relative_to(take.path)
        return [
            name + " (moving)" * (name in self.survey.sample.moving),
            str(path.relative_to(take.path) if is_inside else path),
            "{}x{}".format(*camera.size),
            "{}x{}".format(*take.calibrated_sizes[name]),
            frames,
            fps,
            f"{camera.offset:.3f} s",
            "yes" if name in take.backgrounds else "no",
        ]

    def _agreement(self) -> list[str]:
        kinds = self.kinds
        rows = [
            (
                name,
                "unknown" if isnan(one.px) else f"{one.px:.1f} px",
                "unknown" if one.frames is None else f"{round(one.frames, 1) + 0.0:+.1f} frames",
                kinds.get(name, ""),
            )
            for name, one in self.agreements.items()
        ]
        instants = _counted(sum(map(bool, self.survey.examination.sample.images)), "instant")
        header = ("camera", "miss", "lag", "fault" * bool(kinds))
        return [f"Each view against the rest, in {instants}:", *table([header, *rows])]

    def _verdict(self) -> list[str]:
        lines = [f"Fault: {finding}" for finding in self.findings]
        if lines:
            return lines + ["Check again once that is mended: it may hide other faults."] * bool(self.doubt)
        if self.doubt:
            hint = (
                "Look at the pictures. Plates help, as does a subject that moves and is whole in each view."
            )
            return [f"Could not tell whether the views agree: {self.doubt}.", f"  {hint}"]
        lines = ["No fault found."]
        misses = tangents_of(self.survey.examination.diagnosis.outlines)
        if misses.median > WORTH_REFINING:
            lines.append(
                f"Advice: the views miss by {misses.median_px:.1f} px; `mvos calib refine` may lessen that."
            )
        lags = [one.frames for one in self.agreements.values() if one.frames is not None]
        if lags and max(map(abs, lags)) >= 1:
            lines.append(f"Advice: the views are up to {max(map(abs, lags)):.1f} frames apart; {SYNC}.")
        if not lags and len(self.take) > 1:
            lines.append("The subject moves too little to tell whether the cameras are in step.")
        return lines


def agreements_of(survey: Survey) -> dict[str, Agreement]:
    """Each view is held against those that are not at fault."""
    diagnosis, names = survey.examination.diagnosis, survey.sample.rig.names
    accused = {names.index(name) for finding in survey.findings for name in finding.cameras}
    lags = {cause.views[0]: cause.lag for cause in diagnosis.causes if cause.lag}
    settled = diagnosis.mended.only(~np.isin(np.arange(len(names)), diagnosis.unsettled))
    agreements = {}
    for view, name in enumerate(names):
        pairs = pairs_of(len(names), [view])
        sound = pairs[~np.isin(pairs, list(accused - {view})).any(1)]
        miss = Tangents.of(diagnosis.outlines, sound if len(sound) else pairs).median_px
        lag = lags.get(view) or (None if diagnosis.causes and not lags else lag_of(settled, view))
        agreements[name] = Agreement(
            miss, survey.motion_lags.get(name, lag and lag.steps * survey.sample.stride)
        )
    return agreements


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
