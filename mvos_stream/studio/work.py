"""The engine's side of the node: what it is asked to do, and doing it."""

from dataclasses import dataclass, field, replace

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.segmenter import Segmenter
from mvos_stream.wire.frames import Moment


@dataclass(eq=False)
class Run:
    """The instants of a source, from its start to its end."""

    id: int
    lossless: bool
    received: int = 0
    segmented: int = 0
    take_ended: bool = False  # a publisher said so, and did not merely leave
    finished: bool = False  # its last result is out


@dataclass(frozen=True, eq=False)
class Job:
    run: Run
    moment: Moment | None  # None: the run is over
    seq: int = 0  # of the message that brought a lossless instant


@dataclass(frozen=True)
class Outcome:
    results: list[Result] = field(default_factory=list)
    refusals: dict[str, InputError] = field(default_factory=dict)  # by camera


def perform(segmenter: Segmenter, job: Job) -> Outcome:
    """Frames are decoded here, so that a dropped instant costs nothing."""
    outcome = Outcome(segmenter.flush()) if job.moment is None else _segment(segmenter, job.moment)
    return replace(outcome, results=[replace(result, run=job.run.id) for result in outcome.results])


def _segment(segmenter: Segmenter, moment: Moment) -> Outcome:
    images, refusals = {}, {}
    for view in moment.views:
        try:
            images[view.camera] = view.pixels.decode()
        except InputError as error:
            refusals[view.camera] = InputError(f"camera {view.camera}: frame {moment.index}: {error}")
    views = [view for view in moment.views if view.camera in images]
    poses = {view.camera: view.pose for view in views if view.pose}
    stamps = {view.camera: view.capture_ns for view in views}
    try:
        results = (
            segmenter.push(Instant(moment.index, moment.time_ns, images, poses, stamps)) if views else []
        )
    except InputError as error:
        return Outcome([], dict.fromkeys(images, error) | refusals)
    return Outcome(results, refusals)
