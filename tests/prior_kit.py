"""Stand-ins for the model, which would cost each test half a minute. prior/test_sam.py has the real one."""

from concurrent.futures import Future

import numpy as np
from engine_kit import rendered

from mvos_stream import Segmenter
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.hints.hint import hint_odds


class TruePrior:
    """Answers with the truth, at once or when `answer` is called."""

    def __init__(self, truth, at_once=True):
        self.truth, self.at_once, self.questions, self.answers = truth, at_once, [], []

    @classmethod
    def of(cls, scene, **settings):
        return cls(lambda index, name: rendered(scene, index)[1][name], **settings)

    @property
    def asked(self):
        return [question.number for question in self.questions]

    def ask(self, question):
        self.questions.append(question)
        self.answers.append(answer := Future())
        if self.at_once:
            self.answer(question, answer)
        return answer

    def answer(self, question, answer):
        truths = {shot.name: self.truth(question.number, shot.name) for shot in question.shots}
        answer.set_result({n: hint_odds(one, Raster.of(one.shape[::-1])) for n, one in truths.items()})


def with_prior(prior, rig, plates=None, **options):
    segmenter = Segmenter(rig, plates, **options)
    segmenter._engine.use_prior(prior)
    return segmenter


def top_of(mask, share=0.25):
    rows = np.flatnonzero(mask.any(1))
    return mask * (np.arange(len(mask)) < rows[0] + share * len(rows))[:, None]
