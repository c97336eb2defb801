"""What the user asks to have done to the engine's masks, at full size and within the subject's box."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import cv2
import numpy as np

from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.instant import Result
from mvos_stream.core.options import Options
from mvos_stream.core.packed import Packed, PackedMasks, gathered
from mvos_stream.engine.dilate import dilate
from mvos_stream.engine.matte import MARGIN_PX, feather, matte
from mvos_stream.engine.workers import FULL_SIZE, Workers


class Finisher:
    def __init__(self, options: Options, ignored: Mapping[str, Mask], views: int) -> None:
        self._grow_px, self._soft, self.ignored = options.grow, options.soft, ignored
        self._workers = Workers(views)
        self._held_under: dict[int, Mapping[str, Mask]] = {}

    def ignore(self, ignored: Mapping[str, Mask], held: Iterable[int]) -> None:
        """The frames that are `held` back keep the ignore masks that they were cut with."""
        self._held_under = dict.fromkeys(held, self.ignored) | self._held_under
        self.ignored = ignored

    def finish(self, result: Result) -> Result:
        ignored = self._held_under.pop(result.index, self.ignored)
        if not (self._grow_px or self._soft or ignored):
            return result
        is_packed = isinstance(result.masks, PackedMasks)

        def one(name: str) -> Mask | Packed:
            frame = result.frames[name] if self._soft else None
            mask = self._finish(result.masks[name], frame, ignored.get(name))
            return Packed(mask) if is_packed else mask

        masks = self._workers.map(one, result.masks, at_once=FULL_SIZE if is_packed else None)
        return replace(result, masks=gathered(dict(zip(result.masks, masks, strict=True))))

    def finish_view(self, name: str, mask: Mask, frame: Image | None) -> Mask:
        """Only soft edges need the frame."""
        return self._finish(mask, frame if self._soft else None, self.ignored.get(name))

    def warm_up(self) -> None:
        mask = np.full((8, 8), 255, np.uint8)
        self.finish_view("", mask, np.zeros((8, 8, 3), np.uint8))

    def close(self) -> None:
        self._workers.close()

    def _finish(self, mask: Mask, frame: Image | None, ignored: Mask | None) -> Mask:
        if not (self._grow_px or self._soft or ignored is not None):
            return mask
        left, top, width, height = cv2.boundingRect(mask)
        if not width:
            return mask
        margin = self._grow_px + MARGIN_PX * self._soft
        box = np.s_[
            max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin
        ]
        kept = np.uint8(255) if ignored is None else ~ignored[box]
        part = mask[box] & kept  # first too, so that nothing grows out of an ignored area
        if frame is not None and self._grow_px:  # a grown outline lies on background: it has only its shape
            part = np.maximum(matte(part, frame[box]), feather(dilate(part, self._grow_px)))
        elif frame is not None:
            part = matte(part, frame[box])
        elif self._grow_px:
            part = dilate(part, self._grow_px)
        out = np.zeros(mask.shape, np.uint8)
        out[box] = part & kept
        return out
