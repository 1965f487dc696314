"""Dev text, ready for many models to be tried on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slu_port.core.errors import CorpusError
from slu_port.ngram.pool import spoken_sentences
from slu_port.ngram.trie import UNKNOWN, Floats, Ints, Trie, Vocabulary

_EM_STEPS = 100


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`events` holds the node of each known word and each sentence end."""

    trie: Trie
    events: Ints

    @classmethod
    def of(cls, lines: Sequence[str], vocabulary: Vocabulary, order: int) -> "HeldOut":
        """Unknown words are left out, as they are of every perplexity."""
        if not (sentences := spoken_sentences(lines)):
            raise CorpusError("the dev text has no words; give it some sentences, or leave it out")
        trie, nodes = Trie.of(vocabulary, vocabulary.windows(sentences, order))
        return cls(trie, nodes[trie.last_words[nodes] != UNKNOWN])


def perplexity(chances: Floats) -> float:
    """From the probability of each event."""
    return float(np.exp(-np.log(chances).mean()))


def fit_weights(chances: Floats) -> Floats:
    """The mixture of models (rows) that makes the events (columns) likeliest, by EM.

    Each model is given one event more, so that a small dev set cannot switch it off.
    """
    weights = np.full(len(chances), 1 / len(chances))
    for _ in range(_EM_STEPS):
        explained = weights * (chances @ (1 / (weights @ chances))) + 1
        weights = explained / explained.sum()
    return weights
