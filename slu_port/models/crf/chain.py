"""The weights of a linear-chain CRF."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slu_port.models.weights import Floats, Keys, Weights


@dataclass(frozen=True, eq=False)
class Chain:
    """Weights of features for each tag, and of each tag (row) followed by another (column)."""

    states: Weights
    transitions: Floats

    @classmethod
    def pooled(cls, chains: Sequence["Chain"], *, mean: bool) -> "Chain":
        """The sum or the mean of chains, over all their tags."""
        states = Weights.pooled([chain.states for chain in chains], mean=mean)
        transitions = np.zeros((len(states.labels),) * 2, np.float32)
        for chain in chains:
            places = states.columns_of(chain.states.labels)
            transitions[np.ix_(places, places)] += chain.transitions
        return cls(states, transitions / len(chains) if mean else transitions)

    def emissions(self, features: Keys, strengths: Floats) -> Floats:
        """Scores, tokens by tags, for features and their strengths given as tokens by templates."""
        keys, key_ids = np.unique(features, return_inverse=True)
        known, rows = self.states.find(keys)
        lines = np.full(len(keys), len(known))  # unknown features share a last, empty line
        lines[known] = np.arange(len(known))
        table = self.states.dense(rows)
        return np.einsum("tf,tfl->tl", strengths, table.take(lines[key_ids], axis=0))
