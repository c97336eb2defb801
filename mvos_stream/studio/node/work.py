"""The engine's side of the node: what it is asked to do, and doing it."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Pose
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.core.laps import Laps, spent_since
from mvos_stream.engine.workers import Workers, interruptible
from mvos_stream.studio.node.brushing import Stroke
from mvos_stream.studio.node.orders import Order
from mvos_stream.studio.node.setup import Setup
from mvos_stream.studio.node.timing import Timing
from mvos_stream.wire.frames import Moment, View
from mvos_stream.wire.results import Parcel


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
    stroke: Stroke | None = None


@dataclass(frozen=True)
class Outcome:
    parcels: list[Parcel] = field(default_factory=list)
    refusals: dict[str, InputError] = field(default_factory=dict)  # by camera
    seconds: dict[str, float] = field(default_factory=dict)  # by stage; empty if the engine took no instant
    failure: InputError | None = None  # of an order


def relay(job: Job) -> Outcome:
    """What a node without a rig does with a job: it passes the frames on as they came."""
    if (moment := job.moment) is None:
        return Outcome()
    result = Result(moment.index, moment.time_ns, {}, {}, _stamps(moment), job.run.id, poses=_poses(moment))
    return Outcome([Parcel(result, {view.camera: view.pixels for view in moment.views})])


class Performer:
    """Does jobs and orders, one at a time. Frames are decoded here, so a dropped instant costs nothing."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._segmenter = setup, setup.segmenter
        self._decoders = Workers(len(self._segmenter.rig.cameras))
        self._held: dict[int, Job] = {}  # by index, those whose results the lookahead holds back
        self._is_stopping = False

    def perform(self, task: Job | Order) -> Outcome:
        if isinstance(task, Order):
            return self._obey(task)
        if task.moment is None:
            return Outcome(self._wrap(self._segmenter.flush()))
        with interruptible(self._check):
            return self._segment(task)

    def break_off(self) -> None:
        """From any thread, as the node stops: a lossless instant may be waiting for the prior."""
        self._is_stopping = True

    def _check(self) -> None:
        if self._is_stopping:
            raise CancelledError

    def close(self) -> None:
        self._decoders.close()

    def _obey(self, order: Order) -> Outcome:
        results: list[Result] = []
        try:
            results = order.work(self._setup)
            self._setup.save()
        except InputError as error:
            return Outcome(self._wrap(results), failure=error)
        return Outcome(self._wrap(results))

    def _segment(self, job: Job) -> Outcome:
        assert job.moment is not None
        laps, before = Laps(), self._segmenter.stage_seconds
        images, refusals = self._decode(job.moment)
        laps.end("decode")
        if not images:
            return Outcome([], refusals)
        moment = replace(job.moment, views=[view for view in job.moment.views if view.camera in images])
        instant = Instant(moment.index, moment.time_ns, images, _poses(moment), _stamps(moment))
        if job.stroke and job.stroke.camera in images:
            self._setup.add_strokes({job.stroke.camera: job.stroke.image})
        try:
            results = self._segmenter.push(
                instant, self._setup.take_strokes(images), live=not job.run.lossless
            )
        except InputError as error:
            return Outcome([], dict.fromkeys(images, error) | refusals)
        laps.end("engine")
        self._held[moment.index] = replace(job, moment=moment, stroke=None)
        parts = spent_since(before, self._segmenter.stage_seconds)
        seconds = laps.seconds | {f"engine.{name}": spent for name, spent in parts.items()}
        return Outcome(self._wrap(results), refusals, seconds)

    def _wrap(self, results: list[Result]) -> list[Parcel]:
        parcels = []
        for result in results:
            job = self._held.pop(result.index)
            pixels = {view.camera: view.pixels for view in job.moment.views} if job.moment else {}
            parcels.append(Parcel(replace(result, run=job.run.id), pixels))
        return parcels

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


def _stamps(moment: Moment) -> dict[str, int]:
    return {view.camera: view.capture_ns for view in moment.views}


def _poses(moment: Moment) -> dict[str, Pose]:
    return {view.camera: view.pose for view in moment.views if view.pose}


def _image(view: View) -> Image | InputError:
    try:
        return view.pixels.decode()
    except InputError as error:
        return error
