"""The weights of a linear-chain CRF, and its BIO tags as the sum of factors.

CRFsuite's cost grows with the square of the tag count. A chain over labels alone and a chain over
span edges alone cost a quarter of one over BIO tags, and what the second learns serves all labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.core.bio import OUTSIDE
from slu_port.models.weights import Floats, Indices, Keys, Weights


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


class Factor(NamedTuple):
    """A coarser view of BIO tags, and its share of their score."""

    view: Callable[[str], str]
    share: float


WHOLE = (Factor(str, 1.0),)
FACTORED = (
    Factor(lambda tag: f"label {tag[2:]}", 0.7),
    Factor(lambda tag: f"edge {tag[0]}", 0.3),
)


class Scheme(NamedTuple):
    """The BIO tags of a chain; the first is `OUTSIDE`."""

    tags: list[str]
    columns: Indices
    """Factors by BIO tags: which of the chain's own tags add up to each."""
    transitions: Floats
    continues: NDArray[np.bool]
    """Whether a tag (column) carries on the span of the tag before it (row)."""
    inner: Indices
    begins: Indices
    insides: Indices
    """The `I-` tags; the `B-` tags; and the `I-` tag of each of those, or -1."""

    @classmethod
    def of(cls, chain: Chain, *, factored: bool, strays: bool) -> "Scheme":
        """The BIO tags that the chain's own make up. With `strays`, `I-` follows any tag."""
        own = chain.states.labels
        if factored:
            labels = [tag[6:] for tag in own if tag.startswith("label ") and tag[6:]]
            edges = [edge for edge in "BI" if f"edge {edge}" in own]
            tags = [OUTSIDE, *(f"{edge}-{label}" for edge in edges for label in labels)]
        else:
            tags = [OUTSIDE, *(tag for tag in own if tag != OUTSIDE)]
        factors = FACTORED if factored else WHOLE
        columns = np.array([chain.states.columns_of(map(view, tags)) for view, _ in factors])
        transitions = chain.transitions[columns[:, :, None], columns[:, None, :]].sum(axis=0)
        label_ids = np.unique([tag[2:] for tag in tags], return_inverse=True)[1]
        same_label, inner = label_ids[:, None] == label_ids, np.array([t[0] == "I" for t in tags])
        if not strays:
            transitions[inner & ~same_label] = -np.inf
        numbers = {tag: number for number, tag in enumerate(tags)}
        begins = np.flatnonzero([tag[0] == "B" for tag in tags])
        insides = np.array([numbers.get(f"I{tags[at][1:]}", -1) for at in begins], np.intp)
        continues = inner & same_label
        return cls(tags, columns, transitions, continues, inner.nonzero()[0], begins, insides)

    def emissions(self, own: Floats) -> Floats:
        """Scores of BIO tags, from those of the chain's own tags."""
        first, *rest = (own.take(columns, axis=1) for columns in self.columns)
        return sum(rest, first)

    def opens_span(self, path: Indices, places: Indices) -> NDArray[np.bool]:
        """Which tokens carry on no span. As in conlleval, a stray `I-` opens one."""
        opens = places == 0
        opens[1:] |= ~self.continues[path[:-1], path[1:]]
        return opens
