"""What a worker keeps of a take between its tasks."""

from functools import cached_property, lru_cache
from typing import Any

from mvos_stream.exports.export import writers_for
from mvos_stream.exports.writer import Writer
from mvos_stream.jobs.batch.plan import TAKE, Plan
from mvos_stream.jobs.batch.shelf import Shelf
from mvos_stream.jobs.segment import segmenter_for
from mvos_stream.jobs.take_source import TakeSource
from mvos_stream.segmenter import Segmenter
from mvos_stream.take import Take

TAKES_KEPT = 2


class Workbench:
    def __init__(self, plan: Plan) -> None:
        self._order = plan.order
        self.take: Take = Shelf().read(plan.folder / TAKE / TAKE)
        cameras = self.take.rig.cameras
        self.shelf = Shelf([*cameras, *(camera.poses for camera in cameras)])

    @cached_property
    def segmenter(self) -> Segmenter:
        """It never gets a frame. Stored engines share its constants, such as the prior's process."""
        return segmenter_for(self.take, **self._order.wishes.engine)

    @cached_property
    def writers(self) -> list[Writer[Any]]:
        """Those that go by camera, to be copied: some look at every frame's file as they are made."""
        writers = writers_for(self._order.wishes.formats, TakeSource(self.take), self._order.out)
        return [writer for writer in writers if writer.goes_by_camera]


workbench_for = lru_cache(TAKES_KEPT)(Workbench)


def forget_takes() -> None:
    """Free their memory, and end the prior's process."""
    workbench_for.cache_clear()
