"""Several models interpolated into one back-off model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.trie import Floats, Ints, Trie, Vocabulary, padded


@dataclass(frozen=True, eq=False)
class Component:
    """A model over symbols, each of which stands for one or more words of the mixture."""

    model: BackoffModel
    symbols: Ints
    """Each word's symbol."""
    shares: Floats
    """P(word | its symbol)."""
    ngrams: Sequence[Ints]
    """The word n-grams that the mixture must list to show what this model knows."""

    @classmethod
    def of_words(cls, model: BackoffModel, vocabulary: Vocabulary) -> "Component":
        """The words that the model lacks share its `<unk>`."""
        symbols = model.trie.vocabulary.ids(vocabulary.words)
        words = vocabulary.ids(model.trie.vocabulary.words)
        ngrams = [words[rows] for rows in model.trie.ngrams()]
        return cls(model, symbols, 1 / np.bincount(symbols)[symbols], ngrams)

    def probabilities(self, query: Trie) -> Floats:
        """P(last word | the others) for each node of a trie over the mixture's words."""
        return self.model.probabilities(query, self.symbols) * self.shares[query.last_words]


def merge(
    components: Sequence[Component], weights: Floats, vocabulary: Vocabulary, order: int
) -> BackoffModel:
    """Listed n-grams get the mixture's exact probability, and the rest back off."""
    ngrams = [rows for part in components for rows in part.ngrams if rows.shape[1] <= order]
    trie, _ = Trie.of(vocabulary, np.concatenate([padded(rows, order) for rows in ngrams]))
    listed = np.zeros(len(trie))
    for weight, component in zip(weights, components, strict=True):
        listed += weight * component.probabilities(trie)
    return BackoffModel.normalised(trie, listed)
