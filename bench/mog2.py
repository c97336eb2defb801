"""The peer: OpenCV's MOG2 background subtractor, set up as a careful user would.

`python -m bench.mog2 TAKE OUT CAMERA...` is the loop that such a user would write: decode, subtract, write.
It uses OpenCV alone, so that none of this project's start-up or file handling is in its time.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

# At its defaults MOG2 forgets a plate within frames, and takes one picture for proof that there is no noise.
LEARNING_RATE_WITH_PLATE = 0.0001
VARIANCE_WITH_PLATE = 75.0
SHADOW_VALUE = 127
SPECK, HOLE = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) for side in (3, 7))


class Mog2:
    """One camera's subtractor: warmed on the plate if there is one, shadows dropped, opened and closed."""

    def __init__(self, plate: MatLike | None) -> None:
        self._model = cv2.createBackgroundSubtractorMOG2(detectShadows=True)
        self._rate = -1 if plate is None else LEARNING_RATE_WITH_PLATE
        if plate is not None:
            self._model.setVarInit(VARIANCE_WITH_PLATE)
            self._model.setVarMin(VARIANCE_WITH_PLATE)
            self._model.apply(plate)

    def subtract(self, image: MatLike) -> MatLike:
        """The subtractor alone. Speed is compared with this, without the clean-up."""
        return self._model.apply(image, learningRate=self._rate)

    def mask(self, image: MatLike) -> np.ndarray:
        _, moving = cv2.threshold(self.subtract(image), SHADOW_VALUE, 255, cv2.THRESH_BINARY)
        return cv2.morphologyEx(cv2.morphologyEx(moving, cv2.MORPH_OPEN, SPECK), cv2.MORPH_CLOSE, HOLE)


def _frames(take: Path, name: str) -> Iterator[MatLike]:
    for path in sorted((take / "images" / name).glob("*")):
        if (image := cv2.imread(str(path))) is not None:
            yield image
    for path in (take / "videos").glob(f"{name}.*"):
        video = cv2.VideoCapture(str(path))
        while (read := video.read())[0]:
            yield read[1]


def _loop(take: Path, name: str, out: Path) -> None:
    plate = next((take / "background").glob(f"{name}.*"), None)
    subtractor = Mog2(cv2.imread(str(plate)) if plate else None)
    (out / name).mkdir(parents=True)
    for index, image in enumerate(_frames(take, name)):
        cv2.imwrite(str(out / name / f"{index:06d}.png"), subtractor.mask(image))


if __name__ == "__main__":
    folder, masks, names = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    with ThreadPoolExecutor(len(names)) as threads:
        list(threads.map(lambda name: _loop(folder, name, masks), names))
