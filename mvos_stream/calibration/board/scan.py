"""Looking for the board in a sample of each camera's frames, a camera to a thread."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

import cv2
import numpy as np

from mvos_stream.calibration.board.detect import Corners, Detector, reduced
from mvos_stream.calibration.board.footage import Reel
from mvos_stream.calibration.board.motion import motion_of
from mvos_stream.calibration.board.pattern import Pattern, paper_of
from mvos_stream.calibration.board.recognise import Neighbours, neighbours_in, pattern_of
from mvos_stream.core.arrays import Array
from mvos_stream.core.cores import usable_cores
from mvos_stream.core.errors import InputError

SURVEY_FRAMES = (2, 7, 25)  # of each camera, in rounds until the board is known
SURE_PAIRS = 150


@dataclass(frozen=True, eq=False)
class Sighting:
    """The board in one frame."""

    camera: str
    ids: Array  # of its corners (n,)
    points: Array  # those corners on the board (n, 3)
    pixels: Array  # (n, 2)
    velocity: Array  # (n, 2), in pixels a second; 0 if not known
    acceleration: Array
    seconds: float  # on the camera's clock
    instant: int = 0  # sightings of one instant share the board's pose
    lead: float = 0.0  # seconds from this frame to its instant

    def pixels_at_instant(self, delay: float = 0.0) -> Array:
        """If the camera's frames were taken `delay` seconds later than was thought."""
        ahead = self.lead - delay
        return np.asarray(self.pixels + (self.velocity + self.acceleration * ahead / 2) * ahead)

    @property
    def is_mirrored(self) -> bool:
        centred = (each - each.mean(axis=0) for each in (self.points[:, :2], self.pixels))
        return bool(np.linalg.det(np.einsum("ni,nj->ij", *centred)) < 0)

    def distance_px(self, other: Sighting) -> float:
        """How far the board is from where the same camera saw it in another frame."""
        _, own, others = np.intersect1d(self.ids, other.ids, assume_unique=True, return_indices=True)
        return float(np.hypot(*(self.pixels[own] - other.pixels[others]).T).mean()) if len(own) else np.inf


class Scanner:
    """No frame is searched twice."""

    def __init__(self, reels: Mapping[str, Reel], samples: int) -> None:
        self.reels, self._samples = reels, samples
        self._stopped = Event()
        self._seen: dict[str, dict[int, Sighting | None]] = {name: {} for name in reels}
        self.pattern = self._recognised()

    def times(self, offsets: Mapping[str, float]) -> Array:
        """Instants spread over all the footage. They are frame times of the first camera while it runs."""
        (first, reel), *_ = self.reels.items()
        own = reel.times + offsets[first]
        start = min(each.times[0] + offsets[name] for name, each in self.reels.items())
        end = max(each.times[-1] + offsets[name] for name, each in self.reels.items())
        times = np.linspace(start, end, self._samples)
        inside = (times >= own[0]) & (times <= own[-1])
        frames = np.rint(np.linspace(0, len(own) - 1, inside.sum())).astype(int)
        edges = np.where(times < own[0], own[0], own[-1])[~inside]
        return np.union1d(own[frames], edges + np.rint((times[~inside] - edges) / reel.period) * reel.period)

    def sightings(self, times: Array, offsets: Mapping[str, float]) -> list[Sighting]:
        """By camera and then by instant, which is a place in `times`."""

        def of_camera(name: str) -> list[Sighting]:
            own_times = times - offsets[name]
            frames = self.reels[name].frames_at(own_times)
            self._search(name, set(frames[frames >= 0].tolist()) - self._seen[name].keys())
            return [
                replace(seen, instant=instant, lead=own_times[instant] - seen.seconds)
                for instant, frame in enumerate(frames)
                if (seen := self._seen[name].get(frame))
            ]

        return self._from_each_camera(of_camera)

    def apart(self) -> list[Sighting]:
        """Of footage that each camera took on its own."""

        def of_camera(name: str) -> list[Sighting]:
            last = len(self.reels[name].times) - 1
            self._search(name, set(np.linspace(0, last, self._samples).astype(int).tolist()))
            return [seen for seen in self._seen[name].values() if seen]

        return self._from_each_camera(of_camera)

    def _recognised(self) -> Pattern:
        """Another tool's board is looked at for longer, since its last row may be hidden at first."""
        neighbours: list[Neighbours] = []
        for count in SURVEY_FRAMES:
            neighbours += self._from_each_camera(partial(self._survey, count))
            pattern = pattern_of(neighbours)
            if pattern and (
                paper_of(pattern) or (len(neighbours) >= SURE_PAIRS and count > SURVEY_FRAMES[0])
            ):
                break
        if pattern:
            return pattern
        raise InputError(
            f"no ChArUco board was found in {sum(SURVEY_FRAMES)} tries for each camera. Film one, such as "
            "`mvos calib board` makes, sharp and near enough for its squares to be 25 pixels wide; a plain "
            "chessboard will not do"
        )

    def _survey(self, count: int, name: str) -> list[Neighbours]:
        numbers = np.unique(((np.arange(count) + 0.5) / count * len(self.reels[name].times)).astype(int))
        greys = (grey for _, grey in self._greys(name, numbers.tolist()))
        is_last = count == SURVEY_FRAMES[-1]
        return [pair for grey in greys for pair in neighbours_in(grey if is_last else reduced(grey)[0])]

    def _search(self, name: str, wanted: set[int]) -> None:
        """The frames on either side of each tell how the corners move."""
        reel, detector = self.reels[name], Detector(self.pattern)
        numbers = sorted({number + step for number in wanted for step in (-1, 0, 1)} - {-1, len(reel.times)})
        found: dict[int, Corners | None] = {}
        previous = np.zeros(0)
        for number, grey in self._greys(name, numbers):
            if number in wanted:
                found[number] = here = detector.find(grey)
                if here and number and number - 1 not in found:
                    found[number - 1] = detector.find_near(previous, here)
            elif number - 1 in wanted and (before := found[number - 1]):
                found[number] = detector.find_near(grey, before)
            previous = grey
        for number in sorted(wanted):
            self._seen[name][number] = None
            if here := found.get(number):
                seconds = float(reel.times[number])
                beside = {
                    reel.times[n] - seconds: each for n in (number - 1, number + 1) if (each := found.get(n))
                }
                points = self.pattern.corners[here.ids]
                motion = motion_of(here, beside)
                self._seen[name][number] = Sighting(name, here.ids, points, here.pixels, *motion, seconds)

    def _greys(self, name: str, numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        reel = self.reels[name]
        for number, image in zip(numbers, reel.frames(numbers), strict=False):
            if self._stopped.is_set():
                return
            if image.shape[1::-1] != reel.size:
                raise InputError(f"camera {name}: frame {number} has another size than the first")
            yield number, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)

    def _from_each_camera[Found](self, work: Callable[[str], list[Found]]) -> list[Found]:
        with ThreadPoolExecutor(usable_cores()) as pool:
            try:
                return [item for items in pool.map(work, self.reels) for item in items]
            except BaseException:  # so that Ctrl-C need not wait for the other cameras
                self._stopped.set()
                raise
