"""The thread that brings the masks up to date: the operator's frame first, and then the whole take."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.engine.workers import interruptible
from mvos_stream.jobs.excerpt import Excerpt
from mvos_stream.jobs.review.checkpoints import LEAST_SPACING, Checkpoints, Run
from mvos_stream.jobs.review.footage import Footage
from mvos_stream.jobs.review.orders import Interrupted, Orders
from mvos_stream.jobs.review.timeline import END, Standing, Timeline
from mvos_stream.segmenter import Segmenter
from mvos_stream.take import Take

NEAR = 8  # frames: from no further back, the engine goes through all of them rather than skip
LEAD_IN = 2  # frames that a preview has before its own, after a skip

log = logging.getLogger(__name__)
_warmed: set[tuple[str, str]] = set()  # the methods and superpixels whose kernels this process has loaded


def in_words(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    log.error("the review has met a fault", exc_info=error)
    return f"{type(error).__name__}: {error}"


class Worker:
    def __init__(
        self, take: Take, orders: Orders, timeline: Timeline, footage: Footage, learns: bool
    ) -> None:
        """If it `learns`, the first pass is a draft, also after new ignore masks or a new box."""
        self._take, self._orders, self._timeline, self._footage = take, orders, timeline, footage
        self._learns, self._settings = learns, orders.settings
        self._checkpoints = Checkpoints(take.indices, lambda: orders.focus)
        self._has_start = False
        self._is_draft = learns  # some masks or checkpoints lack what there is to learn
        self._attended: int | None = None  # the operator's visit for which all has been done that can be

    def work(self) -> None:
        orders = self._orders
        with closing(self._checkpoints):
            while not orders.is_stopped:
                with suppress(Interrupted):
                    self._update()
                    while True:
                        orders.wait_for_rest(self._attended)
                        self._attend()

    def _update(self) -> None:
        try:
            self._accept()
            self._pass(self._checkpoints.latest(END).fork(self._settings))
            if self._is_draft:
                with closing(self._to_learn_from()) as instants, interruptible(self._orders.check):
                    (segmenter := self._settings.segmenter(self._take)).learn(instants)
                self._pass(self._start_with(segmenter), replaces=True)
                self._is_draft = False
            self._orders.report("done", 1.0)
        except Interrupted:
            raise
        except Exception as error:
            self._orders.check()
            self._orders.report("failed", self._orders.progress().share, in_words(error))

    def _accept(self) -> None:
        self._settings, change = self._orders.accept()
        self._attended = None
        self._checkpoints.forget(max(change.first_stroked, self._take.indices.start), END)
        if change.is_everywhere:
            self._checkpoints.roughen()
            self._is_draft = self._learns
            self._has_start &= self._learns  # what was learned before is better for a draft than nothing
        if not self._has_start:
            segmenter = self._settings.segmenter(self._take)
            self._warm_up(segmenter)
            self._start_with(segmenter)

    def _warm_up(self, segmenter: Segmenter) -> None:
        """Or the first stroke would wait for its kernels."""
        options = segmenter.options
        if (kind := (options.method, options.superpixels)) not in _warmed:
            segmenter.warm_up()
            _warmed.add(kind)

    def _push(self, run: Run, instant: Instant) -> list[Result]:
        """A set of photographs is one instant, which may take minutes."""
        with interruptible(lambda: self._orders.check_for(instant.index + 1)):
            return run.push(instant)

    def _start_with(self, segmenter: Segmenter) -> Run:
        self._checkpoints.keep(run := Run(segmenter, self._settings, self._take.indices.start))
        self._has_start = True
        return run

    def _pass(self, run: Run, replaces: bool = False) -> None:
        """To the end of the take. A run that `replaces` differs from the one that left the checkpoints."""
        self._step("segmenting", run.next, run)
        with self._instants_for(run) as instants:
            for instant in instants:
                before = run.next
                self._timeline.put(self._push(run, instant), Standing.CURRENT)
                self._checkpoints.forget(before, run.next, only_rough=not replaces)
                if self._checkpoints.is_due(run) or (self._orders.is_resting and self._is_before_focus(run)):
                    self._checkpoints.keep(run)
                self._step("segmenting", run.next, run)
        self._timeline.put(run.segmenter.flush(), Standing.CURRENT)

    def _to_learn_from(self) -> Generator[Instant]:
        self._step("learning", 0)
        for span in Excerpt(self._take, self._settings.hints or ()).spans:
            with closing(self._footage.onwards(span.start, self._orders.check)) as instants:
                for instant in instants:
                    if instant.index not in span:
                        break
                    yield instant
                    self._step("learning", instant.index + 1)

    @contextmanager
    def _instants_for(self, run: Run) -> Iterator[Iterator[Instant]]:
        """If a stroke further on interrupts the run, its work is kept."""
        try:
            with closing(self._footage.onwards(run.next, self._orders.check)) as instants:
                yield instants
        except Interrupted:
            change = self._orders.pending
            if change and run.is_whole and change.spares(run.next):
                self._checkpoints.keep(run)
            raise

    def _step(self, doing: str, reached: int, run: Run | None = None) -> None:
        self._orders.check()
        self._orders.report(doing, len(self._timeline.between(0, reached)) / len(self._timeline.indices))
        if self._orders.is_resting and self._orders.visit != self._attended:
            self._attend(run)

    def _is_before_focus(self, run: Run) -> bool:
        return len(self._timeline.between(run.next, self._orders.focus + 1)) == 1

    def _attend(self, passing: Run | None = None) -> None:
        """Give the operator's frame masks, and be ready for a stroke on it."""
        visit, focus = self._orders.visit, self._orders.focus
        standing = self._timeline.standing(focus)
        is_coming = passing is not None and len(self._timeline.between(passing.next, focus)) <= NEAR
        if standing != Standing.CURRENT and is_coming:
            return
        self._attended = visit
        try:
            if standing == Standing.CURRENT:
                self._prepare(focus)
            elif standing != Standing.PREVIEW:
                self._preview(focus, may_skip=standing == Standing.WANTED)
        except Interrupted:
            raise
        except Exception:  # a pass meets the same trouble, and reports it
            log.debug("frame %d could not be prepared", focus, exc_info=True)

    def _prepare(self, focus: int) -> None:
        """Leave a checkpoint just before the frame, and one a little earlier for steps back."""
        if way := self._timeline.between((start := self._checkpoints.latest(focus)).next, focus):
            run = start.fork(self._settings)
            with self._instants_for(run) as instants:
                for left in reversed(range(len(way))):
                    self._push(run, next(instants))
                    has_left = self._orders.focus != focus
                    if left in (0, LEAST_SPACING) or has_left:
                        self._checkpoints.keep(run)
                    if has_left:
                        return
                    self._orders.check()
        for index in self._timeline.around(focus, 0, self._settings.options.lookahead):
            self._footage.instant(index)  # so that a re-run needs no seek

    def _preview(self, focus: int, may_skip: bool) -> None:
        start = self._checkpoints.latest(focus, may_be_rough=True)
        if len(way := self._timeline.between(start.next, focus)) > NEAR:
            if not may_skip:  # its old masks are likely to be better
                return
            stroked = [index for index in sorted(self._settings.strokes) if index in way[:-LEAD_IN]]
            way = [*stroked[-1:], *way[-LEAD_IN:]]
        run, results = start.fork(self._settings), []
        run.is_rough = True
        for index in [*way, *self._timeline.around(focus, 0, self._settings.options.lookahead)]:
            self._orders.check()
            if index == focus and way:
                self._checkpoints.keep(run)
            results = self._push(run, self._footage.instant(index))
        results += run.segmenter.flush()
        self._timeline.put([result for result in results if result.index == focus], Standing.PREVIEW)
