"""The tasks that write a take's formats: one for each camera's files, then one for all that they share."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace
from typing import Any

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.core.packed import PackedMasks
from mvos_stream.exports.source import Moment
from mvos_stream.jobs.batch.frames import FrameFinder
from mvos_stream.jobs.batch.identity import inputs_of, results_in
from mvos_stream.jobs.batch.plan import RESULTS, SEEN, Plan
from mvos_stream.jobs.batch.record import Record, differing
from mvos_stream.jobs.batch.shelf import discard, made_whole, set_aside
from mvos_stream.jobs.batch.task import WRITING, counted, watch
from mvos_stream.jobs.batch.workbench import workbench_for
from mvos_stream.jobs.onlooker import Onlooker, Seen
from mvos_stream.jobs.segment import TakeOutput, segment_take
from mvos_stream.jobs.summary import Summary
from mvos_stream.jobs.take_source import TakeSource
from mvos_stream.media.files import visible_entries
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
    with made_whole(plan.camera_folder(camera)) as partial, ExitStack() as stack:
        folder = stack.enter_context(MaskFolder(partial / FILES, [camera]))
        for writer in writers:
            writer.folder = folder
            stack.enter_context(writer.open_files)
        add = stack.enter_context(bench.shelf.writing(partial / RESULTS))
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
    if report := _begin_writing(plan):
        return report
    for camera in plan.cameras:  # a worker that was lost here may have moved some away
        write_camera(plan, turns, camera)
    bench, order = workbench_for(plan), plan.order
    take, onlooker = bench.take, Onlooker(bench.take)
    output = TakeOutput(take, order.out, order.wishes.formats, replace=True)
    with output.export, ExitStack() as stack:
        frames = stack.enter_context(closing(FrameFinder(take)))
        views = {
            name: stack.enter_context(closing(bench.shelf.each(plan.camera_folder(name) / RESULTS)))
            for name in plan.cameras
        }

        def moment_of(result: Result, seen: Seen) -> Moment:
            onlooker.add_seen(seen)
            return _moment(result, views, frames)

        results = counted(_along(plan, turns, RESULTS), WRITING)
        moments = map(moment_of, results, _along(plan, turns, SEEN), strict=True)
        summary = output.store(moments, _stroked(plan), onlooker)
        stack.close()
        _check_unchanged(plan)
        for camera in plan.cameras:
            output.export.folder.adopt(set_aside(plan.camera_folder(camera)) / FILES)
    return _end_writing(plan, summary)


def segment_whole(plan: Plan) -> str:
    """A take that is not cut. Returns its report."""
    if report := _begin_writing(plan):
        return report
    take, wishes = workbench_for(plan).take, plan.order.wishes
    summary = segment_take(
        take, plan.order.out, formats=wishes.formats, replace=True, causal=wishes.causal, watch=watch,
        **wishes.engine,
    )  # fmt: skip
    _check_unchanged(plan)
    return _end_writing(plan, summary)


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


def _record(plan: Plan) -> Record:
    if record := Record.load(plan.order.home):
        return record
    raise OSError(f"{plan.order.home}: its record has gone: run the command again")


def _begin_writing(plan: Plan) -> str:
    """Returns the report if the take is done, as when its worker was lost at the very end."""
    order, record = plan.order, _record(plan)
    if not (record.results or record.is_writing):
        if order.out.exists() and not order.wishes.replace:  # someone may have used it meanwhile
            TakeOutput(workbench_for(plan).take, order.out, order.wishes.formats, replace=False)
        replace(record, is_writing=True).save(order.home)
    return record.report


def _check_unchanged(plan: Plan) -> None:
    take = workbench_for(plan).take
    if changed := differing(_record(plan).inputs, inputs_of(plan.order, take)):
        raise InputError(f"its {' and '.join(changed)} changed during the run: run the command again")


def _end_writing(plan: Plan, summary: Summary) -> str:
    out = plan.order.out
    report = (
        f"{summary.frames} frames of {len(summary.cameras)} cameras, "
        f"{summary.suspect_frames} suspect frames, {summary.empty.total()} empty masks"
    )
    results = results_in(out, (path.name for path in visible_entries(out)))
    replace(_record(plan), is_writing=False, results=results, report=report).save(plan.order.home)
    discard(plan.folder)
    return report
