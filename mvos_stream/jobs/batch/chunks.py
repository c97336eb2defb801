"""The tasks that segment a take's chunks.

A chunk holds the results that come out while its frames go in, so a lookahead shifts them all alike.
"""

from collections import deque
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mvos_stream.core.instant import NO_SAMPLES, Instant, Result
from mvos_stream.core.packed import Packed
from mvos_stream.jobs.batch.plan import ENGINE, HEAD, RESULTS, SEEN, TAIL, Plan, Stored
from mvos_stream.jobs.batch.seams import COMPARED, Masks
from mvos_stream.jobs.batch.shelf import Shelf, discard, made_whole
from mvos_stream.jobs.batch.task import SEGMENTING, watch
from mvos_stream.jobs.batch.workbench import workbench_for
from mvos_stream.jobs.onlooker import Onlooker
from mvos_stream.jobs.review.checkpoints import copied
from mvos_stream.jobs.segment import learn_ahead
from mvos_stream.segmenter import Segmenter
from mvos_stream.take import Take


def segment_chunk(plan: Plan, chunk: int, turn: int, source: tuple[int, int] | None, keeps: bool) -> Stored:
    """It goes on from the end of `source`, a chunk and its turn. If that is not the chunk before, it skips to
    a lead-in. If it `keeps` its engine, another can go on from it.
    """
    folder = plan.chunk_folder(chunk, turn)
    if not folder.exists():  # or a worker was lost just as it had finished
        with made_whole(folder) as partial:
            _segment(plan, chunk, source, keeps, partial)
    with suppress(FileNotFoundError):
        discard(plan.chunk_folder(chunk, turn - 1))
    return Stored(turn, (folder / ENGINE).exists())


def _segment(plan: Plan, chunk: int, source: tuple[int, int] | None, keeps: bool, folder: Path) -> None:
    bench, span = workbench_for(plan), plan.span(chunk)
    take, shelf, engines = bench.take, bench.shelf, Shelf(bench.segmenter.constants)
    latest: deque[Masks] = deque(maxlen=COMPARED)
    segmenter: Segmenter
    if source is None:
        (segmenter, _), start = copied(bench.segmenter), span.start
        if not plan.order.wishes.causal:
            learn_ahead(segmenter, take, watch)
    else:
        segmenter = engines.read(plan.chunk_folder(*source) / ENGINE)
        latest += shelf.read(plan.chunk_folder(*source) / TAIL)
        start = max(span.start - plan.lead_in_frames, plan.span(source[0]).stop)
    head, onlooker = list(latest), Onlooker(take)
    with ExitStack() as stack:
        if source is not None:  # a copy shares the workbench's threads
            stack.enter_context(segmenter)
        add_result, add_seen = (stack.enter_context(shelf.writing(folder / n)) for n in (RESULTS, SEEN))
        add_view = {n: stack.enter_context(shelf.writing(folder / plan.camera_file(n))) for n in plan.cameras}

        def note(result: Result, is_lead_in: bool) -> None:
            nonlocal head
            masks, seen = {name: Packed(mask) for name, mask in result.masks.items()}, onlooker.see(result)
            latest.append(Masks(result.index, masks))
            if is_lead_in:
                head = list(latest)
                return
            names: dict[str, Any] = dict.fromkeys(masks)
            add_result(replace(result, masks=names, frames={}, samples=NO_SAMPLES))
            add_seen(seen)
            origins = take.origins(result.index)
            for name, mask in masks.items():
                add_view[name]((mask, origins[name]))

        for instant in stack.enter_context(closing(_instants(take, range(start, span.stop)))):
            for result in segmenter.push(instant):
                note(result, instant.index not in span)
        for result in segmenter.flush() if chunk == plan.chunks - 1 else ():
            note(result, is_lead_in=False)
        if keeps:
            engines.write(folder / ENGINE, segmenter)
    shelf.write(folder / HEAD, head)
    shelf.write(folder / TAIL, list(latest))


def _instants(take: Take, frames: range) -> Generator[Instant]:
    return watch(take.within(frames), SEGMENTING)
