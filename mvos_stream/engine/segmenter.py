"""The engine's front: instants in, results out."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.faults import Fault
from mvos_stream.core.instant import NO_SAMPLES, Instant, Result
from mvos_stream.core.laps import Laps
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.options import Options
from mvos_stream.core.packed import Packed
from mvos_stream.core.rig import DEFAULT_FPS, Rig
from mvos_stream.engine.enlarge import enlarge
from mvos_stream.engine.freezing import FROZEN_FRAMES, Repeats, is_blank
from mvos_stream.engine.hints.advice import Adviser, Answer, Prior, Sources
from mvos_stream.engine.instants import check_instant, result_of, shots_of, working_image
from mvos_stream.engine.learned import Learned, Memory
from mvos_stream.engine.paper import Paper
from mvos_stream.engine.patch import NO_PATCH, Patch
from mvos_stream.engine.photographs.album import Album
from mvos_stream.engine.photographs.masks import Finish, cut_all
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.tracker import Tracker
from mvos_stream.engine.window import Layer, Window
from mvos_stream.engine.workers import FULL_SIZE, Workers

EMPTY_FRAMES = 5  # with start="empty", the plate is the mean of this many
MOST_WITHDRAWN = 1000  # the latest stroked instants that the paper's method can take back


class _Held(NamedTuple):
    """An instant that is cut, and waits for its lookahead."""

    instant: Instant
    layer: Layer | None
    faults: dict[str, list[Fault]]  # of the views that had no part in the cut
    repeated: set[str]
    masks: dict[str, Mask | Packed]  # those that are drawn already
    samples: Array


class Engine:
    def __init__(
        self,
        rig: Rig,
        plates: Mapping[str, Image],
        options: Options,
        ignored: Mapping[str, Mask] | None = None,
        for_photographs: bool = False,
    ) -> None:
        self._options = options
        self._stage = Stage(rig, options.volume, ignored or {}, options.superpixels, for_photographs)
        self._plates = self._shrunk(plates)
        self.learned: Learned = {}
        self._last: Instant | None = None
        self._empty: dict[str, list[Image]] = {}  # the frames so far of plates that are being taken
        self.laps = Laps()
        self._workers = Workers(len(rig.cameras))
        self._prior: Prior | None = None
        self._restart()

    @property
    def gains_by_learning(self) -> bool:
        unknown = set(self._stage.lenses) - self._plates.keys() - self._stage.moving
        return bool(unknown) and self._options.method == "default" and self._options.start != "empty"

    @property
    def next_index(self) -> int:
        return 0 if self._last is None else self._last.index + 1

    @property
    def held_indices(self) -> list[int]:
        return [held.instant.index for held in self._held]

    @property
    def bounds(self) -> tuple[float, ...]:
        return self._stage.volume.bounds

    def use_prior(self, prior: Prior | None) -> None:
        self._prior, self._adviser = prior, Adviser(self._stage, prior)

    def push(
        self, instant: Instant, guides: Mapping[str, Array], sources: Sources | None = None
    ) -> list[Result]:
        """`guides` are a user's strokes, as float32 log-odds per working pixel."""
        self._advance(
            instant,
            guides,
            sources or Sources(instant.index, instant.images),
            is_due=not self._options.lookahead,
        )
        return [self._emit()] if len(self._held) > self._options.lookahead else []

    def photographs(
        self, instant: Instant, guides: Mapping[str, Array], sources: Sources, finish: Finish, is_alone: bool
    ) -> Result | None:
        """The finished result of a take's first instant as a set of photographs; None if it is no such set.

        `is_alone` says that no instant follows. If one does, it is searched as if it were the first.
        """
        if self._last is not None:
            return None
        check_instant(self._stage, instant, self.next_index)
        album = Album(self._stage, instant, guides, sources.hints, self._plates, self._workers)
        if not album.is_needed(is_alone):
            return None
        self.laps.start()
        album.find_subject()
        self.laps.end("search")
        result = result_of(
            self._stage,
            instant,
            *cut_all(album, None if sources.is_live else self._prior, finish, self._workers),
            album.samples,
        )
        self.laps.end("outline")
        self._last = replace(instant, images={})
        return result

    def flush(self) -> list[Result]:
        results = [self._emit() for _ in range(len(self._held))]
        self._restart()
        return results

    def set_plates(self, plates: Mapping[str, Image]) -> list[Result]:
        """As the two below, it makes the engine find the subject anew, and returns the held results."""
        before, self._plates = self._plates, self._shrunk(plates)
        return self._renew({name: kept for name, kept in self._known().items() if name not in before})

    def set_box(self, box: Sequence[float] | None) -> list[Result]:
        self._stage.set_box(box)
        return self._renew(self._known())

    def set_ignored(self, ignored: Mapping[str, Mask]) -> None:
        for name, lens in self._stage.lenses.items():
            before = lens.ignored
            lens.ignore(ignored.get(name))
            if isinstance(self._method, Tracker):
                self._method.heed_ignored(lens, before)

    def withdraw_guides(self, index: int) -> list[Result]:
        """The paper's method cannot unlearn them, so it starts again, and loses the other strokes too."""
        if isinstance(self._method, Tracker):
            self._method.corrections.withdraw(index)
        elif index in self._guided:
            return self._renew(self._known())
        return []

    def reset(self) -> list[Result]:
        return self._renew({name: kept for name, kept in self._memories.items() if kept.trust is None})

    def learn(self, instants: Iterable[tuple[Instant, Answer]]) -> None:
        """Track a take and its hints without drawing masks, and keep what that shows of the empty stage."""
        self._restart()
        self._adviser = Adviser(self._stage, None)  # the model's time is better spent on the real run
        self.learned = {}
        try:
            for instant, hints in instants:
                self._advance(instant, {}, Sources(instant.index, instant.images, hints), is_due=False)
                if layer := self._held.pop().layer:
                    layer.is_drawn = True
            if isinstance(self._method, Tracker):
                self.learned = self._method.learned()
        finally:
            self._restart()

    def close(self) -> None:
        self._workers.close()
        self.use_prior(None)

    def _shrunk(self, plates: Mapping[str, Image]) -> dict[str, Memory]:
        return {
            name: Memory(working_image(self._stage, name, plate, "the plate"))
            for name, plate in plates.items()
        }

    def _known(self) -> Learned:
        return {**self._memories, **(self._method.learned() if isinstance(self._method, Tracker) else {})}

    def _renew(self, kept: Learned) -> list[Result]:
        """A restart in the middle of a take. The stage need not be empty, so no plate is taken now."""
        results = [self._emit() for _ in range(len(self._held))]
        last, empty = self._last, self._empty
        self._restart(kept)
        self._last = last
        self._empty = {name: frames for name, frames in empty.items() if name not in self._plates}
        return results

    def _restart(self, kept: Learned | None = None) -> None:
        self._stage.reset()
        self._window = Window(self._options.window)
        self._last = None
        self._held: deque[_Held] = deque()
        self._repeats, self._adviser = Repeats(), Adviser(self._stage, self._prior)
        self._guided: deque[int] = deque(maxlen=MOST_WITHDRAWN)
        self._shown: dict[str, tuple[Patch, float]] = {}  # per view, the last outline and its confidence
        self._memories = {**(self.learned if kept is None else kept), **self._plates}
        self._empty = {}
        if self._options.start == "empty":
            self._empty = {name: [] for name in self._stage.lenses if name not in self._plates}
        parts = self._stage, self._window, self._workers
        self._method = (
            Paper(*parts, self.laps)
            if self._options.method == "paper"
            else Tracker(*parts, self._memories, self.laps)
        )

    def _advance(self, instant: Instant, guides: Mapping[str, Array], sources: Sources, is_due: bool) -> None:
        """An instant that `is_due` has its masks drawn while other views are still being cut."""
        masks: dict[str, Mask | Packed] = {}
        is_held = not isinstance(instant.images, OnDemand)

        def draw(shot: Shot, patch: Patch) -> None:
            if is_due and is_held:
                masks[shot.name] = enlarge(patch, shot.lens.raster, instant.images[shot.name])

        self.laps.start()
        check_instant(self._stage, instant, self.next_index)
        if hinted := [name for name in sources.hints if name in instant.images]:  # a bad one changes nothing
            odds = self._workers.map(sources.hints.__getitem__, hinted, at_once=FULL_SIZE)
            sources = sources._replace(hints=dict(zip(hinted, odds, strict=True)))
        shots = shots_of(
            self._stage, instant, {} if isinstance(self._method, Tracker) else guides, self._workers
        )
        if isinstance(self._method, Tracker):
            self._method.corrections.add(instant.index, guides)
        elif guides:
            self._guided.append(instant.index)
        self.laps.end("shrink")
        faults = {shot.name: [Fault.BLANK] for shot in shots if is_blank(shot.image)}
        usable = [shot for shot in shots if shot.name not in faults and not self._goes_into_plate(shot)]
        newest = self._window.newest
        repeats = self._repeats.find(usable, newest is not None and bool(newest.subject.any()))
        faults |= {name: [Fault.FROZEN] for name, count in repeats.items() if count >= FROZEN_FRAMES}
        usable = [shot for shot in usable if shot.name not in repeats]
        if usable:
            timed = usable, self._elapsed_s(instant), np.random.default_rng(instant.index), draw
            if isinstance(self._method, Tracker):
                self._method.advance(*timed, self._adviser, sources)
            else:
                self._method.advance(*timed)
        if self._options.lookahead and is_held:  # the caller may reuse its arrays before they are emitted
            instant = replace(instant, images={name: image.copy() for name, image in instant.images.items()})
        samples = self._method.samples if isinstance(self._method, Tracker) else NO_SAMPLES
        self._held.append(
            _Held(instant, self._window.newest if usable else None, faults, set(repeats), masks, samples)
        )
        self._last = replace(instant, images={})

    def _goes_into_plate(self, shot: Shot) -> bool:
        frames = self._empty.get(shot.name)
        if frames is None:
            return False
        frames.append(shot.image)
        if len(frames) == EMPTY_FRAMES:
            self._memories[shot.name] = Memory(
                np.rint(np.mean(self._empty.pop(shot.name), 0)).astype(np.uint8)
            )
        return True

    def _elapsed_s(self, instant: Instant) -> float:
        """By the stamps where they rise, and otherwise by the frame numbers."""
        period_s = 1 / (self._stage.rig.fps or DEFAULT_FPS)
        if self._last is None:
            return period_s
        elapsed_ns = instant.time_ns - self._last.time_ns
        return elapsed_ns / 1e9 if elapsed_ns > 0 else (instant.index - self._last.index) * period_s

    def _emit(self) -> Result:
        self.laps.start()
        instant, layer, faults, repeated, masks, samples = self._held.popleft()
        names = [name for name in self._stage.lenses if name in instant.images]
        shown = {name: self._shown[name] for name in repeated if name in self._shown}
        if layer is not None:
            patches = self._method.outline(layer)
            anyone = any(patch.mask.size for patch in patches)
            for sheet, patch in zip(layer.sheets, patches, strict=True):
                shown[sheet.shot.name] = patch, sheet.confidence(bool(patch.mask.size), anyone)
                faults[sheet.shot.name] = sheet.faults
            layer.is_drawn = True
        self._shown |= shown

        is_held = not isinstance(instant.images, OnDemand)

        def draw(name: str) -> None:
            patch = shown[name][0] if name in shown else NO_PATCH
            mask = enlarge(patch, self._stage.lenses[name].raster, instant.images[name])
            masks[name] = mask if is_held else Packed(mask)

        undrawn = [name for name in names if name not in masks]
        self._workers.map(draw, undrawn, at_once=None if is_held else FULL_SIZE)
        self.laps.end("outline")
        sure = {name: value for name, (_, value) in shown.items() if Fault.FROZEN not in faults.get(name, ())}
        return result_of(self._stage, instant, masks, sure, faults, samples)
