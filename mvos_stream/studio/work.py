"""The engine's side of the node: what it is asked to do, and doing it."""

from dataclasses import dataclass, field, replace

from mvos_stream.core.arrays import Image
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.core.laps import Laps, spent_since
from mvos_stream.engine.workers import Workers
from mvos_stream.segmenter import Segmenter
from mvos_stream.studio.timing import Timing
from mvos_stream.wire.frames import Moment, View


@dataclass(eq=False)
class Run:
    """The instants of a source, from its start to its end."""

    id: int
    lossless: bool
    received: int = 0
    segmented: int = 0
    take_ended: bool = False  # a publisher said so, and did not merely leave
    finished: bool = False  # its last result is out
    timing: Timing = field(default_factory=Timing)


@dataclass(frozen=True, eq=False)
class Job:
    run: Run
    moment: Moment | None  # None: the run is over
    seq: int = 0  # of the message that brought a lossless instant


@dataclass(frozen=True)
class Outcome:
    results: list[Result] = field(default_factory=list)
    refusals: dict[str, InputError] = field(default_factory=dict)  # by camera
    seconds: dict[str, float] = field(default_factory=dict)  # by stage; empty if the engine took no instant


class Performer:
    """Does jobs, one at a time. Frames are decoded here, so that a dropped instant costs nothing."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self._decoders = Workers(len(segmenter.rig.cameras))

    def perform(self, job: Job) -> Outcome:
        outcome = Outcome(self._segmenter.flush()) if job.moment is None else self._segment(job.moment)
        return replace(outcome, results=[replace(result, run=job.run.id) for result in outcome.results])

    def close(self) -> None:
        self._decoders.close()

    def _segment(self, moment: Moment) -> Outcome:
        laps, before = Laps(), self._segmenter.stage_seconds
        images, refusals = self._decode(moment)
        laps.end("decode")
        if not images:
            return Outcome([], refusals)
        views = [view for view in moment.views if view.camera in images]
        poses = {view.camera: view.pose for view in views if view.pose}
        stamps = {view.camera: view.capture_ns for view in views}
        try:
            results = self._segmenter.push(Instant(moment.index, moment.time_ns, images, poses, stamps))
        except InputError as error:
            return Outcome([], dict.fromkeys(images, error) | refusals)
        laps.end("engine")
        parts = spent_since(before, self._segmenter.stage_seconds)
        return Outcome(results, refusals, laps.seconds | {f"engine.{name}": s for name, s in parts.items()})

    def _decode(self, moment: Moment) -> tuple[dict[str, Image], dict[str, InputError]]:
        is_raw = all(view.pixels.encoding == "raw" for view in moment.views)  # not worth waking a thread
        decoded = map(_image, moment.views) if is_raw else self._decoders.map(_image, moment.views)
        images, refusals = {}, {}
        for view, image in zip(moment.views, decoded, strict=True):
            if isinstance(image, InputError):
                refusals[view.camera] = InputError(f"camera {view.camera}: frame {moment.index}: {image}")
            else:
                images[view.camera] = image
        return images, refusals


def _image(view: View) -> Image | InputError:
    try:
        return view.pixels.decode()
    except InputError as error:
        return error
