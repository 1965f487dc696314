"""Inference in a linear chain, for many sentences at once."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from slu_port.models.sentences import Sentences
from slu_port.models.weights import Floats, Indices

_LOWEST_SCORE = -80.0  # keeps every path possible, so that no sum underflows to zero


class Trellis:
    """Tag scores, in order of place in the sentence, so that each step is one slice."""

    def __init__(self, emissions: Floats, sentences: Sentences) -> None:
        longest_first = -sentences.lengths[sentences.owners]
        order = np.lexsort((longest_first, sentences.places))
        self._emissions, self._back_in_order = emissions[order], order.argsort()
        self._steps = _steps(np.bincount(sentences.places).tolist())

    def best_paths(self, transitions: Floats) -> Indices:
        """Each token's tag on its sentence's best path, by Viterbi's algorithm."""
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

    def marginals(self, moves: Floats) -> Floats:
        """The probability of each tag at each token. `moves` are the transitions' `odds`."""
        states = odds(self._emissions - self._emissions.max(axis=1, keepdims=True))
        forward = states.copy()
        for before, here in self._steps:
            forward[here] *= _normalised(forward[before] @ moves)
        for before, here in reversed(self._steps):
            backward = _normalised(states[here] @ moves.T)
            states[before] *= backward
            forward[before] *= backward
        return _normalised(forward)[self._back_in_order]


def odds(scores: Floats) -> Floats:
    """The exponentials of scores that are at most zero."""
    return np.exp(np.maximum(scores, _LOWEST_SCORE)).astype(float)


def _steps(counts: Sequence[int]) -> list[tuple[slice, slice]]:
    """For each place but the first, the tokens there and the tokens just before them."""
    starts = pairwise(accumulate(counts[:-1], initial=0))
    return [
        (slice(before, before + count), slice(here, here + count))
        for (before, here), count in zip(starts, counts[1:], strict=True)
    ]


def _normalised(rows: Floats) -> Floats:
    rows /= np.add.reduce(rows, axis=1, keepdims=True)
    return rows
