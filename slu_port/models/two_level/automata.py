"""The automata of both levels, estimated from the n-gram counts that a model stores.

The upper level says which concept follows which. The lower says what each word of a sentence costs
in each concept.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slu_port.core.arrays import Floats, Ints
from slu_port.lang.tokens import Spelling, stem
from slu_port.models.two_level import TwoLevelSettings
from slu_port.ngram.backoff import KneserNey
from slu_port.ngram.counts import (
    END,
    MARKS,
    PAD,
    ROOT,
    START,
    NgramCounts,
    Sentence,
    Trie,
    Vocabulary,
)

NULL = ""
"""The concept of unlabelled words. Any other is a colon and its label, so none is a mark."""
Costs = NDArray[np.float32]
"""Negative natural logarithms of probabilities."""
Fst = Any
# OpenFst's file has a header, then each state's final cost and arc count, then its arcs.
_HEADER = struct.Struct("=ii6si8siiQqqq")
_MAGIC, _VERSION, _MUTABLE = 2125659606, 2, 3
_STATE_WORDS, _ARC_WORDS = 3, 4
_FIRST = len(MARKS)


class TwoLevelDesign(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What else a model's answers depend on. Defaults serve folders that record none."""

    spelling: Spelling = Spelling()
    prior_count: float = 5
    """Keeps a concept that an intent has not shown within reach."""
    all_rows_weight: float = 0.1
    intent_weight: float = 0.2
    """A concept has few cues of its own, so those of all rows and of the intent are mixed in."""
    stem_chars: int = 4
    stem_weight: float = 0.5
    ending_chars: int = 2
    ending_weight: float = 0.3
    sharpness: float = 0.5
    """Generative scores are too sure of themselves."""


def to_costs(probabilities: NDArray[np.float32]) -> Costs:
    """Turn probabilities into costs, in place."""
    with np.errstate(divide="ignore"):
        return np.negative(np.log(probabilities, out=probabilities), out=probabilities)


class Arcs(NamedTuple):
    """Arcs as columns. A number stands for a whole column of it."""

    sources: Ints
    targets: Ints
    costs: Costs
    inputs: Ints | int = 0
    outputs: Ints | int = 0

    def where(self, wanted: NDArray[np.bool_]) -> "Arcs":
        """Keep only the wanted arcs."""
        return Arcs._make(column[wanted] for column in np.broadcast_arrays(*self))


def build_automata(arcs: Sequence[Arcs], finals: Costs, bounds: Ints) -> Iterator[Fst]:
    """Build an automaton for each range of states between two `bounds`; it starts at the first.

    They go through OpenFst's file format. By `add_arc`, parsing took a fifth longer, and the
    concept automaton, which a search builds for every subset, took 27 times as long.
    """
    import pynini

    columns: list[NDArray[Any]] = [
        np.concatenate(parts)
        for parts in zip(*(np.broadcast_arrays(*a) for a in arcs), strict=True)
    ]
    order = np.argsort(columns[0], kind="stable")
    sources, targets, costs, inputs, outputs = (column[order] for column in columns)
    first_arcs = np.searchsorted(sources, np.arange(len(finals) + 1))
    states = _STATE_WORDS * np.arange(len(finals) + 1) + _ARC_WORDS * first_arcs
    words = np.zeros(states[-1], np.int32)
    words[states[:-1]] = finals.astype(np.float32).view(np.int32)
    words[states[:-1] + 1] = np.diff(first_arcs)
    places = _STATE_WORDS * (sources + 1) + _ARC_WORDS * np.arange(len(sources))
    words[places], words[places + 1] = inputs, outputs
    words[places + 2] = costs.astype(np.float32).view(np.int32)
    words[places + 3] = targets - np.repeat(bounds[:-1], np.diff(bounds))[sources]
    for first, stop in pairwise(bounds.tolist()):
        header = _HEADER.pack(
            _MAGIC, 6, b"vector", 8, b"standard", _VERSION, 0, _MUTABLE, 0, stop - first, 0
        )
        yield pynini.Fst.read_from_string(header + words[states[first] : states[stop]].tobytes())


