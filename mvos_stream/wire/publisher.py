"""Send one camera's frames to a node."""

import time
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Pose, check_camera_name
from mvos_stream.core.errors import InputError
from mvos_stream.wire.frames import View
from mvos_stream.wire.keys import KeyFolder
from mvos_stream.wire.messages import MAX_COUNT, MAX_DELAY_S, MAX_TIME_NS
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.sender import Sender


class FramePublisher:
    """Use it from one thread. The node may start before or after it, and may restart."""

    def __init__(
        self,
        address: str,
        camera: str,
        *,
        jpeg_quality: int | None = None,
        delay: float = 0.0,
        keys: KeyFolder | None = None,
        sync_clock: bool = True,
    ) -> None:
        """Frames go raw to this machine and as JPEG to another; `jpeg_quality` asks for JPEG anywhere.

        `delay` is how many seconds after its exposure a frame is stamped. `keys` is this client's folder
        from `mvos keys`. Stamps are taken to be of this host's clock, and are converted to the node's,
        unless `sync_clock` is False.
        """
        check_camera_name(camera)
        if not isinstance(delay, int | float) or not 0 <= delay <= MAX_DELAY_S:
            raise InputError(f"delay must be from 0 to {MAX_DELAY_S:g} seconds, not {delay!r}")
        self.camera, self._delay_ns = camera, round(delay * 1e9)
        self._sender = Sender(address, [camera], jpeg_quality=jpeg_quality, keys=keys, sync_clock=sync_clock)
        self._copy = memoryview(bytearray())

    @property
    def dropped(self) -> int:
        """How many frames no node could take."""
        return self._sender.dropped

    @property
    def status(self) -> dict[str, Any]:
        """The node's status, as last heard."""
        return self._sender.link.latest_status()

    def wait_for_node(self, timeout: float | None = None) -> bool:
        """Wait until a node can take frames; False if none can within `timeout` seconds."""
        return self._sender.wait_for_node(timeout)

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
        time_ns = max(time_ns - self._delay_ns, 0)
        view = View(self.camera, self._own(pixels), time_ns, time_ns, index, pose, self._delay_ns)
        return self._sender.offer([view])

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
