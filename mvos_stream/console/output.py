"""One camera's matte or cut-out at full size and rate, for a mixer's browser source."""

import time
from pathlib import Path

from mvos_stream.console.drawing import subject_box
from mvos_stream.console.station import Json
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.runs import encode_as_it_is
from mvos_stream.wire.subscriber import MaskSubscriber

QUALITY = 92
PATIENCE_S = 1.0  # then the page is cleared: a frozen subject must not stay on air


class Output:
    def __init__(self, address: str, keys: Path | None, camera: str, is_cutout: bool) -> None:
        self._camera = camera
        self._results = MaskSubscriber(
            address, [camera], frames=is_cutout, lossless=False, buffer=1, keys=keys
        )

    def next(self) -> tuple[Json, list[bytes]]:
        """The subject's box alone: the runs of its matte, and for a cut-out its pixels as a JPEG file."""
        deadline = time.monotonic() + PATIENCE_S
        while (left_s := deadline - time.monotonic()) > 0 and self._results.wait(left_s):
            result = next(self._results, None)
            if result and (mask := result.masks.get(self._camera)) is not None:
                rows, columns = box = subject_box(mask)
                facts = {"size": mask.shape[::-1], "capturedMs": result.capture_ns[self._camera] / 1e6}
                if not mask[box].size:
                    return facts, []
                runs, is_matte = encode_as_it_is(mask[box])
                colours = [bytes(Pixels.of(frame[box], QUALITY).data) for frame in result.frames.values()]
                place = [columns.start, rows.start, *mask[box].shape[::-1]]
                return facts | {"box": place, "soft": is_matte}, [runs, *colours]
        return {}, []

    def close(self) -> None:
        self._results.close()
