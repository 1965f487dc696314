"""Inference in a linear chain, for many sentences at once."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from slu_port.core.arrays import Floats, Ints, join_ranges

_LOWEST_SCORE = -80.0  # keeps every path possible, so that no sum underflows to zero


class LikelySpan(NamedTuple):
    """The probability that exactly the tokens `first` to `last` are the concept of this number."""

    first: int
    last: int
    concept: int
    probability: float


class Trellis:
    """Tag scores, in order of place in the sentence, so that each step is one slice."""

    def __init__(self, emissions: Floats, lengths: Ints) -> None:
        """`emissions` are tokens by tags, for sentences of these `lengths` laid end to end."""
        places = join_ranges(np.zeros_like(lengths), lengths)
        self._left = lengths.repeat(lengths) - places - 1
        order = np.lexsort((-lengths.repeat(lengths), places))
        self._emissions, self._back_in_order = emissions[order], order.argsort()
        self._steps = _list_steps(np.bincount(places).tolist())

    def find_best_paths(self, transitions: Floats) -> Ints:
        """Find each token's tag on its sentence's best path, by Viterbi's algorithm."""
        best = self._emissions.astype(float)
        for before, here in self._steps:
            arriving = np.full_like(best[here], -np.inf)
            for tag, onward in enumerate(transitions):
                np.maximum(arriving, best[before, tag, None] + onward, out=arriving)
            best[here] += arriving
        tags = best.argmax(axis=1)
        for before, here in reversed(self._steps):
            tags[before] = (best[before] + transitions.T[tags[here]]).argmax(axis=1)
        return tags[self._back_in_order]

    def find_marginals(self, moves: Floats) -> Floats:
        """Find the probability of each tag at each token. `moves` are the transitions' odds."""
        return self._forward_backward(moves)[0]

    def find_likely_spans(
        self, moves: Floats, begins: Ints, insides: Ints, least: float
    ) -> list[LikelySpan]:
        """In order, the likeliest spans that do not overlap, down to the probability `least`.

        `begins` and `insides` hold each concept's two tags, or -1 where it has no second. The
        single best path would drop a concept whose probability is split among several extents.
        """
        marginals, onward = self._forward_backward(moves)
        firsts, concepts = np.nonzero(marginals[:, begins] >= least)
        lasts, tags = firsts, begins[concepts]
        this_long = marginals[firsts, tags]  # or longer
        found: list[LikelySpan] = []
        while len(firsts):
            nexts = np.minimum(lasts + 1, len(onward) - 1)
            ways = moves[tags] * onward[nexts]
            tags = insides[concepts]
            goes_on = ways[np.arange(len(tags)), tags] / ways.sum(axis=1)
            longer = this_long * goes_on * ((self._left[lasts] > 0) & (tags >= 0))
            columns = firsts, lasts, concepts, this_long - longer
            found += map(LikelySpan, *(c[columns[-1] >= least].tolist() for c in columns))
            firsts, lasts, concepts, tags, this_long = (
                column[longer >= least] for column in (firsts, nexts, concepts, tags, longer)
            )
        return _keep_apart(found)

    def _forward_backward(self, moves: Floats) -> tuple[Floats, Floats]:
        """The marginals, and each tag's weight given only its own token and those after it."""
        states = to_odds(self._emissions - self._emissions.max(axis=1, keepdims=True))
        forward = states.copy()
        for before, here in self._steps:
            forward[here] *= _normalise(forward[before] @ moves)
        for before, here in reversed(self._steps):
            backward = _normalise(states[here] @ moves.T)
            states[before] *= backward
            forward[before] *= backward
        return _normalise(forward)[self._back_in_order], states[self._back_in_order]


def _keep_apart(spans: Sequence[LikelySpan]) -> list[LikelySpan]:
    chosen, taken = [], set[int]()
    for span in sorted(spans, key=lambda span: -span.probability):
        if taken.isdisjoint(covered := range(span.first, span.last + 1)):
            taken.update(covered)
            chosen.append(span)
    return sorted(chosen)


def to_odds(scores: Floats) -> Floats:
    """Turn scores that are at most zero into odds."""
    return np.exp(np.maximum(scores, _LOWEST_SCORE)).astype(float)


def _list_steps(counts: Sequence[int]) -> list[tuple[slice, slice]]:
    """For each place but the first, the tokens there and the tokens just before them."""
    starts = pairwise(accumulate(counts[:-1], initial=0))
    return [
        (slice(before, before + count), slice(here, here + count))
        for (before, here), count in zip(starts, counts[1:], strict=True)
    ]


def _normalise(rows: Floats) -> Floats:
    rows /= np.add.reduce(rows, axis=1, keepdims=True)
    return rows
