"""An instant as the engine takes it in, and its result as that goes out."""

from collections.abc import Mapping, Sequence

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.errors import InputError
from mvos_stream.core.faults import Fault
from mvos_stream.core.instant import Instant, Result
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.packed import Packed, gathered
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.workers import FULL_SIZE, Workers


def check_instant(stage: Stage, instant: Instant, least_index: int) -> None:
    if instant.index < least_index:
        raise InputError(
            f"frame numbers must rise from 0 or more, but {instant.index} is below {least_index}"
        )
    for name in instant.images.keys() - stage.lenses.keys():
        stage.rig[name]  # which refuses the name


def working_image(stage: Stage, name: str, image: Image, source: str) -> Image:
    """`source` says which image it is, should it not fit its camera."""
    stage.lenses[name].camera.check_image(image, source)
    return stage.lenses[name].raster.shrink(image)


def shots_of(stage: Stage, instant: Instant, guides: Mapping[str, Array], workers: Workers) -> list[Shot]:
    """In the rig's order. Everything is checked before anything changes."""
    if stage.refusal:
        raise InputError(stage.refusal)
    lenses = [lens for name, lens in stage.lenses.items() if name in instant.images]
    cameras = [lens.camera for lens in lenses]
    poses = [instant.pose_of(camera) for camera in cameras]
    images = workers.map(
        lambda one: working_image(stage, one.name, instant.images[one.name], f"frame {instant.index}"),
        cameras,
        at_once=FULL_SIZE if isinstance(instant.images, OnDemand) else None,
    )
    return [
        Shot(lens, stage.place(lens.camera.name, pose), image, guides.get(lens.camera.name))
        for lens, pose, image in zip(lenses, poses, images, strict=True)
    ]


def result_of(
    stage: Stage,
    instant: Instant,
    masks: Mapping[str, Mask | Packed],
    sure: Mapping[str, float],
    faults: Mapping[str, Sequence[Fault]],
    samples: Array,
) -> Result:
    names = [name for name in stage.lenses if name in instant.images]
    return Result(
        instant.index,
        instant.time_ns,
        gathered({name: masks[name] for name in names}),
        {name: sure.get(name, 0.0) for name in names},
        {name: instant.capture_ns.get(name, instant.time_ns) for name in names},
        frames=instant.images if isinstance(instant.images, OnDemand) else dict(instant.images),
        faults={name: tuple(faults[name]) for name in names if faults.get(name)},
        poses={
            name: instant.pose_of(stage.lenses[name].camera)
            for name in names
            if name in instant.poses or stage.lenses[name].camera.poses
        },
        samples=samples,
    )
