"""The lower level: what each word of a sentence costs in each concept's n-gram automata."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.models.two_level.fst import Costs, to_costs
from slu_port.models.two_level.settings import TwoLevelSettings
from slu_port.models.two_level.word_classes import WordClasses
from slu_port.ngram.counts import Counts
from slu_port.ngram.kneser_ney import KneserNey
from slu_port.ngram.trie import END, MARKS, PAD, START, Ints, Sentence, Trie, Vocabulary

# A concept has few cues of its own, so they are mixed with those of all rows and of the intent.
ALL_ROWS_WEIGHT, INTENT_WEIGHT = 0.1, 0.2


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

    @classmethod
    def estimate(
        cls, counts: Counts, labels: Sequence[str | None], settings: TwoLevelSettings
    ) -> "WordModels":
        """`labels` are those of the concept automaton."""
        model, vocabulary = KneserNey.estimate(counts), counts.trie.vocabulary
        seen = model.kept[1 + len(MARKS) : 1 + len(vocabulary)].sign()
        rows = np.flatnonzero(np.diff(seen.indptr))
        words = [vocabulary.words[len(MARKS) + row] for row in rows.tolist()]
        classes = WordClasses.learn_all(words, seen[rows]) if settings.word_classes else []
        return cls(model, labels, settings.cues, len(words), classes)

    def costs(self, sentences: Sequence[Sentence], groups: Ints) -> WordCosts:
        """For sentences of one length, each in one of the concept automaton's groups."""
        n = len(self.labels)
        query, nodes, empty_segment = _questions(sentences, self.model.trie.order)
        table = self.model.probabilities(query, self._base(query.vocabulary))
        chances = table[nodes, : 2 * n]
        if self.cues:
            unlabelled = chances[..., : n + (self.labels[0] is None)]
            unlabelled *= 1 - ALL_ROWS_WEIGHT - INTENT_WEIGHT
            in_all, in_intent = table[nodes, 2 * n], table[nodes, 2 * n + groups]
            unlabelled += (ALL_ROWS_WEIGHT * in_all + INTENT_WEIGHT * in_intent)[..., None]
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
