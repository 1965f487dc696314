"""Classifying a text by its character n-grams and word pairs, into intents or responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.arrays import Floats, Ints, decode_array, encode_array
from slu_port.core.manifest import Files, nested, unnested
from slu_port.core.utterance import RankedIntent, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.features import Keys, Sentences, Weights, conjoin, keys_of

RANKING_LENGTH = 10


class NgramDesign(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """All that answers depend on besides the weights. Defaults serve folders that record none."""

    spelling: Spelling = Spelling()
    ngram_sizes: tuple[int, ...] = (3, 4, 5)
    longest_word: int = 40
    stem_chars: int = 4
    pair_offsets: tuple[int, ...] = (-1, -2)
    pair_weight: float = 1.3
    sharpness: float = 6.0
    """Turns margins into roughly calibrated probabilities."""
    bias_trust: float = 0.01
    """With no known feature only the biases speak, and they prove nothing."""


@lru_cache(maxsize=1 << 15)
def _hash_word(word: str, design: NgramDesign) -> Keys:
    padded = f" {word[: design.longest_word]} "
    ngrams = (padded[i : i + n] for n in design.ngram_sizes for i in range(len(padded) - n + 1))
    return keys_of([f"word{padded}", *ngrams])


class NgramFeatures:
    """The features of texts. A word's n-grams are listed once, however often it occurs."""

    def __init__(self, texts: Sequence[str], design: NgramDesign) -> None:
        self.sentences = sentences = Sentences(texts, design.spelling)
        folded = list(map(design.spelling.fold, sentences.vocabulary))
        by_word = [_hash_word(word, design) for word in folded]
        stems = keys_of(word[: design.stem_chars] for word in folded)[sentences.word_ids]
        pairs = conjoin(stems, sentences.around(stems, design.pair_offsets))
        self.n_words, self.n_texts = len(by_word), len(texts)
        self.keys = np.concatenate([*by_word, *pairs])
        words = np.arange(self.n_words).repeat([len(keys) for keys in by_word])
        # A key belongs to a word or, numbered after the words, to a text.
        self.owners = np.concatenate([words, *[self.n_words + sentences.owners] * len(pairs)])

    def add_words(self, by_owner: Floats) -> Floats:
        """Add to each text's line the lines of its words."""
        sums, worded = by_owner[self.n_words :], self.sentences.lengths > 0
        starts = self.sentences.starts[worded]
        sums[worded] += np.add.reduceat(by_owner[self.sentences.word_ids], starts)
        return sums

    def weigh(self, weights: Weights) -> tuple[Floats, Ints, Ints]:
        """Add up each text's weights for each label. Also give the known keys' places and rows."""
        known, rows = weights.find_rows(self.keys)
        by_owner = weights.add_up(rows, self.owners[known], self.n_words + self.n_texts)
        return self.add_words(by_owner), known, rows

    def measure_lengths(self, owners: Ints, rarities: Floats) -> Floats:
        """Measure each text's length as a vector, as if no feature were repeated in it."""
        squares = np.bincount(owners, rarities**2, self.n_words + self.n_texts).astype(float)
        return np.sqrt(np.maximum(self.add_words(squares), 1))


class Classified(NamedTuple):
    """For each text, the probability of each label, and the signals that a `Topic` reads."""

    probabilities: Floats
    signals: Floats


@dataclass(frozen=True, eq=False)
class IntentClassifier:
    """A linear support vector machine for each of `labels`. `linear.py` trains it."""

    weights: Weights
    rarities: Floats
    """The inverse document frequency of each row of `weights`."""
    biases: Floats
    design: NgramDesign
    centres: Weights | None = None
    """The direction of each label's texts, for telling whether a text is like any of them."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order of `score`'s columns."""
        return self.weights.labels

    def score(self, texts: Sequence[str]) -> Floats:
        """Give the margins, texts by labels. Above zero, a label's own machine says yes."""
        return self.score_with_familiarity(texts)[0]

    def score_with_familiarity(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """Give the margins, and a column of each text's share of known features, by length."""
        margins, known_norms, norms = self._measure_margins(NgramFeatures(texts, self.design))
        return margins + self.biases, known_norms / norms

    def classify(self, texts: Sequence[str]) -> Classified:
        """Give each text's probabilities, which add up to one, and how familiar it looks."""
        seen = NgramFeatures(texts, self.design)
        margins, known_norms, norms = self._measure_margins(seen)
        scores = margins + self.biases
        scores[~margins.any(axis=1)] *= self.design.bias_trust
        odds = np.exp(self.design.sharpness * (scores - scores.max(axis=1, keepdims=True)))
        cosines = seen.weigh(self.centres)[0] / norms if self.centres else np.zeros_like(margins)
        signals = np.stack([cosines, margins * (known_norms / norms) ** 2], axis=1).max(axis=2)
        return Classified(odds / odds.sum(axis=1, keepdims=True), signals)

    def _measure_margins(self, seen: NgramFeatures) -> tuple[Floats, Floats, Floats]:
        """Give the margins without the biases, and each text's length by known and all features."""
        sums, known, rows = seen.weigh(self.weights)
        rarities = np.full(len(seen.keys), self._unknown_rarity)
        rarities[known] = self.rarities[rows]
        known_norms = seen.measure_lengths(seen.owners[known], self.rarities[rows])[:, None]
        return sums / known_norms, known_norms, seen.measure_lengths(seen.owners, rarities)[:, None]

    @cached_property
    def _unknown_rarity(self) -> float:
        return float(self.rarities.max(initial=1)) / self.design.pair_weight

    def files(self) -> dict[str, bytes]:
        """Everything that `load` needs."""
        return {
            **self.weights.files(),
            "rarities.npy": encode_array(self.rarities),
            "biases.npy": encode_array(self.biases),
            "design.json": msgspec.json.encode(self.design),
            **nested("centres", self.centres.files() if self.centres else {}),
        }

    @classmethod
    def load(cls, files: Files) -> "IntentClassifier":
        """The inverse of `files`."""
        centres = unnested("centres", files)
        return cls(
            Weights.load(files),
            decode_array(files["rarities.npy"]),
            decode_array(files["biases.npy"]),
            msgspec.json.decode(files.get("design.json", b"{}"), type=NgramDesign),
            Weights.load(centres) if centres else None,
        )


def with_intents(
    rows: Sequence[Utterance], labels: Sequence[str], probabilities: Floats
) -> list[Utterance]:
    """Copy the rows with their best intent and ranking. `probabilities` are rows by labels."""
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, :RANKING_LENGTH]
    names = np.array(labels, object)[order].tolist()
    chances = np.take_along_axis(probabilities, order, axis=1).tolist()
    return [
        replace(
            row,
            intent=own[0],
            intent_confidence=sure[0],
            intent_ranking=tuple(map(RankedIntent, own, sure)),
        )
        for row, own, sure in zip(rows, names, chances, strict=True)
    ]
