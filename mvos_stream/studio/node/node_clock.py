"""The node's time. Frames are matched on a clock that never steps, and results go out in Unix time."""

import secrets
from dataclasses import replace

from mvos_stream.core.instant import Result
from mvos_stream.wire.clock import SteadyClock
from mvos_stream.wire.frames import View
from mvos_stream.wire.messages import MAX_COUNT, MAX_TIME_NS, Malformed, Message, Packet, pack


class NodeClock(SteadyClock):
    def __init__(self) -> None:
        super().__init__()
        self.id = secrets.randbelow(MAX_COUNT)  # a restarted node has another clock

    def answer(self, probe: Message) -> Packet:
        return pack("clock", clock=self.id, sent_ns=probe.time_ns("sent_ns"), node_ns=self.now_ns())

    def steadied(self, view: View) -> View:
        """A view that brings no offset is taken to be in this host's Unix time."""
        moved = view.shifted(view.offset.ns if view.offset else -self.stepped_ns())
        if max(moved.time_ns, moved.capture_ns) > MAX_TIME_NS:
            raise Malformed("time_ns and its offset add up to more than a time can be")
        return moved

    def in_unix_time(self, result: Result) -> Result:
        step_ns = self.stepped_ns()

        def unix(time_ns: int) -> int:
            return min(max(time_ns + step_ns, 0), MAX_TIME_NS)

        stamps = {name: unix(time_ns) for name, time_ns in result.capture_ns.items()}
        return replace(result, time_ns=unix(result.time_ns), capture_ns=stamps)
