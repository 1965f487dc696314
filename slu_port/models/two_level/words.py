"""The lower level: what each word of a sentence costs in each concept's n-gram automata."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slu_port.lang.tokens import stem
from slu_port.models.two_level.fst import Costs, to_costs
from slu_port.models.two_level.settings import Design, TwoLevelSettings
from slu_port.ngram.backoff import KneserNey
from slu_port.ngram.counts import (
    END,
    MARKS,
    PAD,
    START,
    Floats,
    Ints,
    NgramCounts,
    Sentence,
    Trie,
    Vocabulary,
)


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
        cls, words: Sequence[str], seen: csr_array, design: Design
    ) -> list["WordClasses"]:
        """Stems and endings. `seen` has a one where an automaton (column) has seen a word."""

        def start(word: str) -> str:
            return "0" if word.isdigit() else stem(word, design.stem_chars)

        return [
            cls._learn(start, design.stem_weight, words, seen),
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

    def lift(self, words: Sequence[str]) -> Floats:
        """What this view adds to each word's probability in each automaton, as a share of it."""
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
    """The word automata of all concepts, in the columns that `Tables.words` describes."""

    model: KneserNey
    labels: Sequence[str | None]
    cues: bool
    n_words: int
    classes: Sequence[WordClasses]
    design: Design

    @classmethod
    def estimate(
        cls,
        counts: NgramCounts,
        labels: Sequence[str | None],
        settings: TwoLevelSettings,
        design: Design,
    ) -> "WordModels":
        """`labels` are those of the concept automaton."""
        model, vocabulary = KneserNey.estimate(counts), counts.trie.vocabulary
        seen = model.kept[1 + len(MARKS) : 1 + len(vocabulary)].sign()
        rows = np.flatnonzero(np.diff(seen.indptr))
        words = [vocabulary.words[len(MARKS) + row] for row in rows.tolist()]
        classes = WordClasses.learn_all(words, seen[rows], design) if settings.word_classes else []
        return cls(model, labels, settings.cues, len(words), classes, design)

    def costs(self, sentences: Sequence[Sentence], groups: Ints) -> WordCosts:
        """For sentences of one length, each in one of the concept automaton's groups."""
        n, design = len(self.labels), self.design
        query, nodes, empty_segment = _questions(sentences, self.model.trie.order)
        table = self.model.probabilities(query, self._base(query.vocabulary))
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

    def _base(self, vocabulary: Vocabulary) -> NDArray[np.float32]:
        """What unigrams back off to, and so an unknown word's way through."""
        base = np.ones((len(vocabulary), self.model.kept.shape[1]), np.float32)
        for classes in self.classes:
            base[len(MARKS) :] += classes.lift(vocabulary.words[len(MARKS) :])
        base /= self.n_words + 2  # the segment's end and the unknown word count too
        return base


def _questions(sentences: Sequence[Sentence], order: int) -> tuple[Trie, Ints, int]:
    """The n-grams to look up; their nodes for reading and for closing; the empty segment's node."""
    vocabulary = Vocabulary(chain.from_iterable(sentences))
    windows = vocabulary.windows(sentences, order).reshape(len(sentences), -1, order)
    # No path is deeper in a segment than in the sentence, so any word can fill the padding.
    windows = np.maximum(windows[:, :-1], START).swapaxes(0, 1)
    reading = np.stack([_opening(windows, depth + 1) for depth in range(order)], axis=1)
    closing = np.concatenate([reading[..., 1:], np.full_like(reading[..., :1], END)], axis=-1)
    asked = np.stack([reading, closing])
    empty_segment = _opening(np.full((1, order), END), 1)
    query, nodes = Trie.of(vocabulary, np.r_[asked.reshape(-1, order), empty_segment])
    return query, nodes[:-1].reshape(asked.shape[:-1]), int(nodes[-1])


def _opening(windows: Ints, length: int) -> Ints:
    """The windows as they would be if a segment began with their last `length` words."""
    cut = windows.copy()
    if length < cut.shape[-1]:
        cut[..., :-length] = PAD
        cut[..., -length - 1] = START
    return cut
