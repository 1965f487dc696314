"""How likely a word is in an automaton that has not seen it, judged by its start and its end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from slu_port.ngram.trie import Floats
from slu_port.ngram.word_classes import stem


def _ending(word: str) -> str:
    return word[-2:]


@dataclass(frozen=True, eq=False)
class WordClasses:
    """One way of sorting words into classes. A last class holds whatever is new."""

    class_of: Callable[[str], str]
    weight: float
    numbers: dict[str, int]
    shares: csr_array
    """The share of each class's words that each automaton has seen."""
    usual_shares: Floats
    """The share of all words that each automaton has seen."""

    @classmethod
    def learn_all(cls, words: Sequence[str], seen: csr_array) -> list["WordClasses"]:
        """Stems and endings. `seen` has a one where an automaton (column) has seen a word."""
        return [cls._learn(stem, 0.5, words, seen), cls._learn(_ending, 0.3, words, seen)]

    @classmethod
    def _learn(
        cls, class_of: Callable[[str], str], weight: float, words: Sequence[str], seen: csr_array
    ) -> "WordClasses":
        numbers: dict[str, int] = {}
        classes = np.array([numbers.setdefault(class_of(word), len(numbers)) for word in words])
        weights = 1 / (np.bincount(classes)[classes] + 1)
        shape = (len(numbers) + 1, len(words))
        members = csr_array((weights, (classes, np.arange(len(words)))), shape)
        return cls(class_of, weight, numbers, members @ seen, (seen.sum(axis=0) + 1) / len(words))

    def lift(self, words: Sequence[str]) -> Floats:
        """What this view adds to each word's probability in each automaton, as a share of it."""
        classes = [self.numbers.get(self.class_of(word), len(self.numbers)) for word in words]
        return self.weight * (self.shares[classes].toarray() / self.usual_shares - 1)
