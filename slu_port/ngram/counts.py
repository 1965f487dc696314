"""N-grams and their counts, as sorted arrays and sparse tables.

A `Trie` gives each n-gram a number, so that counts and probabilities are plain vectors. A text is
indexed once, and the counts of any subset or weighting of its sentences then cost one product.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat

import numpy as np
from scipy.sparse import csr_array

from slu_port.core.arrays import Floats, Ints
from slu_port.core.errors import CorpusError

Sentence = tuple[str, ...]

MARKS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(MARKS))
PAD = -1
ROOT = 0


class Vocabulary:
    """Numbers for words: first the three marks, then the words in sorted order."""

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
        lengths = count_events(sentences)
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


def count_events(sentences: Sequence[Sentence]) -> Ints:
    """Count the predictions in each sentence: one for each word, and one for its end."""
    return np.array([len(sentence) + 1 for sentence in sentences], np.int64)


def pad_ngrams(ngrams: Ints, order: int) -> Ints:
    """Pad rows of words on the left, to be `order` wide."""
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
            new_keys, ranks = np.unique(wanted, return_inverse=True)
            nodes = np.full(present.shape, PAD)
            nodes[present] = first + ranks
            whole = np.where(present[:, -1], nodes[:, -1], whole)
            keys.append(new_keys)
            first += len(new_keys)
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


@dataclass(frozen=True, eq=False)
class NgramCounts:
    """How often each n-gram (row) is the longest that ends at a word, in each model (column)."""

    trie: Trie
    table: csr_array

    @classmethod
    def of(cls, vocabulary: Vocabulary, windows: Ints) -> "NgramCounts":
        """One model's counts, from `Vocabulary.windows`."""
        trie, nodes = Trie.of(vocabulary, windows)
        return cls(trie, csr_array(np.bincount(nodes, minlength=len(trie))[:, None], dtype=float))


@dataclass(frozen=True, eq=False)
class IndexedText:
    """The n-grams of some sentences, each of which is counted towards one of several models."""

    trie: Trie
    cells: csr_array
    """Which n-grams occur in which models."""
    occurrences: csr_array
    """For each of those cells, its count in each sentence."""

    @classmethod
    def of(
        cls,
        sentences: Sequence[Sentence],
        order: int,
        vocabulary: Vocabulary | None = None,
        models: Ints | None = None,
        width: int = 1,
    ) -> "IndexedText":
        """Index the sentences. `models` says to which of `width` models each belongs."""
        vocabulary = vocabulary or Vocabulary(chain.from_iterable(sentences))
        trie, nodes = Trie.of(vocabulary, vocabulary.windows(sentences, order))
        owners = np.repeat(np.arange(len(sentences)), count_events(sentences))
        models = np.zeros(len(sentences), np.int64) if models is None else models
        distinct, cell_of = np.unique(nodes * width + models[owners], return_inverse=True)
        cells = csr_array((np.ones(len(distinct)), np.divmod(distinct, width)), (len(trie), width))
        shape = (len(distinct), len(sentences))
        return cls(trie, cells, csr_array((np.ones(len(nodes)), (cell_of, owners)), shape))

    def counts(self, times: Floats) -> NgramCounts:
        """The counts when each sentence is taken so many times."""
        table = self.cells.copy()
        table.data = self.occurrences @ times
        table.eliminate_zeros()
        return NgramCounts(self.trie, table)


@dataclass(frozen=True, eq=False)
class TextPool:
    """The distinct sentences of named texts, and how many times each text has each."""

    sentences: Sequence[Sentence]
    index: IndexedText
    times: Mapping[str, Floats]

    @classmethod
    def of(
        cls, tallies: Mapping[str, Counter[Sentence]], order: int, vocabulary: Vocabulary | None
    ) -> "TextPool":
        """Index the texts' sentences. The vocabulary is by default the words of all of them."""
        sentences = list(dict.fromkeys(chain.from_iterable(tallies.values())))
        if not sentences:
            raise CorpusError(
                f"{', '.join(tallies) or 'the texts'}: no words to build a language model from; "
                "give one sentence a line"
            )
        times = {
            name: np.array([tally.get(sentence, 0) for sentence in sentences], float)
            for name, tally in tallies.items()
        }
        return cls(sentences, IndexedText.of(sentences, order, vocabulary), times)

    def union(self, names: Iterable[str]) -> NgramCounts:
        """The counts of these texts end to end."""
        return self.index.counts(np.sum([self.times[name] for name in names], axis=0))

    def without_repeats(self) -> NgramCounts:
        """The counts of all texts, with each sentence as often as in the text that has it most."""
        return self.index.counts(np.max(list(self.times.values()), axis=0))
