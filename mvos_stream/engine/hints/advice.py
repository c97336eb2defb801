"""Where an instant's hints come from: the user, or a model that is asked when the engine is in doubt."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from types import MappingProxyType
from typing import NamedTuple, Protocol

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.errors import InputError
from mvos_stream.engine.hints.hint import Hint
from mvos_stream.engine.hints.patience import Patience, overlap
from mvos_stream.engine.hints.vetting import vetted
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.volume import Volume
from mvos_stream.engine.workers import check_interruption

log = logging.getLogger(__name__)


class Question(NamedTuple):
    number: int  # of the frame
    shots: Sequence[Shot]
    frames: Sequence[Image]  # at full size
    masks: Sequence[Mask]  # the engine's own, as ones in the working image
    stirred: Sequence[Mask]  # likewise, where change or motion speak for a subject
    volume: Volume


type Answer = Mapping[str, Array]  # per view that has a hint, its float32 log-odds per working pixel


class Prior(Protocol):
    def ask(self, question: Question) -> Future[Answer]:
        """Returns at once, having copied the question. The future raises InputError if the model fails."""


class Seen(Protocol):
    """What tracking has made of a view."""

    @property
    def guess(self) -> Mask: ...

    @property
    def size(self) -> int: ...

    @property
    def stirred(self) -> Mask: ...


class Sources(NamedTuple):
    """What an instant brings besides its working images."""

    number: int
    frames: Mapping[str, Image]
    hints: Answer = MappingProxyType({})  # the user's
    is_live: bool = False  # if so, nothing waits for the model


class Adviser:
    def __init__(self, stage: Stage, prior: Prior | None) -> None:
        self._stage, self._prior, self._patience = stage, prior, Patience()
        self._pending: tuple[Question, Future[Answer]] | None = None

    @property
    def has_prior(self) -> bool:
        return self._prior is not None

    def at_hand(self, shots: Sequence[Shot], sources: Sources, rng: np.random.Generator) -> list[Hint]:
        """The user's hints, and for the other views an answer that has come in since the last instant."""
        given = [Hint(shot, sources.hints[shot.name]) for shot in shots if shot.name in sources.hints]
        if given := [hint for hint in given if hint.odds.any()]:
            given = vetted(given, self._stage.volume_for(shots), rng)
        if not (self._pending and self._pending[1].done()):
            return given
        (question, answer), self._pending = self._pending, None
        try:
            return given + self._hints(question, answer.result(), sources)
        except InputError as error:
            log.warning("%s; the stream goes on without that answer", error)
            return given

    def ask_if_due(
        self,
        shots: Sequence[Shot],
        views: Sequence[Seen],
        sources: Sources,
        doubt: float | None,
        elapsed_s: float,
    ) -> list[Hint]:
        """Hints for this very instant, unless it is live. One that was searched has no `doubt`."""
        assert self._prior is not None
        if doubt is None:
            self._pending = None  # it is about what the search has replaced
        anyone = any(view.size for view in views)
        if not (anyone and self._patience.has_run_out(doubt, elapsed_s)) or self._pending:
            return []
        if all(shot.name in sources.hints for shot in shots):
            self._patience.note_question()
            return []
        question = Question(
            sources.number,
            shots,
            [sources.frames[shot.name] for shot in shots],
            [view.guess for view in views],
            [view.stirred for view in views],
            self._stage.volume_for(shots),
        )
        self._patience.note_question()
        if sources.is_live:
            self._pending = question, self._prior.ask(question)
            return []
        return self._hints(question, awaited(self._prior.ask(question)), sources)

    def _hints(self, question: Question, answer: Answer, sources: Sources) -> list[Hint]:
        """For the views that the user has no hint for."""
        hints = [
            Hint(shot, answer[shot.name], by_model=True) for shot in question.shots if shot.name in answer
        ]
        hints = vetted(hints, question.volume, np.random.default_rng(question.number))
        masks = {shot.name: mask for shot, mask in zip(question.shots, question.masks, strict=True)}
        self._patience.note_answer(min((overlap(one.mask, masks[one.shot.name]) for one in hints), default=1))
        return [hint for hint in hints if hint.shot.name not in sources.hints]


def awaited(answer: Future[Answer]) -> Answer:
    while not wait([answer], 0.1).done:
        check_interruption()
    return answer.result()
