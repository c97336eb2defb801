"""Send one camera's frames to a node."""

import time
from dataclasses import replace
from numbers import Integral
from typing import Self

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Pose, check_camera_name
from mvos_stream.core.errors import InputError
from mvos_stream.wire.frames import View
from mvos_stream.wire.messages import MAX_COUNT, MAX_TIME_NS
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.sender import Sender


class FramePublisher:
    """Use it from one thread. The node may start before or after it, and may restart."""

    def __init__(self, address: str, camera: str, *, jpeg_quality: int | None = None) -> None:
        """Frames go raw to this machine and as JPEG to another; `jpeg_quality` asks for JPEG anywhere."""
        check_camera_name(camera)
        self.camera = camera
        self._sender = Sender(address, [camera], jpeg_quality=jpeg_quality)
        self._copy = memoryview(bytearray())

    @property
    def dropped(self) -> int:
        """How many frames no node could take."""
        return self._sender.dropped

    def send(
        self,
        image: Image | bytes,
        time_ns: int | None = None,
        index: int | None = None,
        pose: Pose | None = None,
    ) -> bool:
        """Send a BGR uint8 array or a JPEG file's bytes; False if it was dropped for want of a node.

        `time_ns` is the Unix time of capture, by default now. Cameras are matched by `index` where they
        give one, else by time. Raises InputError for a frame that the node's rig does not describe.
        """
        time_ns = time.time_ns() if time_ns is None else _whole(time_ns, "time_ns", MAX_TIME_NS)
        index = None if index is None else _whole(index, "index", MAX_COUNT)
        if not isinstance(pose, Pose | None):
            raise InputError(f"pose must be a Pose(R, t), not {type(pose).__name__}")
        pixels = self._sender.encode(image)
        self._sender.wait_for_credit()
        return self._sender.offer([View(self.camera, self._own(pixels), time_ns, time_ns, index, pose)])

    def end_take(self) -> None:
        """Close, and have subscribers stop once the other publishers have closed too."""
        self._sender.end_take()

    def close(self) -> None:
        """Free the camera's name. Subscribers go on waiting for masks."""
        self._sender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._sender.__exit__(*failure)

    def _own(self, pixels: Pixels) -> Pixels:
        """A copy, as the caller may reuse its array. Ours is reused: fresh memory doubles the cost."""
        if isinstance(pixels.data, bytes):
            return pixels
        if self._sender.is_settled and len(self._copy) == len(pixels.data):
            self._copy[:] = pixels.data
        else:
            self._copy = memoryview(bytearray(pixels.data))
        return replace(pixels, data=self._copy)


def _whole(value: object, what: str, most: int) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) <= most:
        raise InputError(f"{what} must be an integer from 0 to {most}, not {value!r}")
    return int(value)
