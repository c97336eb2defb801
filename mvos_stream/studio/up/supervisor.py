"""Starts, watches, restarts and stops the programs of a host."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from mvos_stream.core.errors import InputError
from mvos_stream.studio.stopping import GRACE_S, interruptible
from mvos_stream.studio.up.plan import Plan
from mvos_stream.studio.up.supervised import Supervised
from mvos_stream.studio.up.watchdog import HANG_S, STUCK_S, Watchdog

_SOURCES = ("capture", "replay")
_STOP_ORDER = (_SOURCES, ("record", "console"), ("node",))
_HEAD_START_S = 5.0  # the longest that sources wait for the recorder to join
_TURN_S = 0.05


class Supervisor:
    def __init__(self, plan: Plan, echo: Callable[[str], None]) -> None:
        self._plan, self._echo, self._echoing = plan, echo, threading.Lock()
        self._all = [Supervised(program, plan.folder, self._say) for program in plan.programs]
        self._node = next(iter(self._those_of(["node"])), None)
        self._watchdog: Watchdog | None = None  # of the node's present process, once that is ready
        self._announced = False  # that process's readiness
        self._first_ready_at: float | None = None
        self._sources_may_start = self._node is None
        self._interrupts = 0

    def run(self) -> None:
        """Until Ctrl-C or SIGTERM, or until every program is done."""
        # Counted, not raised: an exception between starting a process and noting it would lose it.
        with interruptible(self._interrupt):
            try:
                while not self._interrupts and not all(each.done for each in self._all):
                    self._turn(time.monotonic())
                    time.sleep(_TURN_S)
            finally:
                self._forget_node()
                for commands in _STOP_ORDER:
                    self._stop(self._those_of(commands))

    def _turn(self, now: float) -> None:
        for each in self._all:
            if (status := each.reap()) is not None:
                self._after_exit(each, status, now)
            if self._may_start(each):
                each.start_if_due(now)
        if self._node and self._node.process and self._node.ready_line:
            self._watch(self._node, now)

    def _may_start(self, each: Supervised) -> bool:
        """Clients wait for the node's first start: until then, its address could be another node's."""
        if each.program.command in _SOURCES:
            return self._sources_may_start
        return self._node in (None, each) or self._first_ready_at is not None

    def _after_exit(self, each: Supervised, status: int, now: float) -> None:
        if each is self._node:
            self._forget_node()
            if status == 2 and self._first_ready_at is None:
                raise InputError(f"the node cannot start: {each.last_words}")
        if status == 0 and each.program.ends:
            each.done = True
            each.report("finished")
        else:
            each.restart_later(f"ended by signal {-status}" if status < 0 else f"exited with {status}", now)

    def _watch(self, node: Supervised, now: float) -> None:
        assert self._plan.masks_address and node.ready_line
        watchdog = self._watchdog = self._watchdog or Watchdog(self._plan.masks_address, self._plan.keys)
        if self._first_ready_at is None and (watchdog.refusal or (watchdog.hangs and self._plan.keys)):
            cause = watchdog.refusal or f"does it admit the keys in {self._plan.keys}?"
            raise InputError(f"the node does not answer this host's clients: {cause}")
        if watchdog.hangs:
            node.report(f"has not answered for {HANG_S} s; killing it")
            node.kill()
        elif watchdog.is_stuck:
            node.report(f"has been at one instant for {STUCK_S} s; killing it")
            node.kill()
        elif watchdog.status is not None:
            if not self._announced:
                self._announced = True
                self._say(node.ready_line)
            if self._first_ready_at is None:
                self._first_ready_at = now
            # A short take could be over before the recorder has joined.
            self._sources_may_start |= (
                not self._those_of(["record"])
                or watchdog.status["subscribers"] > 0
                or now - self._first_ready_at > _HEAD_START_S
            )

    def _forget_node(self) -> None:
        if self._watchdog:
            self._watchdog.close()
        self._watchdog, self._announced = None, False

    def _stop(self, group: Sequence[Supervised]) -> None:
        """Gently, and by force once the grace is over or Ctrl-C has come twice."""
        for each in group:
            each.ask_to_stop()
        deadline = time.monotonic() + GRACE_S
        for each in group:
            if not each.process:
                continue
            while each.process.poll() is None and self._interrupts < 2 and time.monotonic() < deadline:
                time.sleep(_TURN_S)
            ending = "stopped by force" if each.process.poll() is None else "stopped"
            each.kill()
            each.reap()
            each.report(ending)

    def _those_of(self, commands: Sequence[str]) -> list[Supervised]:
        return [each for each in self._all if each.program.command in commands]

    def _interrupt(self, *_: object) -> None:
        self._interrupts += 1

    def _say(self, line: str) -> None:
        # A studio goes on when its log's disk is full or its reader has gone.
        with self._echoing, suppress(OSError, UnicodeEncodeError):
            self._echo(line)
