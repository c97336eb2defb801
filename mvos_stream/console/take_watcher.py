"""One page's look at a take under review. A place counts the frames that the take has, from 0."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mvos_stream.console.station import Json, Sight, Watcher, sentence
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import NO_SAMPLES, Result
from mvos_stream.exports.formats import OTHER_SPELLINGS
from mvos_stream.jobs.review.exporting import CANCELLED
from mvos_stream.jobs.review.review import Frame, Progress, Review, SuspectRange
from mvos_stream.jobs.suspects import suspicions
from mvos_stream.media.strokes import strokes_in
from mvos_stream.take import Take
from mvos_stream.wire.messages import Fields
from mvos_stream.wire.preview import Preview, preview_of, read_widths
from mvos_stream.wire.results import Parcel

AWAITING_S, RESTING_S = 0.03, 0.25  # between looks, while a frame's masks are to come and once they are there
LISTED_SUSPECTS = 50
MARKS = 2000  # on the timeline; nearer ones are joined
_DOING = {
    "starting": "Starting the engine. The first start on a machine takes a minute or two.",
    "learning": "Learning the background: {:.0%}. The masks may still change.",
    "segmenting": "Segmenting: {:.0%}.",
    "done": "All frames are segmented.",
    "failed": "Segmenting has stopped; --frames leaves out a bad part.",
}


class TakeWatcher(Watcher):
    def __init__(
        self,
        take: Take,
        review: Review,
        stroked: Callable[[], Mapping[int, Mapping[str, Path]]],
        saved: Callable[[], list[str]],
    ) -> None:
        self.rig, self._take, self._review, self._stroked, self._saved = (
            take.rig,
            take,
            review,
            stroked,
            saved,
        )
        self._cameras = self._cameras_in(None)
        self._is_awaiting = True
        self._damage: str | None = None

    def look(self, request: Fields) -> Sight | None:
        indices = self._review.indices
        place = min(request.integer("place"), len(indices) - 1)
        key = [indices[place], self._review.stamp(indices[place])]
        if request.data.get("have") == key:
            return None
        try:
            frame = self._review.frame(indices[place])
            instant, index = frame.instant, frame.instant.index
            bare = Result(index, instant.time_ns, {}, {}, {})
            poses = {one.name: instant.pose_of(one) for one in self._take.rig.cameras if one.poses} | dict(
                instant.poses
            )
            result = replace(frame.result or bare, frames=instant.images, poses=poses)
            preview = preview_of(Parcel(result), self._review.ignored, read_widths(request))
        except InputError as error:
            self._damage, self._is_awaiting = str(error), False
            self._cameras = [camera | {"faults": ["damaged frame"]} for camera in self._cameras_in(None)]
            facts = {"place": place, "cameras": self._cameras}
            return Sight(key, Preview(0, indices[place], {}, NO_SAMPLES), facts)
        self._damage, self._cameras, self._is_awaiting = None, self._cameras_in(frame), not frame.is_current
        facts = {"place": bisect_left(indices, index), "cameras": self._cameras}
        return Sight([key[0], frame.stamp], preview, facts, strokes_in(self._stroked().get(index, {})))

    def state(self) -> Json:
        review, indices = self._review, self._review.indices
        progress, export, suspects = review.progress(), review.export_state(), review.suspects()
        troubles = [progress.error, None if self._damage == progress.error else self._damage]
        calm = doing = _DOING[progress.doing].format(progress.share)
        if export and export.error == CANCELLED:
            calm += f" A cancelled export has left its files in {export.out}."
        elif export and export.error:
            troubles.append(f"The export to {export.out} failed: {export.error}")
        elif export and not export.is_running:
            calm += f" The last export is in {export.out}."
        notices = [sentence(trouble) for trouble in troubles if trouble]
        length = f"{len(indices)} frames at {self._take.fps:.4g} a second" if len(indices) > 1 else ""
        return {
            "kind": "take",
            "title": self._take.path.resolve().name,
            "notices": notices,
            "calm": calm,
            "summary": doing if notices else length,
            "cameras": self._cameras,
            "box": review.volume,
            "bounds": review.bounds,
            "saved": self._saved(),
            "take": {
                "count": len(indices),
                "fps": self._take.fps,
                "done": _done(progress, indices),
                "suspects": _marks(suspects, indices),
                "suspectLines": _lines(suspects, indices),
                "strokes": [bisect_left(indices, index) for index in self._stroked()],
                "formats": list(OTHER_SPELLINGS),
                "exported": export.done / max(export.total, 1) if export and export.is_running else None,
            },
        }

    def pause_s(self, request: Fields) -> float:
        return AWAITING_S if self._is_awaiting or request.flag("eager") else RESTING_S

    def _cameras_in(self, frame: Frame | None) -> list[Json]:
        result = frame.result if frame else None
        faults: dict[str, list[str]] = {name: [] for name in self._take.rig.names}
        for name, reason, _ in suspicions(result) if result else ():
            faults[name].append(reason)
        for name in faults if frame else ():
            assert frame
            if name not in frame.instant.images:
                faults[name] = ["no frame"]
            elif not frame.is_current:
                faults[name] = ["earlier mask" if result else "no mask"]
        sure = result.confidence if result else {}
        return [
            {"name": one.name, "size": one.size, "faults": faults[one.name], "agreement": sure.get(one.name)}
            for one in self._take.rig.cameras
        ]


def _done(progress: Progress, indices: Sequence[int]) -> int:
    return 0 if progress.current_until is None else bisect_right(indices, progress.current_until)


def _marks(suspects: Sequence[SuspectRange], indices: Sequence[int]) -> list[list[int]]:
    """First and last places, of all cameras together."""
    marks: list[list[int]] = []
    for span in suspects:
        first, last = bisect_left(indices, span.first), bisect_left(indices, span.last)
        if marks and first <= marks[-1][1] + 1 + len(indices) // MARKS:
            marks[-1][1] = max(marks[-1][1], last)
        else:
            marks.append([first, last])
    return marks


def _lines(suspects: Sequence[SuspectRange], indices: Sequence[int]) -> list[tuple[int | None, str]]:
    """The longest, in their order."""
    longest = sorted(suspects, key=lambda span: span.first - span.last)[:LISTED_SUSPECTS]
    lines: list[tuple[int | None, str]] = [
        (bisect_left(indices, span.first), str(span)) for span in sorted(longest, key=lambda span: span.first)
    ]
    rest = len(suspects) - len(lines)
    return lines + [(None, f"and {rest} more, none of them longer")] * bool(rest)
