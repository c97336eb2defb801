"""One take's way from its folder to its masks, as rounds of tasks that can run side by side."""

from collections.abc import Generator, Iterable, Mapping
from functools import partial
from typing import Any

from mvos_stream.jobs.batch.chunks import segment_chunk
from mvos_stream.jobs.batch.order import Order
from mvos_stream.jobs.batch.plan import ENGINE, Plan, Stored
from mvos_stream.jobs.batch.planning import plan_take
from mvos_stream.jobs.batch.record import Record
from mvos_stream.jobs.batch.seams import is_smooth, to_mend
from mvos_stream.jobs.batch.writing import segment_whole, write_camera, write_take

type Round = list[tuple[partial[Any], int]]  # each task, and the frames that it gets done
type Rounds[Result] = Generator[Round, list[Any], Result]  # it is sent what the tasks have returned


class Course:
    def __init__(self, order: Order) -> None:
        self.order = order
        self.frames = self.frames_kept = 0  # known once it is planned; and those from an earlier run
        self._plan: Plan
        self._stored: dict[int, Stored] = {}
        self._mended: set[int] = set()

    def rounds(self) -> Rounds[str]:
        """Returns the take's report."""
        (planned,) = yield [(partial(plan_take, self.order), 0)]
        if isinstance(planned, Record):
            return f"{planned.report}; done by an earlier run"
        self._plan, self._stored = plan, stored = planned
        self.frames, self.frames_kept = len(plan.frames), sum(len(plan.span(chunk)) for chunk in stored)
        if plan.is_whole:
            (report,) = yield [(partial(segment_whole, plan), self.frames)]
            return str(report)
        kept = len(stored)
        if 0 not in stored:
            yield from self._make({0: None})
        free = (chunk for chunk in range(1, plan.chunks) if not plan.is_chained(chunk))
        yield from self._make({chunk: 0 for chunk in free if chunk not in stored})
        yield from self._mend()
        turns = [stored[chunk].turn for chunk in range(plan.chunks)]
        yield [(partial(write_camera, plan, turns, camera), 0) for camera in plan.cameras]
        (report,) = yield [(partial(write_take, plan, turns), 0)]
        counts = {"from an earlier run": kept, "redone for a smooth seam": len(self._mended)}
        notes = "".join(f", {count} {what}" for what, count in counts.items() if count)
        return f"{report}; {plan.chunks} chunks{notes}"

    def _mend(self) -> Rounds[None]:
        """Until every chunk is there and every seam is smooth."""
        plan, stored = self._plan, self._stored
        rough = {chunk for chunk in range(plan.chunks) if chunk not in stored}
        rough |= yield from self._rough_among(range(plan.chunks))
        while rough:
            first, sources = min(rough), dict(map(self._way_to, to_mend(plan, rough, stored)))
            self._mended |= rough & stored.keys() & sources.keys()
            yield from self._make(sources, keeps=True)
            seams = {chunk + side for chunk in sources for side in (0, 1)} & stored.keys()
            rough = rough - seams | (yield from self._rough_among(seams))
            if first > 1 and first in sources:  # all before it is final, and an engine is large
                (plan.chunk_folder(first - 1, stored[first - 1].turn) / ENGINE).unlink(missing_ok=True)
                stored[first - 1] = stored[first - 1]._replace(has_engine=False)

    def _way_to(self, chunk: int) -> tuple[int, int]:
        """A chunk to make, and its source. If the one before has not kept its engine, that is made again."""
        while not self._stored[chunk - 1].has_engine:
            chunk -= 1
            if not self._plan.is_chained(chunk):
                return chunk, 0
        return chunk, chunk - 1

    def _make(self, sources: Mapping[int, int | None], keeps: bool = False) -> Rounds[None]:
        plan, stored, tasks = self._plan, self._stored, []
        for chunk, source in sources.items():
            turn, frames = (stored[chunk].turn + 1, 0) if chunk in stored else (0, len(plan.span(chunk)))
            start = None if source is None else (source, stored[source].turn)
            is_needed = (keeps or chunk == 0 or plan.is_chained(chunk + 1)) and chunk + 1 < plan.chunks
            tasks.append((partial(segment_chunk, plan, chunk, turn, start, is_needed), frames))
        stored.update(zip(sources, (yield tasks), strict=True))

    def _rough_among(self, chunks: Iterable[int]) -> Rounds[set[int]]:
        stored = self._stored
        seams = [chunk for chunk in chunks if chunk in stored and chunk - 1 in stored]
        verdicts = yield [
            (partial(is_smooth, self._plan, chunk, stored[chunk - 1].turn, stored[chunk].turn), 0)
            for chunk in seams
        ]
        return {chunk for chunk, verdict in zip(seams, verdicts, strict=True) if not verdict}
