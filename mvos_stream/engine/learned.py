"""What is known of a stage before a run: plates, or what reading the take ahead has shown."""

from collections.abc import Mapping
from typing import NamedTuple

from mvos_stream.core.arrays import Array, Image


class Memory(NamedTuple):
    """Of one fixed camera, in plain arrays that can be saved or sent. An image alone is a plate."""

    image: Image  # the working image without the subject
    trust: Array | None = None  # float32 per pixel, 0 to 1
    colours: Array | None = None  # `Colours.counts`


type Learned = Mapping[str, Memory]
