"""What is wrong with each view, for the node's status and its log. The time comes in as an argument."""

import logging
from dataclasses import dataclass

from mvos_stream.core.faults import WORDING, Fault
from mvos_stream.core.instant import Result

FIRST_QUIET_S = 1.0  # a fault is called over once it has stayed away this long
LONGEST_QUIET_S = 120.0  # the wait doubles up to this while it keeps coming back

log = logging.getLogger(__name__)


@dataclass
class _Spell:
    seen_at: float
    quiet_s: float
    over: bool = False


class Health:
    def __init__(self) -> None:
        self.faults: dict[str, tuple[Fault, ...]] = {}  # by camera, of its newest mask
        self._spells: dict[tuple[str, Fault], _Spell] = {}

    def add(self, result: Result, now: float) -> None:
        for camera in result.masks:
            self.faults[camera] = result.faults.get(camera, ())
            for fault in self.faults[camera]:
                spell = self._spells.get((camera, fault))
                if spell and not spell.over:
                    spell.seen_at = now
                    continue
                quiet_s = FIRST_QUIET_S
                if spell and now - spell.seen_at < spell.quiet_s + LONGEST_QUIET_S:
                    quiet_s = min(2 * spell.quiet_s, LONGEST_QUIET_S)
                self._spells[camera, fault] = _Spell(now, quiet_s)
                words = WORDING[fault]
                log.warning(
                    "camera %s, from frame %d: %s (%s): %s",
                    *(camera, result.index, words.trouble, fault, words.remedy),
                )

    def tick(self, now: float) -> None:
        for (camera, fault), spell in self._spells.items():
            if not spell.over and fault not in self.faults[camera] and now - spell.seen_at >= spell.quiet_s:
                spell.over = True
                log.info("camera %s: %s (no longer %s)", camera, WORDING[fault].relief, fault)
