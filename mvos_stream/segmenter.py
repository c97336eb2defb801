"""The engine as a Python program calls it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.options import Options
from mvos_stream.core.rig import DEFAULT_FPS, Rig
from mvos_stream.engine.evidence.strokes import stroke_odds
from mvos_stream.engine.features.back_end import back_end
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.finish import Finisher
from mvos_stream.engine.hints.advice import Sources
from mvos_stream.engine.hints.hint import hint_odds
from mvos_stream.engine.segmenter import Engine
from mvos_stream.engine.warm_up import warm_up
from mvos_stream.media.hints import HintFolder, chances
from mvos_stream.media.ignore import ignored_from, load_ignored
from mvos_stream.media.strokes import StrokeFolder
from mvos_stream.prior.process import ModelProcess

Frames = Instant | Mapping[str, Image]  # bare images are numbered in turn, at the rig's frame rate


class Segmenter:
    """Turns the frames of a rig into masks. Use one from one thread at a time."""

    def __init__(
        self,
        rig: Rig,
        backgrounds: Mapping[str, Image] | None = None,
        *,
        method: str = Options.method,
        window: int = Options.window,
        lookahead: int = Options.lookahead,
        start: str = Options.start,
        strokes: str | os.PathLike[str] | Mapping[int, Mapping[str, Image]] | None = None,
        hints: str | os.PathLike[str] | Mapping[int, Mapping[str, Array]] | None = None,
        prior: str = Options.prior,
        prior_model: str | os.PathLike[str] = Options.prior_model,
        volume: ArrayLike | None = None,
        ignore: str | os.PathLike[str] | Mapping[str, Array] | None = None,
        grow: int = Options.grow,
        soft: bool = Options.soft,
        superpixels: str = Options.superpixels,
        one_instant: bool | None = None,
    ) -> None:
        """`strokes` is a folder, or per frame number each camera's image of blue and red strokes.

        `hints` are given likewise: masks or probabilities, for any views and frames. With `prior="sam"`, an
        optional extra, the model `prior_model` supplies them: a name on Hugging Face, or a folder.

        `volume` is two opposite corners of a box in the rig's world. `ignore` is a folder, or per camera an
        image that is white where nothing is ever subject. `grow` widens the masks by so many pixels, and
        `soft` makes them alpha mattes. `superpixels` is "builtin" or "fast-slic", an optional extra.

        `one_instant` says whether a take is a single instant, such as a set of photographs. Without it,
        `run` goes by the take's length, and `push` by the cameras.

        Raises InputError for bad options or images, and for cameras that share no volume.
        """
        box = None if volume is None else read_box(volume)
        self.rig = rig
        self.options = Options(
            method, window, lookahead, start, box, grow, soft, superpixels, prior, os.fspath(prior_model)
        )
        self.hints = HintFolder(hints, rig) if isinstance(hints, str | os.PathLike) else hints
        if not isinstance(self.hints, Mapping | None) or any(
            isinstance(key, str) for key in self.hints or ()
        ):
            raise InputError("hints must be a folder, or {frame number: {camera: image}}")
        _check_takes_hints(self.options, self.hints)
        self.strokes = StrokeFolder(Path(strokes), rig) if isinstance(strokes, str | os.PathLike) else strokes
        if isinstance(ignore, str | os.PathLike):
            ignored = load_ignored(ignore, rig)
        else:
            ignored = {} if ignore is None else ignored_from(ignore, rig)
        self._one_instant = one_instant if (method, start) == ("default", "any") else False
        self._engine = Engine(rig, backgrounds or {}, self.options, ignored, self._one_instant is not False)
        self._prior = _prior_for(self.options)  # last, since it takes seconds
        self._engine.use_prior(self._prior)
        self._finisher = Finisher(self.options, ignored, len(rig.cameras))

    @property
    def gains_by_learning(self) -> bool:
        """Whether `learn` can help: some fixed camera has no plate."""
        return self._engine.gains_by_learning

    @property
    def stage_seconds(self) -> dict[str, float]:
        """The wall time that each stage of the engine has taken so far, over all instants."""
        return dict(self._engine.laps.seconds)

    @property
    def bounds(self) -> tuple[float, ...]:
        """A box round the volume in use, in the form of `volume`."""
        return self.options.volume or self._engine.bounds

    @property
    def ignored(self) -> Mapping[str, Mask]:
        return self._finisher.ignored

    @property
    def constants(self) -> tuple[object, ...]:
        """The parts that instants never change, which a copy may share."""
        return self.rig, *self.rig.cameras, self.strokes, self.hints, self.ignored, self._prior

    def learn(self, instants: Iterable[Frames]) -> None:
        """Read a take ahead of the real run, to learn its background."""
        self._engine.learn((one, self._hints(one, None)) for one in map(self._numbered, instants))

    def warm_up(self) -> None:
        """Compile or load every kernel now, rather than on first use. It changes no result."""
        warm_up(self.options.method, self.options.superpixels)
        self._finisher.warm_up()

    def push(
        self,
        instant: Frames,
        strokes: Mapping[str, Image] | None = None,
        *,
        hints: Mapping[str, Array] | None = None,
        live: bool = False,
    ) -> list[Result]:
        """Take one instant, and return the result that has become final, `lookahead` instants back, if any.

        `strokes` and `hints` are for this instant, by camera. A `live` one does not wait for the prior, whose
        answer then serves a later instant. An instant that is refused with InputError changes nothing.
        """
        return self._push(instant, self._one_instant, strokes, hints, live)

    def flush(self) -> list[Result]:
        """The results that the lookahead still holds back. The next instant starts a new take."""
        return self._finished(self._engine.flush())

    def set_backgrounds(self, backgrounds: Mapping[str, Image] | None) -> list[Result]:
        """Use these plates in place of all earlier ones. Returns what the lookahead held back."""
        return self._finished(self._engine.set_plates(backgrounds or {}))

    def set_volume(self, volume: ArrayLike | None) -> list[Result]:
        """Use this box, or with None the cameras' common volume. Returns what the lookahead held back."""
        options = replace(self.options, volume=None if volume is None else read_box(volume))
        results = self._engine.set_box(options.volume)
        self.options = options
        return self._finished(results)

    def set_ignore(self, ignore: Mapping[str, Array] | None) -> None:
        """From the next instant on, use these ignore masks in place of all earlier ones. Tracking goes on."""
        self._finisher.ignore(ignored_from(ignore or {}, self.rig), self._engine.held_indices)
        self._engine.set_ignored(self.ignored)

    def withdraw_strokes(self, index: int) -> list[Result]:
        """Take back the strokes that were pushed with frame `index`. Returns results that became final."""
        return self._finished(self._engine.withdraw_guides(index))

    def reset(self) -> list[Result]:
        """Forget all but the plates and the volume, and go on with the take. Returns what was held back."""
        return self._finished(self._engine.reset())

    def run(self, instants: Iterable[Frames]) -> Iterator[Result]:
        """The results of one take, from its start, whatever was pushed before."""
        self.flush()
        one_instant = self._one_instant
        if one_instant is None and isinstance(instants, Sized):
            one_instant = len(instants) == 1
        for instant in instants:
            yield from self._push(instant, one_instant)
        yield from self.flush()

    def close(self) -> None:
        self._prior = None
        self._engine.close()
        self._finisher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _push(
        self,
        frames: Frames,
        one_instant: bool | None,
        strokes: Mapping[str, Image] | None = None,
        hints: Mapping[str, Array] | None = None,
        is_live: bool = False,
    ) -> list[Result]:
        instant = self._numbered(frames)
        guides = self._guides(instant, strokes)
        sources = Sources(instant.index, instant.images, self._hints(instant, hints), is_live)
        if one_instant is not False:
            result = self._engine.photographs(
                instant, guides, sources, self._finisher.finish_view, bool(one_instant)
            )
            if result is not None:
                return [result]
        return self._finished(self._engine.push(instant, guides, sources))

    def _finished(self, results: list[Result]) -> list[Result]:
        return list(map(self._finisher.finish, results))

    def _numbered(self, instant: Frames) -> Instant:
        if not isinstance(instant, Instant):
            if not isinstance(instant, Mapping):
                raise InputError(f"expected an Instant or {{camera: image}}, not {type(instant).__name__}")
            index = self._engine.next_index
            instant = Instant(index, round(index * 1e9 / (self.rig.fps or DEFAULT_FPS)), instant)
        return instant

    def _guides(self, instant: Instant, painted: Mapping[str, Image] | None) -> dict[str, Array]:
        guides = {}
        for name, strokes in chain(
            (self.strokes or {}).get(instant.index, {}).items(), (painted or {}).items()
        ):
            self.rig[name].check_image(strokes, f"the strokes of frame {instant.index}")
            guides[name] = stroke_odds(strokes, Raster.of(self.rig[name].size))
        return guides

    def _hints(self, instant: Instant, pushed: Mapping[str, Array] | None) -> Mapping[str, Array]:
        """They are read as they are needed, since a set of photographs may have hundreds."""
        if not isinstance(pushed, Mapping | None):
            raise InputError(f"hints must be {{camera: image}}, not {type(pushed).__name__}")
        _check_takes_hints(self.options, pushed)
        stored = (self.hints or {}).get(instant.index, {})
        cameras = {name: self.rig[name] for name in (*stored, *(pushed or ()))}

        def odds(name: str) -> Array:
            source = pushed if pushed and name in pushed else stored
            image = source[name]
            if source is pushed or not isinstance(self.hints, HintFolder):  # that has checked its own
                image = chances(image, cameras[name], f"the hint of frame {instant.index}")
            return hint_odds(image, Raster.of(cameras[name].size))

        return OnDemand(cameras, odds)


