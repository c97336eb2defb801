"""Give orders to a running node."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.core.strokes import marks_of
from mvos_stream.wire.addresses import is_local
from mvos_stream.wire.frames import check_view
from mvos_stream.wire.keys import KeyFolder, client_options
from mvos_stream.wire.link import Link, StreamError, listed
from mvos_stream.wire.messages import MAX_HEADER_BYTES, Message, Part, pack
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.preview import Preview, read_preview
from mvos_stream.wire.runs import decode_runs, encode_runs

_WORK_S = 30.0  # an order may wait for frames, for a search and for the disk


class Painted(NamedTuple):
    """Where a stroke took effect."""

    run: int
    frame: int  # the `index` of that instant
    take_frame: int  # its number in the take, which differs once a replay has looped


class NodeControl:
    """Connects to a node's masks address, and gets no masks. Use it from one thread.

    Each call returns when the node has done it, and raises InputError if the node refuses. TimeoutError is
    raised if no node answers for `timeout` seconds. `keys` is this client's folder from `mvos keys`.
    """

    def __init__(self, address: str, *, keys: KeyFolder | None = None, timeout: float | None = 5.0) -> None:
        self._timeout, self._asked = timeout, 0
        self._answer: Message | None = None
        self._address, self._keys = address, client_options(keys)
        self._is_local = is_local(address)  # refuses a bad one now

    @cached_property
    def _link(self) -> Link:
        """Made on first use: the node would take a connection that says nothing for a broken one."""
        hello = {"role": "subscriber", "seq": 0, "window": 1, "status_only": True}
        return Link(self._address, lambda: hello, self._handle, self._keys, is_patient=True)

    def rig(self) -> Rig | None:
        """None if the node runs without one."""
        self.status()
        return self._link.rig

    def status(self) -> dict[str, Any]:
        """The node's status now."""
        self._ask("status", repeatable=True)
        return self._link.status

    def plates(self) -> dict[str, Image]:
        """The plates in use, by camera."""
        answer, plates = self._ask("plates", repeatable=True), {}
        entries = answer.children("views")
        for entry, part in zip(entries, answer.expect_parts(len(entries)), strict=True):
            name, pixels = entry.text("camera"), Pixels.read(entry, part)
            check_view(self._link.rig, name, pixels.size, "the plate")
            plates[name] = pixels.decode()
        return plates

    def ignored(self, camera: str) -> Mask:
        """The camera's ignore mask, which is all zeros if it has none."""
        (part,) = self._ask("ignored", repeatable=True, camera=camera).expect_parts(1)
        return decode_runs(part, self._link.wait_for_rig(self._timeout)[camera].size)

    def preview(self, widths: Mapping[str, int], unless: tuple[int, int] | None = None) -> Preview | None:
        """The newest instant's views, at most so wide; None if there is none. `unless` is a run and index."""
        views = [{"camera": name, "width": width} for name, width in widths.items()]
        answer = self._ask("preview", repeatable=True, views=views, unless=unless, jpeg=not self._is_local)
        return read_preview(answer) if "views" in answer else None

    @property
    def last_heard(self) -> tuple[dict[str, Any], Rig | None]:
        """The status and the rig as of the last call."""
        return self._link.status, self._link.rig

    def take_plate(self, cameras: Iterable[str] | None = None) -> list[str]:
        """The stage is empty now: make the next frames the plates. Returns the cameras that got one."""
        return self._ask("plate", cameras=listed(cameras)).items("cameras", str)

    def forget_plates(self) -> None:
        """Go back to the plates that the node was started with."""
        self._ask("forget-plates")

    def set_volume(self, corners: ArrayLike | None) -> None:
        """Two opposite corners of a box in the rig's world; None goes back to what the node started with."""
        self._ask("volume", box=None if corners is None else read_box(corners))

    def send_strokes(self, strokes: Mapping[str, Image]) -> None:
        """Per camera, a BGR image in which blue marks subject and red background, for its next frame."""
        parts = [part for name, image in strokes.items() for part in self._runs_of_strokes(name, image)]
        self._ask("strokes", parts, cameras=list(strokes))

    def paint(self, camera: str, strokes: Image) -> Painted:
        """As `send_strokes`, but it returns once a frame has taken them, and says which."""
        answer = self._ask("paint", self._runs_of_strokes(camera, strokes), camera=camera)
        index = answer.integer("index")
        return Painted(
            answer.integer("run"), index, answer.integer("take_index") if "take_index" in answer else index
        )

    def withdraw(self, painted: Painted) -> None:
        """Take back what `paint` did."""
        self._ask("withdraw", run=painted.run, index=painted.frame)

    def set_ignore(self, masks: Mapping[str, Mask] | None) -> None:
        """Per camera, a uint8 mask that is 255 where nothing is ever subject. Other cameras keep theirs.

        None goes back to what the node started with.
        """
        if masks is None:
            self._ask("forget-ignore")
            return
        rig = self._link.wait_for_rig(self._timeout)
        for name, mask in masks.items():
            if not isinstance(mask, np.ndarray) or mask.dtype != np.uint8 or mask.ndim != 2:
                raise InputError(f"camera {name}: the ignore mask must be a uint8 array of height x width")
            rig[name].check_size((mask.shape[1], mask.shape[0]), "the ignore mask")
        self._ask("ignore", [_runs(name, mask) for name, mask in masks.items()], cameras=list(masks))

    def reset(self) -> None:
        """Have the engine forget what it has learned, and find the subject anew. Plates and volume stay."""
        self._ask("reset")

    def close(self) -> None:
        if "_link" in vars(self):
            self._link.leave()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _runs_of_strokes(self, camera: str, image: Image) -> list[bytes]:
        self._link.wait_for_rig(self._timeout)[camera].check_image(image, "the strokes")
        marks = marks_of(image)
        if not any(mark.any() for mark in marks):
            raise InputError(f"camera {camera}: the strokes hold neither blue nor red")
        return [_runs(camera, mark) for mark in marks]

    def _ask(
        self, command: str, parts: Sequence[Part] = (), repeatable: bool = False, **fields: object
    ) -> Message:
        """An order goes once at most: sent again to a restarted node, it might meet another scene."""
        link = self._link
        if command != "status":
            self.status()  # so that it goes to a node that knows us now
        self._asked, self._answer = self._asked + 1, None
        packet, sent_in = pack("control", parts, command=command, id=self._asked, **fields), None

        def is_answered() -> bool:
            nonlocal sent_in
            if self._answer is None and link.session != sent_in:
                if sent_in is not None and not repeatable:
                    raise StreamError(f"lost the node at {link.address} before it answered")
                if link.session is not None and link.send(packet):
                    sent_in = link.session
            return self._answer is not None

        work_s = 0 if command in ("status", "preview") else _WORK_S
        patience_s = None if self._timeout is None else self._timeout + work_s
        if not link.wait(is_answered, patience_s) or self._answer is None:
            raise TimeoutError(f"{link.address}: {link.no_answer()} within {patience_s:g} s")
        return self._answer

    def _handle(self, message: Message) -> None:
        if message.kind == "done" and message.integer("id") == self._asked:
            self._answer = message


def _runs(camera: str, mask: Mask) -> bytes:
    if len(runs := encode_runs(mask)) > MAX_HEADER_BYTES:
        raise InputError(f"camera {camera}: the marks are too intricate: paint on a clear layer")
    return runs
