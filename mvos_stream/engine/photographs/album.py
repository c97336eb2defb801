"""A set of photographs, read one by one. Only the searched ones are held, and those at the working size."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import Pose
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import MOST_SAMPLES, NO_SAMPLES, Instant
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.features.dense import Described, Detail, describe
from mvos_stream.engine.features.words import Vocabulary
from mvos_stream.engine.freezing import is_blank
from mvos_stream.engine.graph.solver import minimise
from mvos_stream.engine.hints.advice import Answer, Prior, Question, awaited
from mvos_stream.engine.hints.hint import Hint
from mvos_stream.engine.hints.vetting import vetted
from mvos_stream.engine.learned import Learned
from mvos_stream.engine.patch import NO_PATCH, Patch
from mvos_stream.engine.photographs.carry import Cut, carry
from mvos_stream.engine.photographs.consensus import Searched, agreeing
from mvos_stream.engine.photographs.keys import ONE_GROUP, SMALL_RIG, groups_of, spread, wide_views
from mvos_stream.engine.photographs.palette import Palette
from mvos_stream.engine.photographs.shape import NEEDED, Grid, Shape, Silhouette
from mvos_stream.engine.photographs.sighting import ALONE, near_hull
from mvos_stream.engine.search import search
from mvos_stream.engine.search.outline import outline
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.cues import CELL
from mvos_stream.engine.tracking.finder import add_known
from mvos_stream.engine.tracking.fixed import FixedCues
from mvos_stream.engine.workers import FULL_SIZE, Workers

DETAIL = Detail(superpixels=1000, stride=2)  # of the whole picture; those near the hull are drawn again
PALETTE_VIEWS = 12
MOST_TRACKED = 40  # a first instant of more views is taken for photographs, unless more are known to follow
REFUTED = 0.05  # a hint may cost so much of the agreement with the hull
NOTHING_FOUND = Cut(NO_PATCH, 0.5)  # an empty stage and a missed subject look alike


class Album:
    def __init__(
        self,
        stage: Stage,
        instant: Instant,
        guides: Mapping[str, Array],
        hints: Answer,
        plates: Learned,
        workers: Workers,
    ) -> None:
        self._stage, self._instant, self._guides = stage, instant, guides
        self._hints, self._plates, self._workers = hints, plates, workers
        self._known: tuple[Shape, Palette, Vocabulary] | None = None
        self.samples = NO_SAMPLES  # of the subject, once it is found
        self.names = [name for name in stage.lenses if name in instant.images]
        self.is_on_demand = isinstance(instant.images, OnDemand)

    def is_needed(self, is_alone: bool) -> bool:
        """Whether the instant is better not searched whole, or tracked against its plates."""
        if len(self.names) < 2:
            return False
        if self._stage.refusal or len(self.names) > MOST_TRACKED:
            return True
        if not is_alone or len(self.names) <= SMALL_RIG or self._plates.keys() >= set(self.names):
            return False
        return len(self.names) > ONE_GROUP or len(self._wide) < len(self.names)

    def read(self, name: str) -> tuple[Image, Shot]:
        """A photograph at full size, and at the working size."""
        lens, frame = self._stage.lenses[name], self._instant.images[name]
        lens.camera.check_image(frame, f"frame {self._instant.index}")
        return frame, Shot(lens, self._pose(name), lens.raster.averaged(frame), self._guides.get(name))

    def find_subject(self) -> None:
        """Search among the wide views, and learn the subject's shape and looks from them."""
        rng, names = np.random.default_rng(self._instant.index), list(self._wide)
        stroked = [number for number, name in enumerate(names) if name in self._guides]
        groups = groups_of(np.array(list(self._wide.values())), stroked)
        keys = sorted({number for group in groups for number in group})
        read = self._workers.map(lambda number: self.read(names[number])[1], keys, at_once=FULL_SIZE)
        shots = {number: shot for number, shot in zip(keys, read, strict=True) if not is_blank(shot.image)}
        searches = [self._search([shots[n] for n in group if n in shots], rng) for group in groups]
        # A badly registered view bends its group's masks to fit it. It shows against a hull in which it is
        # outvoted, and the group is then searched without it.
        used = self._learn(searches, 1, rng)
        cuts = self._workers.map(self.cut, used if len(used) > NEEDED else [])
        turned = {shot for shot, cut in zip(used, cuts, strict=False) if cut.is_turned}
        if 0 < len(turned) < len(used) / 2:
            for number, (silhouettes, _) in enumerate(searches):
                sound = [one.shot for one in silhouettes if one.shot not in turned]
                if len(sound) < len(silhouettes):
                    searches[number] = self._search(sound, rng)
        self._learn(searches, 0, rng)

    def cut(self, shot: Shot) -> Cut:
        """Threads may call it at once, and so they may `cut_with_hint`."""
        return self._carry(shot, {})

    def cut_with_hint(self, shot: Shot, frame: Image, prior: Prior | None) -> Cut:
        """With the user's hint, or else the model's, unless the hull refutes it."""
        own, hints = self.cut(shot), self._hints
        if prior and shot.name not in hints and own.patch.mask.size:
            mask = _whole(shot, own.patch) & np.uint8(1)
            question = Question(
                self._instant.index, [shot], [frame], [mask], [np.zeros_like(mask)], self._stage.volume
            )
            hints = awaited(prior.ask(question))
        if shot.name not in hints:
            return own
        hinted = self._carry(shot, {shot.name: hints[shot.name]})
        return own if hinted.agreement < own.agreement - REFUTED else hinted

    def _carry(self, shot: Shot, hints: Answer) -> Cut:
        if self._known is None:
            return NOTHING_FOUND
        shape, palette, vocabulary = self._known
        rng = np.random.default_rng(self._instant.index)
        (view,), _ = self._describe([shot], hints, DETAIL, vocabulary, ALONE, rng)
        return carry(view, shape, palette)

    @cached_property
    def _wide(self) -> dict[str, Array]:
        volume, lenses = self._stage.volume, [self._stage.lenses[name] for name in self.names]
        box_points = None if volume.corners is None else volume.stage
        return wide_views(lenses, list(map(self._pose, self.names)), box_points)

    def _pose(self, name: str) -> Pose:
        return self._instant.pose_of(self._stage.lenses[name].camera)

    def _search(self, shots: Sequence[Shot], rng: np.random.Generator) -> Searched:
        with suppress(InputError):  # these views share no volume
            if len(shots) >= 2:
                volume = self._stage.volume_of(shots)
                given = [Hint(shot, self._hints[shot.name]) for shot in shots if shot.name in self._hints]
                hints = {hint.shot.name: hint.odds for hint in vetted(given, volume, rng)}
                views, _ = self._describe(shots, hints, search.DETAIL, None, self._workers, rng)
                layer, points = search.search(views, volume, None, self._workers, rng)
                layer.label(minimise(layer.energy))
                patches = self._workers.map(outline, layer.sheets)
                return Searched(
                    list(map(Silhouette, shots, map(_whole, shots, patches, strict=True), strict=True)),
                    points,
                )
        return Searched([], NO_SAMPLES)

    def _learn(self, searches: Sequence[Searched], spare: int, rng: np.random.Generator) -> list[Shot]:
        """Returns the views that it has learned from."""
        self._known, self.samples = None, NO_SAMPLES
        if not (found := agreeing(searches)):
            return []
        points = np.vstack([one.points for one in found])
        grid, self.samples = (
            Grid(points, self._stage.volume),
            points[:: len(points) // MOST_SAMPLES + 1].copy(),
        )
        silhouettes = list({one.shot: one for group in found[::-1] for one in group.silhouettes}.values())
        shape = Shape.carved(grid, silhouettes, spare)
        directions = np.array([grid.direction_to(one.shot) for one in silhouettes])
        chosen = [silhouettes[n] for n in spread(directions, PALETTE_VIEWS, np.ones(len(directions)))]
        shots = [one.shot for one in chosen]
        views, vocabulary = self._describe(shots, {}, DETAIL, None, self._workers, rng)
        seen = self._workers.map(lambda view, shot: near_hull(view, shape, shape.trace(shot)), views, shots)
        subjects = [
            view.sheet.regions.mean_of(one.mask) / 255 for view, one in zip(seen, chosen, strict=True)
        ]
        if any(subject.any() for subject in subjects):
            self._known = shape, Palette(seen, subjects, rng), vocabulary
        return [one.shot for one in silhouettes]

    def _describe(
        self,
        shots: Sequence[Shot],
        hints: Answer,
        detail: Detail,
        vocabulary: Vocabulary | None,
        workers: Workers,
        rng: np.random.Generator,
    ) -> tuple[list[Described], Vocabulary]:
        """With what plates, ignore masks, hints and strokes say."""
        views, vocabulary = describe(shots, detail, vocabulary, workers, rng, self._stage.superpixels)
        sheets = [view.sheet for view in views]
        add_known(sheets, list(map(self._change, shots)), hints, self._stage.volume, rng)
        return views, vocabulary

    def _change(self, shot: Shot) -> Array | None:
        if (plate := self._plates.get(shot.name)) is None:
            return None
        cues = FixedCues(shot.lens.raster, Backdrop(plate.image.copy(), None))
        return cues.known_change(shot.image, np.zeros(shot.lens.raster.grid(CELL), bool))


def _whole(shot: Shot, patch: Patch) -> Mask:
    mask = np.zeros(shot.lens.raster.shape, np.uint8)
    mask[patch.box] = patch.mask
    return mask
