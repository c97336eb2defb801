"""The rounds in which an instant is sampled, each led by the views' answers to the one before."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.tracking.dissent import AGREED, HIDDEN, UNSURE, Answers, Poll
from mvos_stream.engine.tracking.sampler import Sampler
from mvos_stream.engine.window import Layer

UNSURE_LEADS = 300  # at most, or a view full of clutter would draw all samples to itself


def ask_in_rounds(
    layer: Layer, likely: Array, poll: Poll, sampler: Sampler, rng: np.random.Generator
) -> tuple[Answers, Array]:
    """Scouts, samples round the best of them, then probes. Returns the last two, and the dissent of all."""

    def leads(answers: Answers, distinct: bool) -> Array:
        samples = len(answers.points) if distinct else 0
        chosen = _leads(answers.best, answers.least, poll.doubt, UNSURE, HIDDEN, samples)
        return answers.points.take(chosen, axis=0)

    scouts = poll.ask(sampler.scouts(layer, int(HIDDEN * poll.allowance), rng))
    answers = poll.ask(sampler.scatter(leads(scouts, distinct=True), rng))
    dissent = np.minimum(scouts.least, answers.least)
    wanting = _wanting(likely, dissent, poll.least_nearby(dissent), poll.doubt, AGREED)
    probes = sampler.probe(layer, wanting, answers.points.compress(answers.total < HIDDEN, axis=0), rng)
    if len(probes):
        answers = answers.joined(poll.ask(probes))
    sampler.leads = leads(answers, distinct=False)
    return answers, np.minimum(dissent, answers.least)


@kernel
def _leads(best: Array, least: Array, doubt: Array, unsure: float, hidden: float, samples: int) -> Array:
    """The best samples on the rays that may be subject; each only once, unless `samples` is 0."""
    chosen, is_new, count = np.empty(len(best) + 1, np.intp), np.ones(samples + 1, np.bool_), 0
    wary = 0
    for own in range(len(best)):
        wary += (doubt[own] >= unsure) & (doubt[own] < 2 * unsure) & (least[own] < 1)
    stride, wait = wary // UNSURE_LEADS + 1, 0
    for own in range(len(best)):
        is_lead = (doubt[own] < unsure) & (least[own] < hidden)
        if (doubt[own] >= unsure) & (doubt[own] < 2 * unsure) & (least[own] < 1):
            is_lead, wait = wait == 0, (wait + 1) % stride
        if samples:
            is_lead &= is_new[best[own]]
            is_new[best[own]] &= ~is_lead
        chosen[count] = best[own]
        count += is_lead
    return chosen[:count]


@kernel
def _wanting(likely: Array, dissent: Array, nearest: Array, doubt: Array, agreed: float) -> Array:
    """1 for a likely superpixel that no sample nearby explains, and 2 if its own view is sure of it."""
    wanting = np.empty(len(likely), np.uint8)
    for own in range(len(likely)):
        wanting[own] = (likely[own] & (dissent[np.uint32(nearest[own])] > agreed)) * (1 + (doubt[own] == 0))
    return wanting
