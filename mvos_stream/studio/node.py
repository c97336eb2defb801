"""The node as a plain object: messages and the time come in, messages and jobs go out."""

import logging
import math
from collections import deque
from typing import Any

from mvos_stream.core.laps import spent_since
from mvos_stream.core.rig import Rig
from mvos_stream.studio.desk import Send
from mvos_stream.studio.health import Health
from mvos_stream.studio.intake import Intake
from mvos_stream.studio.outlet import Outlet
from mvos_stream.studio.timing import Timing
from mvos_stream.studio.work import Job, Outcome, Run
from mvos_stream.wire.defaults import DEADLINE_S
from mvos_stream.wire.messages import STATUS_PERIOD_S
from mvos_stream.wire.results import TakeEnd

RECENT_INSTANTS = 100  # the status times the stages over so many

log = logging.getLogger(__name__)


class Node:
    def __init__(
        self, rig: Rig, to_publisher: Send, to_subscriber: Send, deadline_s: float = DEADLINE_S
    ) -> None:
        self.intake = Intake(rig, to_publisher, self.status, deadline_s)
        self.outlet = Outlet(rig, to_subscriber, self.status)
        self._health = Health()
        self._segmented = 0
        self._engine_is_busy = False
        self._announced_at = -math.inf
        self._recent: deque[dict[str, float]] = deque(maxlen=RECENT_INSTANTS)
        self._waited_s = 0.0  # by the instant that the engine has now
        self._outlet_s: dict[str, float] = {}  # what earlier instants were charged with

    def status(self) -> dict[str, Any]:
        intake = self.intake
        return {
            "run": intake.run and intake.run.id,
            "segmented": self._segmented,
            "pending": len(intake.jobs) + self._engine_is_busy,
            "dropped": intake.dropped,
            "unmatched": intake.unmatched,
            "refused": intake.refused + self.outlet.refused,
            "publishers": len(intake.peers),
            "subscribers": len(self.outlet.peers),
            "stages": Timing(self._recent).stages(),
            "cameras": {
                name: {"frames": intake.frames[name], "faults": list(self._health.faults.get(name, ()))}
                for name in intake.rig.names
            },
        }

    def tick(self, now: float) -> None:
        """Do what the passing of time calls for."""
        self.intake.tick(now)
        self._health.tick(now)
        if self.outlet.is_settled:
            self.intake.release_finished()
        if now - self._announced_at >= STATUS_PERIOD_S:
            self._announced_at = now
            self.intake.announce()
            self.outlet.announce()
            self.outlet.deliver()

    def next_job(self, now: float) -> Job | None:
        """What the engine, now idle, is to do."""
        if not self.intake.jobs:
            return None
        job = self.intake.jobs[0]
        if job.run.lossless and job.moment and not self.outlet.has_room:
            return None
        self._engine_is_busy = True
        self._waited_s = now - job.moment.arrived_at if job.moment else 0.0
        return self.intake.take_job()

    def finish(self, job: Job, outcome: Outcome, now: float) -> None:
        self._engine_is_busy = False
        for camera, error in outcome.refusals.items():
            holder = self.intake.holder_of(camera)
            self.intake.refuse(holder.route if holder else None, error, now)
        job.run.segmented += len(outcome.results)
        self._segmented += len(outcome.results)
        for result in outcome.results:
            self._health.add(result, now)
        self.outlet.publish(outcome.results, job.run.lossless)
        if job.moment is None:
            self._close(job.run)
        elif outcome.seconds:
            self._time(job.run, outcome)

    def _time(self, run: Run, outcome: Outcome) -> None:
        """Masks that had to wait for credit are charged to the instant after them."""
        before, self._outlet_s = self._outlet_s, dict(self.outlet.laps.seconds)
        self._recent.append({"wait": self._waited_s} | outcome.seconds | spent_since(before, self._outlet_s))
        run.timing.add(self._recent[-1])

    def _close(self, run: Run) -> None:
        run.finished = True
        counts = self.status()
        log.info(
            "the run ended after %d instants (in all runs: %d instants dropped, %d frames unmatched)",
            *(run.segmented, counts["dropped"], counts["unmatched"]),
        )
        if run.segmented:
            log.info("its ms per instant, mean/worst: %s", run.timing)
        if run.lossless and run.segmented:
            whole = run.take_ended and run.segmented == run.received
            self.outlet.end_take(TakeEnd(run.id, run.received, lossless=True, complete=whole))
        elif run.take_ended and not run.lossless:
            self.outlet.end_take(TakeEnd(run.id, run.segmented, lossless=False, complete=True))