@dataclass(frozen=True, eq=False)
class ConceptAutomaton:
    """Accepts a group's number plus one, then each concept's number plus one.

    Group 0 is all rows, and the others are the intents. Each state has an arc for every concept,
    since pynini has no failure arcs and backing off by epsilon is inexact.
    """

    fst: Fst
    labels: tuple[str | None, ...]
    """Each concept's label; the null concept has none."""
    typical_costs: Costs
    """For each group, the cost of each concept out of context."""

    @classmethod
    def estimate(cls, counts: NgramCounts, prior_count: float) -> "ConceptAutomaton":
        """Estimate it from the counts of concept sequences, which have a column for each group."""
        trie, model = counts.trie, KneserNey.estimate(counts)
        names = trie.vocabulary.words[_FIRST:]
        frequencies = _count_concepts(counts)
        seen = frequencies[0] > 0
        states = _States.of(model)
        chances, targets = states.list_transitions(seen / seen.sum())
        groups = np.arange(counts.table.shape[1])
        roots = np.maximum(states.find(np.full(len(groups), ROOT), groups), 0)
        fst = _build_automaton(
            to_costs(chances.astype(np.float32)), targets, starts=targets[roots, START]
        )
        labels = tuple(None if name == NULL else name[1:] for name in names)
        typical = (frequencies + prior_count * chances[roots])[:, _FIRST:]
        typical /= typical.sum(axis=1, keepdims=True)
        return cls(fst, labels, to_costs(typical.astype(np.float32)))


def _count_concepts(counts: NgramCounts) -> Floats:
    """Count how often each group (row) has each concept."""
    cells = counts.table.tocoo()
    frequencies = np.zeros((cells.shape[1], len(counts.trie.vocabulary)))
    np.add.at(frequencies, (cells.col, counts.trie.last_words[cells.row]), cells.data)
    return frequencies


@dataclass(frozen=True, eq=False)
class _States:
    """A state for each context that a group has shown, in the order of `model.totals`."""

    model: KneserNey
    contexts: Ints
    groups: Ints

    @classmethod
    def of(cls, model: KneserNey) -> "_States":
        contexts, groups = model.totals.tocoo().coords
        return cls(model, contexts.astype(np.int64), groups.astype(np.int64))

    def find(self, contexts: Ints, groups: Ints) -> Ints:
        """Find the state of each context in each group, or -1."""
        width = self.model.totals.shape[1]
        keys, wanted = self.contexts * width + self.groups, contexts * width + groups
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[places] == wanted, places, -1)

    def list_transitions(self, base: Floats) -> tuple[Floats, Ints]:
        """For each state and word, give its probability and the state that it leads to."""
        model, trie = self.model, self.model.trie
        totals, kept = model.totals.data, model.kept.tocoo()
        owners = self.find(trie.parents[kept.row], kept.col)
        chances = np.zeros((len(totals), len(base)))
        chances[owners, trie.last_words[kept.row]] = kept.data / totals[owners]
        targets = np.full(chances.shape, -1)
        longer = np.flatnonzero(self.contexts != ROOT)
        parents = self.find(trie.parents[self.contexts[longer]], self.groups[longer])
        targets[parents, trie.last_words[self.contexts[longer]]] = longer
        shorter = self.find(trie.suffixes[self.contexts], self.groups)
        for level in (slice(ROOT, 1), *trie.levels):
            rows = np.arange(model.totals.indptr[level.start], model.totals.indptr[level.stop])
            lower = chances[shorter[rows]] if level.start else base
            chances[rows] += (model.freed.data[rows] / totals[rows])[:, None] * lower
            inherited = targets[shorter[rows]] if level.start else rows[:, None]
            targets[rows] = np.where(targets[rows] < 0, inherited, targets[rows])
        return chances, targets


def _build_automaton(costs: Costs, targets: Ints, starts: Ints) -> Fst:
    """Build the concept automaton. State 0 is a new start, which reads the group."""
    groups = np.arange(1, len(starts) + 1)
    sources, words = np.nonzero(np.isfinite(costs[:, _FIRST:]))
    concepts, cells = words + 1, (sources, words + _FIRST)
    arcs = [
        Arcs(np.zeros_like(groups), starts + 1, np.zeros(len(groups), np.float32), groups, groups),
        Arcs(sources + 1, targets[cells] + 1, costs[cells], concepts, concepts),
    ]
    (fst,) = build_automata(arcs, np.r_[np.inf, costs[:, END]], np.array([0, len(costs) + 1]))
    return fst.arcsort("ilabel")


@dataclass(frozen=True, eq=False)
class WordClasses:
    """Judges a word that an automaton has not seen by its class. A last class holds what is new."""

    class_of: Callable[[str], str]
    weight: float
    numbers: dict[str, int]
    shares: csr_array
    """The share of each class's words that each automaton has seen."""
    usual_shares: Floats
    """The share of all words that each automaton has seen."""

    @classmethod
    def learn_all(
        cls, words: Sequence[str], seen: csr_array, design: TwoLevelDesign
    ) -> list["WordClasses"]:
        """Learn stems and endings. `seen` has a one where an automaton (column) saw a word."""

        def classify_start(word: str) -> str:
            return "0" if word.isdigit() else stem(word, design.stem_chars)

        return [
            cls._learn(classify_start, design.stem_weight, words, seen),
            cls._learn(
                lambda word: word[-design.ending_chars :], design.ending_weight, words, seen
            ),
        ]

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

    def measure_lift(self, words: Sequence[str]) -> Floats:
        """Measure what its class adds to each word's probability in each automaton, as a share."""
        classes = [self.numbers.get(self.class_of(word), len(self.numbers)) for word in words]
        return self.weight * (self.shares[classes].toarray() / self.usual_shares - 1)


