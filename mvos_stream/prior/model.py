"""What the prior needs of a promptable model."""

from typing import NamedTuple, Protocol

from mvos_stream.core.arrays import Array, Image


class Prompt(NamedTuple):
    """In shares of the image's width and height."""

    box: Array | None  # left, top, right, bottom
    points: Array  # (n, 2), on the subject


class Drawn(NamedTuple):
    odds: Array  # float32 (masks, h, w): log-odds over the whole image, at a size of the model's own
    quality: Array  # per mask, the IoU that the model expects of it


class Model(Protocol):
    """Threads may call it at once."""

    def look(self, image: Image) -> object:
        """The slow part: what `draw` needs of a BGR image of any size."""

    def draw(self, look: object, prompt: Prompt) -> Drawn:
        """Several readings of the prompt, such as a part and its whole."""
