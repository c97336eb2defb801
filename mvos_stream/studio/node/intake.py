"""The node's publishers: who holds which camera, where runs begin and end, and what the engine does next."""

import logging
import math
import time
from collections import deque
from dataclasses import dataclass

from mvos_stream.core.errors import InputError
from mvos_stream.studio.node.desk import Desk, Peer, Send, Status
from mvos_stream.studio.node.node_clock import NodeClock
from mvos_stream.studio.node.roster import Roster
from mvos_stream.studio.node.vitals import Vitals
from mvos_stream.studio.node.work import Job, Run
from mvos_stream.wire.frames import Moment, View, read_frame
from mvos_stream.wire.matching import Matcher
from mvos_stream.wire.messages import MAX_RATE, Malformed, Message, pack

LEASE_S = 2.0  # a publisher that is silent for this long loses its cameras to one that asks
RETURN_S = 5.0  # how long one that was cut off has for a new connection, once its old one has ended
WINDOW = 4

log = logging.getLogger(__name__)


@dataclass(eq=False, kw_only=True)
class Publisher(Peer):
    cameras: tuple[str, ...]
    run: Run | None = None  # of a lossless publisher, which has it to itself
    last_index: int = -1
    gone_at: float = math.inf


class Intake(Desk[Publisher]):
    role = "publisher"

    def __init__(
        self, roster: Roster, send: Send, status: Status, clock: NodeClock, vitals: Vitals, deadline_s: float
    ) -> None:
        super().__init__(roster, send, status, clock)
        self.jobs: deque[Job] = deque()
        self.run: Run | None = None
        self.dropped = 0  # whole instants that the engine had no time for
        self._vitals, self._deadline_s = vitals, deadline_s
        self._matcher = self._new_matcher()
        self._last_run_id = 0
        self._ticked_at = -math.inf

    @property
    def held(self) -> list[str]:
        """The cameras that have a publisher."""
        return [name for peer in self.peers.values() for name in peer.cameras]

    def holder_of(self, camera: str) -> Publisher | None:
        return next((peer for peer in self.peers.values() if camera in peer.cameras), None)

    def tick(self, now: float) -> None:
        """Call once all that came before `now` has been received."""
        self._ticked_at = now
        if self.run:
            self._match(now)

    def take_job(self) -> Job:
        job = self.jobs.popleft()
        for peer in self.peers.values():
            if peer.run is job.run and job.moment:
                self._credit(peer, job.seq)
        return job

    def release_finished(self) -> None:
        """Let a lossless publisher go once its run is out."""
        for peer in [peer for peer in self.peers.values() if peer.run and peer.run.finished]:
            self._release(peer)

    def _admit(self, route: bytes, hello: Message, earlier: Publisher | None, now: float) -> Publisher:
        cameras, lossless, seq = self.roster.named_in(hello), hello.flag("lossless"), hello.integer("seq")

        def rivals() -> list[Publisher]:
            peers = [peer for peer in self.peers.values() if peer is not earlier]
            return [peer for peer in peers if lossless or peer.lossless or set(cameras) & set(peer.cameras)]

        if rivals():
            self.announce(self._status())  # one that was killed frees its cameras at once
        for rival in rivals():
            if now - rival.heard_at < LEASE_S:
                if shared := set(cameras) & set(rival.cameras):
                    raise InputError(f"camera {min(shared)} is already sent by another publisher")
                raise InputError("a lossless run needs the node to itself, and another publisher is sending")
        self.roster.enrol(cameras)
        if earlier and (lossless or earlier.lossless):
            self._part_with(earlier)
        for rival in rivals():
            self.refuse(rival.route, InputError(f"camera {rival.cameras[0]} went to another publisher"), now)
            self._part_with(rival)
        return Publisher(route=route, cameras=cameras, lossless=lossless, window=WINDOW, credited=seq)

    def _handle(self, peer: Publisher, message: Message, now: float) -> bool:
        if message.kind == "frame":
            self._take_frame(peer, message, now)
        elif message.kind == "end":
            self._take_end(peer, message)
        return message.kind in ("frame", "end")

    def _take_frame(self, peer: Publisher, message: Message, now: float) -> None:
        seq = message.integer("seq")
        if not peer.lossless:
            self._credit(peer, seq)
        views = read_frame(message)
        for view in views:
            view.check(self.roster.rig)
            if view.camera not in peer.cameras:
                raise InputError(f"camera {view.camera} was not named in this publisher's hello")
        if peer.lossless:
            self._queue_lossless(peer, views, seq, now)
        elif peer.allowance.spend(now):
            views = [self._clock.steadied(view) for view in views]
            for view in views:
                self._vitals.add_frame(view, now, self._clock.now_ns())
            self._add_live(views, now)
        else:  # its sender is not told: that would end a program whose other frames are fine
            self.refuse(
                None, InputError(f"camera {views[0].camera} sends over {MAX_RATE} frames a second"), now
            )

    def _add_live(self, views: list[View], now: float) -> None:
        self.run = self.run or self._start_run(lossless=False)
        for view in views:
            self._matcher.add(view, now)
        if first_views := self._matcher.restart(now):
            self._end_run()
            self._add_live(first_views, now)
        # No deadline passes here: after a stall, the views that seem late may be the next to be read.
        self._match(self._ticked_at)

    def _match(self, now: float) -> None:
        """Queue the live instants that are due. The newest replaces any that still waits for the engine."""
        for moment in self._matcher.due(now):
            assert self.run is not None
            self._vitals.add_moment(moment)
            if self.roster.rig:  # without one there is no engine to wait for
                kept = deque(job for job in self.jobs if job.moment is None or job.run.lossless)
                self.dropped += len(self.jobs) - len(kept)
                self.jobs = kept
            self.jobs.append(Job(self.run, moment))

    def _queue_lossless(self, peer: Publisher, views: list[View], seq: int, now: float) -> None:
        index = views[0].index
        if index is None or index <= peer.last_index:
            raise InputError("in a lossless run every frame needs an index, and indices must rise")
        if (peer.run and peer.run.take_ended) or sum(job.run is peer.run for job in self.jobs) >= peer.window:
            raise Malformed("a frame was sent without credit")
        self.run = peer.run = peer.run or self._start_run(lossless=True)
        peer.last_index = index
        peer.run.received += 1
        for view in views:
            self._vitals.add_frame(view, now, None)
        moment = Moment(index, views[0].time_ns, views, now)
        self._vitals.add_moment(moment)
        self.jobs.append(Job(peer.run, moment, seq))

    def _take_end(self, peer: Publisher, message: Message) -> None:
        take, count = message.flag("take"), message.integer("count")
        if take and peer.run:
            if count != peer.run.received:
                raise InputError(f"{count} instants were sent, and the node accepted {peer.run.received}")
            peer.run.take_ended = True
            self._end_run()  # the publisher is released when subscribers have it all
            return
        if take and self.run:
            self.run.take_ended = True
        self._release(peer)

    def _credit(self, peer: Publisher, seq: int) -> None:
        peer.credited = seq
        self._send(peer.route, pack("credit", seq=seq))

    def _release(self, peer: Publisher) -> None:
        self._send(peer.route, pack("end"))
        self._part_with(peer)

    def _may_return(self, peer: Publisher) -> bool:
        """As a network heals, old connections may all end before a new one is made, and so would the run."""
        peer.gone_at = min(peer.gone_at, self._ticked_at)
        was_cut_off = peer.gone_at - peer.heard_at > LEASE_S  # one that is killed has only just spoken
        is_known = peer.client is not None and not peer.lossless
        return was_cut_off and is_known and self._ticked_at < peer.gone_at + RETURN_S

    def _part_with(self, peer: Publisher) -> None:
        super()._part_with(peer)
        if peer.run:  # what is left of a lossless run must not wait for the next recorder
            self.jobs = deque(job for job in self.jobs if job.run is not peer.run or job.moment is None)
        if not self.peers:
            self._end_run()
        for camera in peer.cameras if self.run else ():
            if not self.holder_of(camera):
                self._matcher.leave(camera)

    def _start_run(self, lossless: bool) -> Run:
        # From the wall clock, so that a restarted node does not repeat a number.
        self._last_run_id = max(self._last_run_id + 1, time.time_ns() // 1_000_000)
        self._matcher = self._new_matcher()
        log.info("a %s run began", "lossless" if lossless else "live")
        return Run(self._last_run_id, lossless)

    def _end_run(self) -> None:
        if self.run:
            self._match(math.inf)
            self.jobs.append(Job(self.run, None))
            self.run = None

    def _new_matcher(self) -> Matcher:
        rig, cameras = self.roster.rig, self.roster.names if self.roster.is_fixed else self.held
        return Matcher(cameras, rig.fps if rig else None, self._deadline_s, self._vitals.unmatched)
