"""Strokes whose painter is told which frame took them, so that each can be saved and withdrawn."""

from collections import deque
from dataclasses import dataclass

from mvos_stream.core.arrays import Image
from mvos_stream.core.errors import InputError
from mvos_stream.studio.node.desk import Reply
from mvos_stream.wire.frames import Moment
from mvos_stream.wire.messages import pack

PATIENCE_S = 3.0


@dataclass(frozen=True, eq=False)
class Stroke:
    id: int
    reply: Reply
    camera: str
    image: Image
    came_at: float

    def answer(self, run: int, moment: Moment, refusal: InputError | None) -> None:
        view = next(view for view in moment.views if view.camera == self.camera)
        if refusal:
            self.refuse(str(refusal))
        else:
            self.reply(pack("done", id=self.id, run=run, index=moment.index, take_index=view.take_index))

    def refuse(self, cause: str) -> None:
        self.reply(pack("error", code="refused", text=f"the stroke was not applied: {cause}"))


class Brushing:
    def __init__(self) -> None:
        self.waiting: deque[Stroke] = deque()

    def next_for(self, moment: Moment) -> Stroke | None:
        """One at most, since a stroke is withdrawn by its frame's number."""
        cameras = {view.camera for view in moment.views}
        if stroke := next((each for each in self.waiting if each.camera in cameras), None):
            self.waiting.remove(stroke)
        return stroke

    def tick(self, now: float) -> None:
        while self.waiting and now - self.waiting[0].came_at > PATIENCE_S:
            stroke = self.waiting.popleft()
            stroke.refuse(f"no frame of {stroke.camera} was segmented within {PATIENCE_S:g} s")
