"""The node as a plain object: messages and the time come in, messages and tasks go out."""

import logging
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median_low
from typing import Any

from mvos_stream.core.instant import Result
from mvos_stream.core.laps import spent_since
from mvos_stream.studio.node.desk import Send
from mvos_stream.studio.node.intake import Intake
from mvos_stream.studio.node.node_clock import NodeClock
from mvos_stream.studio.node.orders import Order, Orders
from mvos_stream.studio.node.outlet import Outlet
from mvos_stream.studio.node.roster import Roster
from mvos_stream.studio.node.setup import Setup
from mvos_stream.studio.node.timing import Timing
from mvos_stream.studio.node.vitals import Rate, Vitals
from mvos_stream.studio.node.work import Job, Outcome, Run
from mvos_stream.wire.defaults import DEADLINE_S
from mvos_stream.wire.messages import STATUS_PERIOD_S, pack
from mvos_stream.wire.results import Parcel, TakeEnd

RECENT_INSTANTS = 100  # the status times the stages over so many

log = logging.getLogger(__name__)


class Node:
    def __init__(
        self,
        roster: Roster,
        to_publisher: Send,
        to_subscriber: Send,
        deadline_s: float = DEADLINE_S,
        setup: Setup | None = None,
    ) -> None:
        self.on_result: list[Callable[[Result], None]] = []
        self.on_status: list[Callable[[dict[str, Any]], None]] = []
        self.denied = 0  # connections whose key is not admitted
        self._setup, self._clock, self._vitals = setup, NodeClock(), Vitals(roster)
        self._orders = Orders(roster, setup)
        self.intake = Intake(roster, to_publisher, self.status, self._clock, self._vitals, deadline_s)
        self.outlet = Outlet(roster, to_subscriber, self.status, self._clock, self._orders)
        self._segmented = 0
        self._busy_since: float | None = None  # when the engine got the task that it has
        self._engine_run: Run | None = None  # the one that the engine had last
        self._now, self._announced_at = 0.0, -math.inf
        self._rate = Rate()
        self._latencies_ns: deque[int] = deque(maxlen=RECENT_INSTANTS)
        self._recent: deque[dict[str, float]] = deque(maxlen=RECENT_INSTANTS)
        self._waited_s = 0.0  # by the instant that the engine has now
        self._outlet_s: dict[str, float] = {}  # what earlier instants were charged with

    def status(self) -> dict[str, Any]:
        intake, outlet, setup = self.intake, self.outlet, self._setup
        busy_s = 0.0 if self._busy_since is None else max(self._now - self._busy_since, 0.0)
        rate = self._rate.per_second(self._now)
        return {
            "run": intake.run and intake.run.id,
            "rig": intake.roster.rig is not None,
            "rate": rate,
            "latency_ms": round(median_low(self._latencies_ns) / 1e6, 1)
            if rate and self._latencies_ns
            else None,
            "segmented": self._segmented,
            "pending": len(intake.jobs) + (self._busy_since is not None),
            "busy_ms": round(1000 * busy_s),
            "dropped": intake.dropped,
            "unmatched": self._vitals.unmatched.total(),
            "refused": intake.refused + outlet.refused,
            "broken": intake.broken + outlet.broken,
            "denied": self.denied,
            "publishers": len(intake.peers),
            "subscribers": len(outlet.readers),
            "plates": list(setup.plates) if setup else [],
            "volume": setup and setup.volume,
            "bounds": setup and setup.bounds,
            "ignored": list(setup.ignored) if setup else [],
            "revision": setup.revision if setup else 0,
            "saves": bool(setup and setup.folder),
            "stages": Timing(self._recent).stages(),
            "cameras": self._vitals.report(self._now, intake.held, self._clock.stepped_ns()),
        }

    def begin_turn(self, now: float) -> None:
        """Call before the messages that came by `now` are received."""
        self._now = now

    def tick(self, now: float) -> None:
        """Do what the passing of time calls for."""
        self._now = now
        self.intake.tick(now)
        self._orders.tick(now)
        if self.outlet.is_settled:
            self.intake.release_finished()
        if now - self._announced_at >= STATUS_PERIOD_S:
            self._announced_at, run = now, self.intake.run
            self._vitals.tick(now, self.intake.held, is_live=run is not None and not run.lossless)
            status = self.status()
            for listener in (self.intake.announce, self.outlet.announce, *self.on_status):
                listener(status)
            self.outlet.deliver()

    def next_task(self, now: float) -> Job | Order | None:
        """What the engine, now idle, is to do."""
        if self._orders.due:
            self._busy_since = now
            return self._orders.due.popleft()
        if not self.intake.jobs:
            return None
        job = self.intake.jobs[0]
        if job.run.lossless and job.moment and not self.outlet.has_room:
            return None
        self._busy_since, self._engine_run = now, job.run
        if job.moment is None:
            return self.intake.take_job()
        self._waited_s = now - job.moment.arrived_at
        return replace(self.intake.take_job(), stroke=self._orders.see(job.run.id, job.moment))

    def finish(self, task: Job | Order, outcome: Outcome, now: float) -> None:
        self._busy_since = None
        for camera, error in outcome.refusals.items():
            holder = self.intake.holder_of(camera)
            self.intake.refuse(holder.route if holder else None, error, now, frame=True)
        if self._engine_run:
            self._publish(outcome.parcels, self._engine_run, now)
        if isinstance(task, Order):
            self._answer(task, outcome)
        elif task.moment is None:
            self._close(task.run)
        else:
            if task.stroke:
                task.stroke.answer(task.run.id, task.moment, outcome.refusals.get(task.stroke.camera))
            if outcome.seconds:
                self._time(task.run, outcome)

    def _publish(self, parcels: Sequence[Parcel], run: Run, now: float) -> None:
        run.segmented += len(parcels)
        self._segmented += len(parcels)
        if run.lossless:
            self._latencies_ns.clear()
        else:
            self._latencies_ns.extend(self._clock.now_ns() - parcel.result.time_ns for parcel in parcels)
            parcels = [replace(parcel, result=self._clock.in_unix_time(parcel.result)) for parcel in parcels]
        self.outlet.publish(parcels, run.lossless)
        for parcel in parcels:
            self._orders.queries.newest = parcel
            self._rate.add(now)
            self._vitals.add_result(parcel.result, now)
            for listener in self.on_result:
                listener(parcel.result)

    def _answer(self, order: Order, outcome: Outcome) -> None:
        if outcome.failure:
            order.reply(pack("error", code="refused", text=str(outcome.failure)))
        else:
            log.info("%s", order.deed)
            order.reply(order.answer)

    def _time(self, run: Run, outcome: Outcome) -> None:
        """Masks that had to wait for credit are charged to the instant after them."""
        before, self._outlet_s = self._outlet_s, dict(self.outlet.laps.seconds)
        self._recent.append({"wait": self._waited_s} | outcome.seconds | spent_since(before, self._outlet_s))
        run.timing.add(self._recent[-1])

    def _close(self, run: Run) -> None:
        run.finished = True
        log.info(
            "the run ended after %d instants (in all runs: %d instants dropped, %d frames unmatched)",
            *(run.segmented, self.intake.dropped, self._vitals.unmatched.total()),
        )
        if run.timing.stages():
            log.info("its ms per instant, mean/worst: %s", run.timing)
        if run.lossless and run.segmented:
            whole = run.take_ended and run.segmented == run.received
            self.outlet.end_take(TakeEnd(run.id, run.received, lossless=True, complete=whole))
        elif run.take_ended and not run.lossless:
            self.outlet.end_take(TakeEnd(run.id, run.segmented, lossless=False, complete=True))