class WordCosts(NamedTuple):
    """Costs by position, depth, sentence and automaton: each concept's cues, then its own words.

    A word's depth is how many come before it in its segment, up to the length of a context.
    """

    reading: Costs
    closing: Costs
    """Of ending the segment after the word."""
    no_cue: Costs
    """Of each concept coming without a cue."""


@dataclass(frozen=True, eq=False)
class WordModels:
    """The word automata of all concepts, in the columns that `LevelCounts.words` describes."""

    model: KneserNey
    labels: Sequence[str | None]
    cues: bool
    n_words: int
    classes: Sequence[WordClasses]
    design: TwoLevelDesign

    @classmethod
    def estimate(
        cls,
        counts: NgramCounts,
        labels: Sequence[str | None],
        settings: TwoLevelSettings,
        design: TwoLevelDesign,
    ) -> "WordModels":
        """Estimate them from their counts. `labels` are those of the concept automaton."""
        model, vocabulary = KneserNey.estimate(counts), counts.trie.vocabulary
        seen = model.kept[1 + len(MARKS) : 1 + len(vocabulary)].sign()
        rows = np.flatnonzero(np.diff(seen.indptr))
        words = [vocabulary.words[len(MARKS) + row] for row in rows.tolist()]
        classes = WordClasses.learn_all(words, seen[rows], design) if settings.word_classes else []
        return cls(model, labels, settings.cues, len(words), classes, design)

    def measure_costs(self, sentences: Sequence[Sentence], groups: Ints) -> WordCosts:
        """Cost sentences of one length, each in one of the concept automaton's groups."""
        n, design = len(self.labels), self.design
        query, nodes, empty_segment = _list_queries(sentences, self.model.trie.order)
        table = self.model.probabilities(query, self._estimate_base(query.vocabulary))
        chances = table[nodes, : 2 * n]
        if self.cues:
            unlabelled = chances[..., : n + (self.labels[0] is None)]
            unlabelled *= 1 - design.all_rows_weight - design.intent_weight
            in_all, in_intent = table[nodes, 2 * n], table[nodes, 2 * n + groups]
            unlabelled += (design.all_rows_weight * in_all + design.intent_weight * in_intent)[
                ..., None
            ]
            no_cue = table[empty_segment, :n]
        else:
            chances[..., :n], no_cue = 0, np.ones(n, np.float32)
        reading, closing = to_costs(chances)
        return WordCosts(reading, closing, to_costs(no_cue))

    def _estimate_base(self, vocabulary: Vocabulary) -> NDArray[np.float32]:
        """Estimate what unigrams back off to, which is an unknown word's way through."""
        base = np.ones((len(vocabulary), self.model.kept.shape[1]), np.float32)
        for classes in self.classes:
            base[len(MARKS) :] += classes.measure_lift(vocabulary.words[len(MARKS) :])
        base /= self.n_words + 2  # the segment's end and the unknown word count too
        return base


def _list_queries(sentences: Sequence[Sentence], order: int) -> tuple[Trie, Ints, int]:
    """List the n-grams to look up, their nodes for reading and closing, and the empty segment's."""
    vocabulary = Vocabulary(chain.from_iterable(sentences))
    windows = vocabulary.windows(sentences, order).reshape(len(sentences), -1, order)
    # No path is deeper in a segment than in the sentence, so any word can fill the padding.
    windows = np.maximum(windows[:, :-1], START).swapaxes(0, 1)
    reading = np.stack([_cut_windows(windows, depth + 1) for depth in range(order)], axis=1)
    closing = np.concatenate([reading[..., 1:], np.full_like(reading[..., :1], END)], axis=-1)
    asked = np.stack([reading, closing])
    empty_segment = _cut_windows(np.full((1, order), END), 1)
    query, nodes = Trie.of(vocabulary, np.r_[asked.reshape(-1, order), empty_segment])
    return query, nodes[:-1].reshape(asked.shape[:-1]), int(nodes[-1])


def _cut_windows(windows: Ints, length: int) -> Ints:
    """Cut the windows as if a segment began with their last `length` words."""
    cut = windows.copy()
    if length < cut.shape[-1]:
        cut[..., :-length] = PAD
        cut[..., -length - 1] = START
    return cut
