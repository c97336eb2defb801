"""`--method paper`: Djelouah et al., "Multi-View Object Segmentation in Space and Time", as written."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.laps import Laps
from mvos_stream.engine.evidence.histograms import Histograms, objectness
from mvos_stream.engine.features.dense import Described, Detail, describe
from mvos_stream.engine.features.words import WORDS, Vocabulary
from mvos_stream.engine.graph.energy import join_links
from mvos_stream.engine.links.flow import flow
from mvos_stream.engine.links.samples import best_on_ray, touched
from mvos_stream.engine.links.sift import Keypoints, sift_links
from mvos_stream.engine.links.similar import affinity, chi_squared, similar
from mvos_stream.engine.patch import Patch
from mvos_stream.engine.refine import cut_whole_image
from mvos_stream.engine.sheet import Draw, Sheet, Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.window import Layer, Window
from mvos_stream.engine.workers import Workers

DETAIL = Detail(superpixels=2000, stride=1)
SAMPLES = 100_000
LAMBDA_1, LAMBDA_2, LAMBDA_3 = 2.0, 4.0, 0.05
NEVER = 1e5  # equation 6 where no sample lands: that is known background
INFINITE = 2.0  # a junction of twice its sample's gain is never cut

# The paper gives no value for these.
NEIGHBOURS = 5  # of equation 3
MOST_ROUNDS = 20  # in case the labels go round in a circle
STILL_LEVELS = 3  # grey levels within which a pixel is static
PIXEL_SMOOTH, PIXEL_CONTRAST = 10.0, 4.0


@dataclass(eq=False)
class _Picture:
    """What the paper keeps of one view at one instant."""

    described: Described
    counts: Array  # float32 (superpixels, WORDS): pixels per word
    usual: float  # the mean distance between neighbours' descriptors
    keypoints: Keypoints | None = None
    static: Array | float = 0.0  # per superpixel, the share of its pixels that did not change


@dataclass(eq=False)
class _Moment:
    layer: Layer
    pictures: list[_Picture]
    hits: Array
    words: Array  # uint8 (samples, views, 2): the words of the pixels that the samples fall on
    region: Array  # per superpixel: whether it sees the common volume


class Paper:
    def __init__(self, stage: Stage, window: Window, workers: Workers, laps: Laps) -> None:
        self._laps = laps
        self._stage, self._window, self._workers = stage, window, workers
        self._moments: deque[_Moment] = deque(maxlen=window.layers.maxlen)
        self._vocabulary: Vocabulary | None = None
        self._models: dict[str, Histograms] = {}  # one per camera, shared by all its frames

    def advance(self, shots: Sequence[Shot], elapsed_s: float, rng: np.random.Generator, draw: Draw) -> None:
        """As `Tracker.advance`. No outline is ready before `outline`."""
        described, self._vocabulary = describe(
            shots, DETAIL, self._vocabulary, self._workers, rng, self._stage.superpixels
        )
        pictures = self._workers.map(self._picture, described)
        layer = Layer([one.sheet for one in described])
        self._laps.end("evidence")
        moment = self._sample(layer, pictures, rng)
        self._laps.end("samples")
        self._moments.append(moment)
        self._window.push(layer)
        layer.label(
            np.concatenate([*map(_first_guess, layer.sheets, layer.split(moment.region), strict=True)])
        )
        lost = [name for name, model in self._models.items() if not model.has_subject]
        self._estimate([shot.name for shot in shots if shot.name not in self._models or shot.name in lost])
        for _ in range(MOST_ROUNDS):
            self._workers.map(self._weigh, self._moments)
            if not self._window.cut():
                break
            self._estimate(list(self._models))
        self._laps.end("cut")

    def outline(self, layer: Layer) -> list[Patch]:
        def cut(picture: _Picture) -> Patch:
            sheet, words = picture.described.sheet, picture.described.words
            per_word = self._models[sheet.shot.name].odds
            odds = per_word[words[..., 0]] + per_word[words[..., 1]] + sheet.evidence
            return cut_whole_image(sheet, odds, PIXEL_SMOOTH, PIXEL_CONTRAST)

        return self._workers.map(cut, next(one.pictures for one in self._moments if one.layer is layer))

    def _picture(self, described: Described) -> _Picture:
        """Equations 2, 3 and 7."""
        sheet, histograms = described.sheet, described.histograms
        regions, image = sheet.regions, sheet.shot.image
        touching, alike = (
            sheet.touching._replace(weight=np.ones_like(sheet.touching.weight)),
            similar(histograms, NEIGHBOURS),
        )
        apart = chi_squared(touching, histograms, histograms)
        picture = _Picture(
            described, histograms * (regions.area * regions.cells.side**2)[:, None], float(apart.mean())
        )
        unlike = chi_squared(alike, histograms, histograms)
        sheet.links = join_links([
            touching.scaled(LAMBDA_1 * affinity(apart, picture.usual)),
            alike.scaled(LAMBDA_2 * affinity(unlike, picture.usual)),
        ])  # fmt: skip
        sheet.odds = regions.mean_of(sheet.evidence) * regions.area * regions.cells.side**2  # strokes
        earlier = self._moments[-1].pictures if self._moments else []
        for before in (one for one in earlier if one.described.sheet.shot.name == sheet.shot.name):
            old = before.described.sheet
            picture.keypoints = Keypoints.find(image, regions)
            flowed = flow(regions, image, old.regions, old.shot.image)
            old_keypoints = before.keypoints or Keypoints.find(old.shot.image, old.regions)
            links = join_links([flowed.links, sift_links(picture.keypoints, old_keypoints)])
            sheet.past = links.scaled(
                affinity(chi_squared(links, histograms, before.described.histograms), picture.usual)
            )
            if sheet.shot.name not in self._stage.moving:
                same = cv2.inRange(
                    cv2.absdiff(image, old.shot.image), np.zeros(3), np.full(3, STILL_LEVELS, float)
                )
                picture.static = regions.mean_of(same) / 255
        return picture

    def _sample(self, layer: Layer, pictures: list[_Picture], rng: np.random.Generator) -> _Moment:
        shots = [sheet.shot for sheet in layer.sheets]
        volume, batches = self._stage.volume_for(shots), list[Array]()
        while sum(map(len, batches)) < SAMPLES and len(batches) < 30:
            drawn = np.array_split(volume.box(volume.stage, 0.05, SAMPLES, rng), 4)
            batches.append(np.concatenate(self._workers.map(_seen_by_all, drawn, [shots] * len(drawn))))
        points = np.concatenate(batches)[:SAMPLES]

        def words_under(picture: _Picture, shot: Shot) -> Array:
            return picture.described.words.reshape(-1, 2).take(shot.lens.project(points, shot.pose), axis=0)

        words = self._workers.map(words_under, pictures, shots)
        hits = layer.land(points)
        return _Moment(layer, pictures, hits, np.stack(words, axis=1), touched(hits, layer.count))

    def _estimate(self, names: Sequence[str]) -> None:
        """Each camera's histograms from its labels over the window. Static pixels count as background."""
        counts = {name: np.zeros((3, WORDS)) for name in names}
        for moment in self._moments:
            for picture, region in zip(moment.pictures, moment.layer.split(moment.region), strict=True):
                sheet = picture.described.sheet
                if sheet.shot.name in counts:
                    moving_subject = sheet.subject * (1 - picture.static)
                    members = [moving_subject, 1 - moving_subject, region]
                    counts[sheet.shot.name] += np.einsum(
                        "ks,sw", np.array(members, np.float32), picture.counts
                    )
        self._models |= {name: Histograms(*rows) for name, rows in counts.items() if rows.any()}

    def _weigh(self, moment: _Moment) -> None:
        """Equations 1, 4, 5 and 6."""
        layer = moment.layer
        models = [self._models[sheet.shot.name] for sheet in layer.sheets]
        views = zip(moment.pictures, models, layer.sheets, strict=True)
        appearance = np.concatenate(
            [picture.counts @ model.odds + sheet.odds for picture, model, sheet in views]
        )
        samples = objectness(moment.words, models)
        projection = best_on_ray(moment.hits, samples, layer.count, -NEVER)
        for sheet, explained in zip(layer.sheets, layer.split(projection > 0), strict=True):
            sheet.explained = explained
        layer.weigh(appearance + projection, moment.hits, LAMBDA_3 * samples, np.full(len(models), INFINITE))


def _seen_by_all(points: Array, shots: Sequence[Shot]) -> Array:
    for shot in shots:
        points = points.compress(shot.lens.project(points, shot.pose) >= 0, axis=0)
    return points


def _first_guess(sheet: Sheet, region: Array) -> Array:
    """A camera with no models yet starts from the outline of the common volume.

    Where that fills the picture the paper has no background to start from, and the border stands in.
    """
    border = sheet.regions.on_border()
    return region & ~border if np.count_nonzero(~region) < np.count_nonzero(border) else region
