"""What the writers are given: a take or a stream as a whole, and each view of each instant."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.instant import Result
from mvos_stream.core.rig import DEFAULT_FPS, Rig
from mvos_stream.exports.pictures import Picture
from mvos_stream.media.out_folder import stays_inside
from mvos_stream.media.take_parts import Origin


class Source:
    """As it is, a stream: nothing is known of its frames before they come."""

    folder: Path | None = None  # of a take
    is_still = False

    def __init__(self, rig: Rig, names: Iterable[str] | None = None) -> None:
        self.rig, self.fps = rig, rig.fps or DEFAULT_FPS
        self.cameras = {name: rig[name] for name in names or rig.names}  # unlike in a rig, one will do
        self.names = tuple(self.cameras)

    def planned(self) -> Iterator[tuple[int, str, Origin | None]]:
        """The instant, camera and origin of every view to come; of a stream, a sample."""
        return ((index, name, None) for index in (0, 1) for name in self.names)

    def inputs(self) -> list[Path]:
        """The calibration, and a file of each camera."""
        return []

    def plates(self) -> Mapping[str, Image]:
        return {}

    def is_as_stored(self, camera: str, origin: Origin) -> bool:
        """Whether a frame lies as its image file's pixels do, which is how COLMAP and Metashape read it."""
        return True

    def as_stored(self, camera: str, origin: Origin, mask: Mask) -> Mask:
        """A frame's mask, turned back to lie as its image file's pixels do."""
        return mask

    def has_own_images(self) -> bool:
        """Whether every frame is an image file of the user's, whose name a mask can take."""
        return all(
            origin and origin.image_name and stays_inside(origin.image_name)
            for _, _, origin in self.planned()
        )

    def plain_names(self) -> dict[str, str]:
        """By camera, a name of ASCII letters, digits, - and _, for the tools that can read no other."""
        plain = {name: name for name in self.names if re.fullmatch(r"[\w-]+", name, re.ASCII)}
        taken = {name.lower() for name in plain}
        for name in [name for name in self.names if name not in plain]:
            letters = normalize("NFKD", name).encode("ascii", "ignore").decode()
            wanted = re.sub(r"[^\w-]+", "_", letters).strip("_") or "camera"
            choices = [wanted, *(f"{wanted}_{number}" for number in range(2, len(self.names) + 2))]
            plain[name] = next(choice for choice in choices if choice.lower() not in taken)
            taken.add(plain[name].lower())
        return plain


@dataclass(frozen=True, eq=False)
class Moment:
    """An instant's result, with its frames as they were stored or sent."""

    result: Result
    jpeg_of: Callable[[str], bytes | None] = lambda camera: None  # a file that holds just the frame's pixels
    is_lossless: Callable[[str], bool] = lambda camera: False  # the frame is exact, and is to stay so
    origins: Mapping[str, Origin] = field(default_factory=dict)
    # If the writers that go by camera have had the views already: their notes, by camera and by their prefix.
    written: Mapping[str, Mapping[str, object]] | None = None

    def view(self, camera: Camera) -> View:
        result, name = self.result, camera.name
        picture = Picture(
            camera,
            result.masks[name],
            lambda: result.frames[name],
            lambda: self.jpeg_of(name),
            self.is_lossless(name),
        )
        return View(result.index, picture, result.poses.get(name, camera.pose), self.origins.get(name))


@dataclass(frozen=True, eq=False)
class View:
    """One camera at one instant. Its pixels are read once, for all formats."""

    index: int
    picture: Picture
    pose: Pose
    origin: Origin | None

    @property
    def camera(self) -> Camera:
        return self.picture.camera

    @property
    def name(self) -> str:
        return self.camera.name
