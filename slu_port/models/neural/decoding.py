"""From a CRF's scores to concepts, by the probability of each whole span."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slu_port.models.weights import Floats

# Well under a half: on another language's speakers a model misses more than it invents.
MIN_PROBABILITY = 0.2


class Candidate(NamedTuple):
    """The probability that exactly `tokens[first:stop]` is the concept of this number."""

    first: int
    stop: int
    concept: int
    probability: float


class _Lattice(NamedTuple):
    """Scaled so that `forward[t] * backward[t]` holds the probabilities of token t's tags."""

    forward: Floats
    backward: Floats
    emissions: Floats
    transitions: Floats


def likely_spans(emissions: Floats, transitions: Floats) -> list[Candidate]:
    """In order, the likeliest spans that do not overlap. Both arguments hold factors, not logs.

    The single best path would drop a concept whose probability is split among several extents.
    """
    lattice = _lattice(emissions, transitions)
    beginnings = (lattice.forward * lattice.backward)[:, 1::2] >= MIN_PROBABILITY
    candidates = [
        candidate
        for first, concept in np.argwhere(beginnings).tolist()
        for candidate in _extents(lattice, first, concept)
        if candidate.probability >= MIN_PROBABILITY
    ]
    chosen, taken = [], set[int]()
    for candidate in sorted(candidates, key=lambda candidate: -candidate.probability):
        if taken.isdisjoint(covered := range(candidate.first, candidate.stop)):
            taken.update(covered)
            chosen.append(candidate)
    return sorted(chosen)


def _lattice(emissions: Floats, transitions: Floats) -> _Lattice:
    forward, backward, scaled = (np.ones_like(emissions) for _ in range(3))
    reached = transitions[0]  # an utterance begins as if after an unlabelled token
    for position, emission in enumerate(emissions):
        scaled[position] = emission / (reached @ emission)
        forward[position] = reached * scaled[position]
        reached = forward[position] @ transitions
    for position in range(len(emissions) - 1, 0, -1):
        backward[position - 1] = transitions @ (scaled[position] * backward[position])
    return _Lattice(forward, backward, scaled, transitions)


def _extents(lattice: _Lattice, first: int, concept: int) -> Iterator[Candidate]:
    """Ever longer spans from `first`, while a longer one could still be likely enough."""
    tag, goes_on = 2 * concept + 1, 2 * concept + 2
    path, stop = lattice.forward[first, tag], first + 1
    at_least_this_long = path * lattice.backward[first, tag]
    while at_least_this_long >= MIN_PROBABILITY:
        longer = 0.0
        if stop < len(lattice.emissions):
            path *= lattice.transitions[tag, goes_on] * lattice.emissions[stop, goes_on]
            longer = path * lattice.backward[stop, goes_on]
        yield Candidate(first, stop, concept, min(1.0, float(at_least_this_long - longer)))
        at_least_this_long, tag, stop = longer, goes_on, stop + 1
