"""The tasks that write a take's formats: one for each camera's files, then one for all that they share."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from mvos_stream.core.instant import Result
from mvos_stream.core.packed import PackedMasks
from mvos_stream.exports.source import Moment
from mvos_stream.jobs.batch.finishing import finished
from mvos_stream.jobs.batch.frames import FrameFinder
from mvos_stream.jobs.batch.plan import RESULTS, SEEN, Plan
from mvos_stream.jobs.batch.shelf import made_whole, set_aside
from mvos_stream.jobs.batch.task import WRITING, counted, watch
from mvos_stream.jobs.batch.workbench import workbench_for
from mvos_stream.jobs.onlooker import Onlooker, Seen
from mvos_stream.jobs.segment import TakeOutput, segmenter_for
from mvos_stream.jobs.summary import Summary
from mvos_stream.jobs.take_source import TakeSource
from mvos_stream.media.masks import MaskFolder

FILES = "files"


def write_camera(plan: Plan, turns: Sequence[int], camera: str) -> None:
    """`turns` are those of the chunks. The files wait in the camera's folder, beside the writers' notes."""
    if plan.camera_folder(camera).exists():
        return
    bench = workbench_for(plan)
    take = bench.take.within(plan.frames, camera)
    writers = [deepcopy(writer, {id(writer.source): writer.source}) for writer in bench.writers]
    needs_frames = any(writer.needs_frames for writer in writers)
    with made_whole(plan.camera_folder(camera)) as own_folder, ExitStack() as stack:
        folder = stack.enter_context(MaskFolder(own_folder / FILES, [camera]))
        for writer in writers:
            writer.folder = folder
            stack.enter_context(writer.open_files)
        add = stack.enter_context(bench.shelf.writing(own_folder / RESULTS))
        source = stack.enter_context(closing(TakeSource(take)))
        frames = stack.enter_context(closing(FrameFinder(take)))
        views = stack.enter_context(closing(_along(plan, turns, plan.camera_file(camera))))
        for result in counted(_along(plan, turns, RESULTS), WRITING):
            begun = [writer for writer in writers if writer.begin(result)]
            if camera not in result.masks:
                for writer in begun:
                    writer.pass_over(camera)
                continue
            mask, origin = next(views)
            own = replace(result, masks=PackedMasks({camera: mask}), frames=frames.at(result.index, [camera]))
            view = source.moment(own, needs_frames, {camera: origin}).view(take.rig[camera])
            add((mask, origin, {writer.prefix: writer.write_view(view) for writer in begun}))


def write_take(plan: Plan, turns: Sequence[int]) -> str:
    """Returns the take's report."""
    return finished(plan, partial(_join, plan, turns))


def segment_whole(plan: Plan) -> str:
    """A take that is not cut. Returns its report."""

    def segment(output: TakeOutput) -> Summary:
        wishes = plan.order.wishes
        with segmenter_for(workbench_for(plan).take, **wishes.engine) as segmenter:
            return output.segment(segmenter, wishes.causal, watch)

    return finished(plan, segment)


def _join(plan: Plan, turns: Sequence[int], output: TakeOutput) -> Summary:
    for camera in plan.cameras:  # a worker that was lost here may have moved some away
        write_camera(plan, turns, camera)
    bench = workbench_for(plan)
    onlooker = Onlooker(bench.take)
    with ExitStack() as stack:
        frames = stack.enter_context(closing(FrameFinder(bench.take)))
        views = {
            name: stack.enter_context(closing(bench.shelf.each(plan.camera_folder(name) / RESULTS)))
            for name in plan.cameras
        }

        def moment_of(result: Result, seen: Seen) -> Moment:
            moment = _moment(result, views, frames)
            onlooker.add_seen(moment.result, seen)
            return moment

        results = counted(_along(plan, turns, RESULTS), WRITING)
        moments = map(moment_of, results, _along(plan, turns, SEEN), strict=True)
        summary = output.store(moments, _stroked(plan), onlooker)
    for camera in plan.cameras:
        output.export.folder.adopt(set_aside(plan.camera_folder(camera)) / FILES)
    return summary


def _along(plan: Plan, turns: Sequence[int], file: str) -> Generator[Any]:
    """The items of one file of every chunk."""
    shelf = workbench_for(plan).shelf
    for chunk, turn in enumerate(turns):
        yield from shelf.each(plan.chunk_folder(chunk, turn) / file)


def _moment(result: Result, views: Mapping[str, Iterator[Any]], frames: FrameFinder) -> Moment:
    masks, origins, written = {}, {}, {}
    for name in result.masks:
        masks[name], origins[name], written[name] = next(views[name])
    result = replace(result, masks=PackedMasks(masks), frames=frames.at(result.index, masks))
    return Moment(result, origins=origins, written=written)


def _stroked(plan: Plan) -> list[int]:
    return (
        list(workbench_for(plan).segmenter.strokes or ()) if plan.order.wishes.engine.get("strokes") else []
    )
