"""What a run wants to see of the frames while they are at hand, besides what it exports."""

from mvos_stream.core.arrays import Image
from mvos_stream.core.instant import Result
from mvos_stream.jobs.step_watch import Glance, StepWatch
from mvos_stream.jobs.summary import ContactSheet
from mvos_stream.take import Take

type Seen = tuple[Glance | None, Image | None]


class Onlooker:
    def __init__(self, take: Take) -> None:
        self._take, self.steps = take, StepWatch(take)
        self.sheet = ContactSheet(len(take), len(take.rig.cameras))

    def add(self, result: Result) -> None:
        self.steps.add(result)
        self.sheet.add(result)

    def see(self, result: Result) -> Seen:
        """In place of `add`, for a part of a take: what another onlooker needs of this instant."""
        place = len(self._take.within(range(result.index + 1))) - 1  # in a recording with gaps, a guess
        return self.steps.glance(result), self.sheet.block(result) if self.sheet.shows(place) else None

    def add_seen(self, result: Result, seen: Seen) -> None:
        self.steps.add_glance(seen[0])
        self.sheet.add(result, seen[1])