def _check_takes_hints(options: Options, hints: object) -> None:
    if hints and options.method == "paper":
        raise InputError("the paper's method takes no hints: leave out one of the two")


def _prior_for(options: Options) -> ModelProcess | None:
    return None if options.prior == "none" else ModelProcess.shared(options.prior_model)


def segmenter_from_files(
    rig_path: Path,
    whole_rig: Rig,
    rig: Rig,
    plates: Mapping[str, Image] | None,
    strokes: Path | None,
    ignore: Path | None = None,
    one_instant: bool = False,
    hints: Path | None = None,
    **options: Any,
) -> Segmenter:
    """As `Segmenter`, for the cameras `rig` out of a file, which the errors about them name."""
    painted = None if strokes is None else StrokeFolder(strokes, rig, whole_rig=whole_rig)
    ignored = None if ignore is None else load_ignored(ignore, rig, whole_rig)
    # Checked apart, so that whatever the segmenter refuses is the rig's fault.
    back_end((chosen := Options(**options)).superpixels)
    _check_takes_hints(chosen, hints)
    hinted = None if hints is None else HintFolder(hints, rig, whole_rig=whole_rig)
    _loaded = _prior_for(chosen)  # which the segmenter will share
    try:
        return Segmenter(
            rig, plates, strokes=painted, hints=hinted, ignore=ignored, one_instant=one_instant, **options
        )
    except InputError as error:
        raise InputError(f"{rig_path}: {error}") from None
