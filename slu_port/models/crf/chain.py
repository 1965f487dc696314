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
        n_tokens, n_templates = features.shape
        known, rows = self.states.find(features.ravel())
        return self.states.add_up(rows, known // n_templates, n_tokens, strengths.take(known))
