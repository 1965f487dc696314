"""Inference in a linear-chain CRF, for many sentences at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slu_port.models.sentences import Sentences
from slu_port.models.weights import Floats, Indices, Keys, Weights

_LOWEST_SCORE = -100.0  # keeps every path possible, so that no sum underflows to zero


@dataclass(frozen=True, eq=False)
class Chain:
    """Weights of features for each tag, and of each tag (row) followed by another (column)."""

    tags: tuple[str, ...]
    states: Weights
    transitions: Floats

    def emissions(self, features: Keys) -> Floats:
        """Scores, tokens by tags, for features given as templates by tokens."""
        scores = np.zeros((features.shape[1], len(self.tags)), np.float32)
        for template in features:
            keys, key_ids = np.unique(template, return_inverse=True)
            known, rows = self.states.find(keys)
            table = self.states.add_up(rows, known, (len(keys), len(self.tags)))
            scores += table.astype(np.float32)[key_ids]
        return scores


def best_paths(emissions: Floats, transitions: Floats, sentences: Sentences) -> Indices:
    """Each token's tag on its sentence's best path, by Viterbi's algorithm."""
    best = emissions.astype(float)
    steps = list(_steps(sentences))
    for tokens in steps:
        before = best[tokens - 1]
        arriving = np.full_like(before, -np.inf)
        for tag, onward in enumerate(transitions):
            np.maximum(arriving, before[:, tag, None] + onward, out=arriving)
        best[tokens] += arriving
    tags = best.argmax(axis=1)
    for tokens in reversed(steps):
        tags[tokens - 1] = (best[tokens - 1] + transitions.T[tags[tokens]]).argmax(axis=1)
    return tags


def marginals(emissions: Floats, transitions: Floats, sentences: Sentences) -> Floats:
    """The probability of each tag at each token, by the forward-backward algorithm."""
    states = _exponentials(emissions - emissions.max(axis=1, keepdims=True))
    moves = _exponentials(transitions - transitions.max())
    forward, backward = states.copy(), np.ones_like(states)
    steps = list(_steps(sentences))
    for tokens in steps:
        forward[tokens] = _normalised((forward[tokens - 1] @ moves) * states[tokens])
    for tokens in reversed(steps):
        backward[tokens - 1] = _normalised((backward[tokens] * states[tokens]) @ moves.T)
    forward *= backward
    return _normalised(forward)


def _steps(sentences: Sentences) -> Iterator[Indices]:
    """The second token of every sentence that has one, then the third, and so on."""
    starts, lengths = sentences.starts, sentences.lengths
    for place in range(1, lengths.max(initial=0)):
        yield starts[lengths > place] + place


def _exponentials(scores: Floats) -> Floats:
    return np.exp(scores.clip(min=_LOWEST_SCORE), dtype=float)


def _normalised(rows: Floats) -> Floats:
    rows /= rows.sum(axis=1, keepdims=True)
    return rows
