"""Which states of the word automata are worth keeping for a sentence.

Two Viterbi passes answer that, with each concept's typical cost in place of the concept automaton.
"""

import numpy as np

from slu_port.models.two_level.fst import Costs
from slu_port.models.two_level.words import WordCosts


def find_detours(costs: WordCosts, typical: Costs) -> Costs:
    """For each state, how much dearer than the best path the best path through it is."""
    detours, best = _forward(costs, typical)
    detours += _backward(costs, typical)
    detours -= best[:, None]
    return detours


def confidences(detours: Costs, first_label: int, sharpness: float) -> Costs:
    """By sentence, position and concept: how that concept compares with the others there."""
    n = detours.shape[-1] // 2
    by_word = detours.min(axis=1).swapaxes(0, 1)
    chances = np.exp(-sharpness * by_word[..., n:])
    unlabelled = np.exp(-sharpness * by_word[..., : n + first_label].min(axis=-1))
    return chances / (chances[..., first_label:].sum(axis=-1) + unlabelled)[..., None]


def _forward(costs: WordCosts, typical: Costs) -> tuple[Costs, Costs]:
    """The cost up to and including each state's word, and of each whole sentence."""
    n = len(costs.no_cue)
    forward = np.empty_like(costs.reading)
    between = np.zeros(len(typical), np.float32)
    cued = np.full_like(typical, np.inf)
    previous = np.full(forward.shape[1:], np.inf, np.float32)
    for here, reading, closing in zip(forward, costs.reading, costs.closing, strict=True):
        here[0, :, :n] = entering = between[:, None] + typical
        here[0, :, n:] = np.minimum(entering + costs.no_cue, cued)
        here[1:] = previous[:-1]
        np.minimum(here[-1], previous[-1], out=here[-1])
        here += reading
        closed = (here + closing).min(axis=0)
        previous, cued, between = here, closed[:, :n], closed[:, n:].min(axis=1)
    return forward, between


def _backward(costs: WordCosts, typical: Costs) -> Costs:
    """The cost after each state's word."""
    n = len(costs.no_cue)
    backward = costs.closing.copy()
    between = np.zeros(len(typical), np.float32)
    onward = np.full(backward.shape[1:], np.inf, np.float32)
    for here, reading in zip(backward[::-1], costs.reading[::-1], strict=True):
        here[..., :n] += onward[0, :, n:]
        here[..., n:] += between[:, None]
        np.minimum(here[:-1], onward[1:], out=here[:-1])
        np.minimum(here[-1], onward[-1], out=here[-1])
        onward = here + reading
        entering = np.minimum(onward[0, :, :n], onward[0, :, n:] + costs.no_cue)
        between = (entering + typical).min(axis=1)
    return backward
