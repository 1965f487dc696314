"""A set of n-grams as sorted arrays, so that counts and probabilities are plain vectors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Sentence = tuple[str, ...]

MARKS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(MARKS))
PAD = -1
ROOT = 0


class Vocabulary:
    """The three marks, then the words in sorted order."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = (*MARKS, *sorted(set(words).difference(MARKS)))
        self._ids = {word: index for index, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def ids(self, words: Iterable[str]) -> Ints:
        """Each word's number, or UNKNOWN."""
        return np.fromiter(map(self._ids.get, words, repeat(UNKNOWN)), np.int64)

    def windows(self, sentences: Sequence[Sentence], order: int) -> Ints:
        """A row for each word and each sentence end: the n-gram that ends there, padded left."""
        lengths = event_counts(sentences)
        stops = np.cumsum(lengths)
        stream = np.insert(self.ids(chain.from_iterable(sentences)), np.cumsum(lengths - 1), END)
        positions = np.arange(len(stream)) - np.repeat(stops - lengths, lengths)
        columns = [
            np.select(
                [positions >= back, positions == back - 1], [np.roll(stream, back), START], PAD
            )
            for back in reversed(range(order))
        ]
        return np.stack(columns, axis=1)


def event_counts(sentences: Sequence[Sentence]) -> Ints:
    """How many predictions each sentence takes: one for each word, and one for its end."""
    return np.array([len(sentence) + 1 for sentence in sentences], np.int64)


def padded(ngrams: Ints, order: int) -> Ints:
    """Rows of words, padded on the left to be `order` wide."""
    return np.pad(ngrams, ((0, 0), (order - ngrams.shape[1], 0)), constant_values=PAD)


@dataclass(frozen=True, eq=False)
class Trie:
    """Numbered n-grams, shortest first, with every prefix and suffix of each.

    Node 0 is the empty context and node `1 + w` the word `w`. One more node than there are
    n-grams, `missing`, stands for any that is absent.
    """

    vocabulary: Vocabulary
    keys: Ints
    """For each node after the root, its parent times the vocabulary's size, plus its last word."""
    order: int

    @classmethod
    def of(cls, vocabulary: Vocabulary, windows: Ints) -> tuple["Trie", Ints]:
        """The trie of these n-grams, and the node of each."""
        size, order = len(vocabulary), windows.shape[1]
        keys, first = [np.arange(size)], 1 + size
        nodes = np.where(windows == PAD, PAD, windows + 1)  # of the n-grams at each offset
        whole = nodes[:, -1]
        for length in range(2, order + 1):
            present = nodes[:, :-1] != PAD
            wanted = nodes[:, :-1][present] * size + windows[:, length - 1 :][present]
            distinct, ranks = np.unique(wanted, return_inverse=True)
            nodes = np.full(present.shape, PAD)
            nodes[present] = first + ranks
            whole = np.where(present[:, -1], nodes[:, -1], whole)
            keys.append(distinct)
            first += len(distinct)
        return cls(vocabulary, np.concatenate(keys), order), whole

    def __len__(self) -> int:
        return len(self.keys) + 2

    @property
    def missing(self) -> int:
        """The node of any n-gram that is not here."""
        return len(self) - 1

    @cached_property
    def parents(self) -> Ints:
        """Each n-gram without its last word."""
        return np.r_[self.missing, self.keys // len(self.vocabulary), self.missing]

    @cached_property
    def last_words(self) -> Ints:
        """Each n-gram's last word."""
        return np.r_[UNKNOWN, self.keys % len(self.vocabulary), UNKNOWN]

    @cached_property
    def levels(self) -> tuple[slice, ...]:
        """The nodes of the unigrams, of the bigrams, and so on."""
        bounds = [1]
        for _ in range(self.order):
            bounds.append(1 + int(np.searchsorted(self.keys, bounds[-1] * len(self.vocabulary))))
        return tuple(slice(start, stop) for start, stop in pairwise(bounds))

    @cached_property
    def suffixes(self) -> Ints:
        """Each n-gram without its first word."""
        suffixes = np.full(len(self), self.missing)
        suffixes[self.levels[0]] = ROOT
        for level in self.levels[1:]:
            suffixes[level] = self.children(suffixes[self.parents[level]], self.last_words[level])
        return suffixes

    def children(self, nodes: Ints, words: Ints) -> Ints:
        """The nodes' n-grams, each with one word added."""
        wanted = nodes * len(self.vocabulary) + words
        places = np.minimum(np.searchsorted(self.keys, wanted), len(self.keys) - 1)
        return np.where(self.keys[places] == wanted, places + 1, self.missing)

    def locate(self, other: "Trie", symbols: Ints | None = None) -> Ints:
        """Our node for each node of another trie.

        `symbols` holds our word for each of its words; by default, the one spelt the same.
        """
        if symbols is None:
            symbols = self.vocabulary.ids(other.vocabulary.words)
        words = symbols[other.last_words]
        nodes = np.full(len(other), self.missing)
        nodes[ROOT] = ROOT
        for level in other.levels:
            nodes[level] = self.children(nodes[other.parents[level]], words[level])
        return nodes

    def ngrams(self) -> Iterator[Ints]:
        """For each length, a row of words for each n-gram."""
        rows, first = np.empty((1, 0), np.int64), ROOT
        for level in self.levels:
            rows = np.c_[rows[self.parents[level] - first], self.last_words[level]]
            first = level.start
            yield rows
