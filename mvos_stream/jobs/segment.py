"""A recorded take to a folder of masks."""

import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.exports.export import Export
from mvos_stream.exports.formats import DEFAULT
from mvos_stream.exports.source import Moment
from mvos_stream.jobs.excerpt import Excerpt
from mvos_stream.jobs.onlooker import Onlooker
from mvos_stream.jobs.redraw import redraw_seconds
from mvos_stream.jobs.summary import Summary
from mvos_stream.jobs.suspects import Suspects
from mvos_stream.jobs.take_source import TakeSource
from mvos_stream.media.take_parts import check_outside
from mvos_stream.segmenter import Segmenter, segmenter_from_files
from mvos_stream.take import Take

WRITES_IN_FLIGHT = 3  # instants; past that the engine waits for the disk
WRITES_IN_FLIGHT_WITH_FRAMES = 1

# The instants for one pass, given what the pass is doing. It may raise, to cancel the job.
Watch = Callable[[Take | Excerpt, str], Generator[Instant]]

log = logging.getLogger(__name__)


def with_progress_bar(take: Take | Excerpt, doing: str) -> Generator[Instant]:
    with (
        closing(iter(take)) as instants,
        tqdm(instants, doing, len(take), unit="frame", mininterval=redraw_seconds()) as bar,
    ):
        yield from bar


def segment_take(
    take: Take,
    out: Path,
    *,
    formats: Sequence[str] = (DEFAULT,),
    replace: bool = False,
    causal: bool = False,
    **engine: Any,
) -> Summary:
    """Write a take's masks, contact sheet and suspect frames to `out`. `engine` is as for `segmenter_for`."""
    output = TakeOutput(take, out, formats, replace)
    with segmenter_for(take, **engine) as segmenter, output.export:
        return output.segment(segmenter, causal)


class TakeOutput:
    """All that a run leaves in `out`. A folder that cannot be used is refused at once."""

    def __init__(self, take: Take, out: Path, formats: Sequence[str], replace: bool) -> None:
        check_outside(take.path, out)
        self._take, self._out, self._source = take, out, TakeSource(take)
        self.export = Export(out, formats, self._source, replace)

    def segment(self, segmenter: Segmenter, causal: bool, watch: Watch = with_progress_bar) -> Summary:
        """Call it, or one of the two below, within `with export`."""
        if not causal:
            learn_ahead(segmenter, self._take, watch)
        return self.write(segmenter.run, segmenter.strokes or (), watch)

    def write(
        self,
        segment: Callable[[Iterable[Instant]], Iterator[Result]],
        stroked: Iterable[int],
        watch: Watch = with_progress_bar,
    ) -> Summary:
        """`stroked` are the numbers of the frames that have strokes."""
        onlooker = Onlooker(self._take)

        def moment_of(result: Result) -> Moment:
            onlooker.add(result)
            return self._source.moment(result, self.export.needs_frames)

        with closing(watch(self._take, "segmenting")) as instants, closing(self._source):
            return self.store(map(moment_of, segment(instants)), stroked, onlooker)

    def store(self, moments: Iterable[Moment], stroked: Iterable[int], onlooker: Onlooker) -> Summary:
        """As `write`. `onlooker` must have seen the take by the time that the moments end."""
        take, export = self._take, self.export
        behind = WRITES_IN_FLIGHT_WITH_FRAMES if export.needs_frames else WRITES_IN_FLIGHT
        summary = Summary(self._out, take.rig.names, take.rig_path)
        unused_strokes = {index for index in stroked if index in take.indices}
        started = time.perf_counter()
        with closing(Suspects()) as suspects:
            for moment in moments:
                export.write(moment, behind)
                summary.add(moment.result)
                suspects.add(moment.result)
                unused_strokes.discard(moment.result.index)
                del moment  # or its frames would stay while the next are segmented
            export.wait()
            summary.seconds = time.perf_counter() - started
            summary.out_of_step = onlooker.steps.finish()
            for message in summary.out_of_step:
                log.warning("Warning: %s", message)
            for index in sorted(unused_strokes):
                log.warning("the strokes of frame %d were not used: the take lacks that frame", index)
            summary.sheet = export.folder.write_sheet(onlooker.sheet.picture())
            summary.suspect_list = export.folder.write_suspects(suspects.finish())
            summary.suspect_frames, summary.suspects = suspects.frames, suspects.lines()
        return summary


def segmenter_for(
    take: Take, *, plate: bool = True, strokes: Path | None = None, **options: Any
) -> Segmenter:
    """A segmenter with the take's rig and plates. `options` are `ignore`, `hints` and those of `Options`."""
    plates = take.backgrounds if plate else None
    options["one_instant"] = len(take) == 1
    segmenter = segmenter_from_files(take.rig_path, take.whole_rig, take.rig, plates, strokes, **options)
    check_frames(take, segmenter.strokes or (), strokes, "strokes")
    check_frames(take, segmenter.hints or (), options.get("hints"), "hints")
    return segmenter


def check_frames(take: Take, indices: Iterable[int], folder: Path | None, kind: str) -> None:
    if outside := [index for index in indices if index not in take.all_indices]:
        raise InputError(
            f"{folder}: it holds {kind} for frame {max(outside)}, "
            f"but the take's frames are {take.all_indices[0]} to {take.all_indices[-1]}"
        )


def is_worth_learning(segmenter: Segmenter, take: Take) -> bool:
    return segmenter.gains_by_learning and len(take) > 1


def learn_ahead(segmenter: Segmenter, take: Take, watch: Watch = with_progress_bar) -> None:
    """Read the take, or an excerpt of a long one, to learn its background, if that helps."""
    if is_worth_learning(segmenter, take):
        with closing(watch(Excerpt(take, segmenter.hints or ()), "learning the background")) as instants:
            segmenter.learn(instants)
