"""A text classifier on character n-grams and word pairs, for intents and for responses."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.manifest import Files, nested, unnested
from slu_port.core.utterance import RankedIntent, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.linear import fit_exclusive, fit_one_vs_rest
from slu_port.models.sentences import Sentences
from slu_port.models.topic import SAME_LANGUAGE, Allowance, Topic, folds
from slu_port.models.weights import (
    Floats,
    Indices,
    Keys,
    Weights,
    array_file,
    conjoin,
    file_array,
    keys_of,
)

RANKING_LENGTH = 10
_INTENT_COST = 0.6
_NEGLIGIBLE_SHARE = 0.005
_ANY_LANGUAGE = Spelling.of("und")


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
def _word_keys(word: str, design: NgramDesign) -> Keys:
    padded = f" {word[: design.longest_word]} "
    ngrams = (padded[i : i + n] for n in design.ngram_sizes for i in range(len(padded) - n + 1))
    return keys_of([f"word{padded}", *ngrams])


class _Features:
    """The features of texts. A word's n-grams are listed once, however often it occurs."""

    def __init__(self, texts: Sequence[str], design: NgramDesign) -> None:
        self.sentences = sentences = Sentences(texts, design.spelling)
        folded = list(map(design.spelling.fold, sentences.vocabulary))
        by_word = [_word_keys(word, design) for word in folded]
        stems = keys_of(word[: design.stem_chars] for word in folded)[sentences.word_ids]
        pairs = conjoin(stems, sentences.around(stems, design.pair_offsets))
        self.n_words, self.n_texts = len(by_word), len(texts)
        self.keys = np.concatenate([*by_word, *pairs])
        words = np.arange(self.n_words).repeat([len(keys) for keys in by_word])
        # A key belongs to a word or, numbered after the words, to a text.
        self.owners = np.concatenate([words, *[self.n_words + sentences.owners] * len(pairs)])

    def by_text(self, by_owner: Floats) -> Floats:
        """Add to each text's line the lines of its words."""
        sums, worded = by_owner[self.n_words :], self.sentences.lengths > 0
        starts = self.sentences.starts[worded]
        sums[worded] += np.add.reduceat(by_owner[self.sentences.word_ids], starts)
        return sums

    def sums(self, weights: Weights) -> tuple[Floats, Indices, Indices]:
        """Texts by labels; and the positions of the keys that `weights` knows, with their rows."""
        known, rows = weights.find(self.keys)
        by_owner = weights.add_up(rows, self.owners[known], self.n_words + self.n_texts)
        return self.by_text(by_owner), known, rows

    def norms(self, owners: Indices, rarities: Floats) -> Floats:
        """Each text's length as a vector, were no feature repeated in it."""
        squares = np.bincount(owners, rarities**2, self.n_words + self.n_texts).astype(float)
        return np.sqrt(np.maximum(self.by_text(squares), 1))


def _vectorise(texts: Sequence[str], design: NgramDesign) -> tuple[Any, Keys, Floats]:
    """The TF-IDF matrix, and the key and inverse document frequency of each column."""
    from scipy import sparse

    def counts(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Any:
        cells = rows.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((np.ones(len(rows)), cells), shape)

    seen = _Features(texts, design)
    keys, columns = np.unique(seen.keys, return_inverse=True)
    by_owner = counts(seen.owners, columns, (seen.n_words + len(texts), len(keys)))
    words = counts(seen.sentences.owners, seen.sentences.word_ids, (len(texts), seen.n_words))
    matrix = words @ by_owner[: seen.n_words] + by_owner[seen.n_words :]
    rarities = 1 + np.log((1 + len(texts)) / (1 + np.bincount(matrix.indices, None, len(keys))))
    rarities[columns[seen.owners >= seen.n_words]] *= design.pair_weight
    norms = seen.norms(seen.owners, rarities[columns])
    matrix.data *= rarities[matrix.indices] / norms.repeat(np.diff(matrix.indptr))
    return matrix, keys, rarities


def _centres(
    matrix: Any, positives: Mapping[str, list[int]], keys: Keys, rarities: Floats
) -> Weights:
    sums = (matrix[rows].sum(axis=0) for rows in positives.values())
    cells = []
    for label, line in enumerate(sums):
        line /= max(np.linalg.norm(line), 1e-9)
        [columns] = np.nonzero(line > _NEGLIGIBLE_SHARE)
        cells.append((keys[columns], np.full(len(columns), label), (line * rarities)[columns]))
    return Weights.of(tuple(positives), *map(np.concatenate, zip(*cells, strict=True)))


class Reading(NamedTuple):
    """For each text, the probability of each label, and the signals that a `Topic` reads."""

    probabilities: Floats
    signals: Floats


@dataclass(frozen=True, eq=False)
class IntentClassifier:
    """A linear SVM for each of `labels`. Using it needs only NumPy."""

    weights: Weights
    rarities: Floats
    """The inverse document frequency of each row of `weights`."""
    biases: Floats
    design: NgramDesign
    centres: Weights | None = None
    """The direction of each label's texts, for telling whether a text is like any of them."""

    @classmethod
    def train(
        cls,
        texts: Sequence[str],
        labels: Sequence[str],
        *,
        spelling: Spelling = _ANY_LANGUAGE,
        seed: int = 0,
        cost: float = 1.0,
        exclusive: bool = False,
    ) -> "IntentClassifier":
        """Learn from `zip(texts, labels)`.

        A text given with several labels has them all, unless labels are `exclusive`.
        Exclusive labels train three times as fast, but only the gaps between margins have meaning.
        """
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        positives: dict[str, list[int]] = {label: [] for label in sorted(set(labels))}
        for text, label in zip(texts, labels, strict=True):
            positives[label].append(rows[text])
        design = NgramDesign(spelling)
        matrix, keys, rarities = _vectorise(list(rows), design)
        fit = fit_exclusive if exclusive else fit_one_vs_rest
        table, biases = fit(matrix, list(positives.values()), seed=seed, cost=cost)
        cells = table.tocoo()
        weights = Weights.of(
            tuple(positives), keys[cells.col], cells.row, cells.data * rarities[cells.col]
        )
        kept = rarities[np.searchsorted(keys, weights.keys)].astype(np.float32)
        centres = _centres(matrix, positives, keys, rarities)
        return cls(weights, kept, biases, design, centres)

    @classmethod
    def mean(cls, classifiers: Sequence["IntentClassifier"]) -> "IntentClassifier":
        """The classifier whose weights are the mean of these classifiers'."""
        weights = Weights.pooled([each.weights for each in classifiers], mean=True)
        rarities, biases = np.zeros(len(weights.keys), np.float32), np.zeros(len(weights.labels))
        for each in classifiers:
            rarities[weights.keys.searchsorted(each.weights.keys)] = each.rarities
            biases[weights.columns_of(each.labels)] += each.biases / len(classifiers)
        return cls(weights, rarities, biases, classifiers[0].design)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order of `scores`."""
        return self.weights.labels

    def scores(self, texts: Sequence[str]) -> Floats:
        """Margins, texts by labels; above zero, a label's own machine says yes."""
        return self._margins(_Features(texts, self.design))[0] + self.biases

    def read(self, texts: Sequence[str]) -> Reading:
        """Each text's probabilities add up to one."""
        seen = _Features(texts, self.design)
        margins, known_norms, norms = self._margins(seen)
        scores = margins + self.biases
        scores[~margins.any(axis=1)] *= self.design.bias_trust
        odds = np.exp(self.design.sharpness * (scores - scores.max(axis=1, keepdims=True)))
        cosines = seen.sums(self.centres)[0] / norms if self.centres else np.zeros_like(margins)
        signals = np.stack([cosines, margins * (known_norms / norms) ** 2], axis=1).max(axis=2)
        return Reading(odds / odds.sum(axis=1, keepdims=True), signals)

    def _margins(self, seen: _Features) -> tuple[Floats, Floats, Floats]:
        """Without the biases; and each text's length by its known features, and by all."""
        sums, known, rows = seen.sums(self.weights)
        rarities = np.full(len(seen.keys), self._unknown_rarity)
        rarities[known] = self.rarities[rows]
        known_norms = seen.norms(seen.owners[known], self.rarities[rows])[:, None]
        return sums / known_norms, known_norms, seen.norms(seen.owners, rarities)[:, None]

    @cached_property
    def _unknown_rarity(self) -> float:
        return float(self.rarities.max(initial=1)) / self.design.pair_weight

    def files(self) -> dict[str, bytes]:
        """Everything that `load` needs."""
        return {
            **self.weights.files(),
            "rarities.npy": array_file(self.rarities),
            "biases.npy": array_file(self.biases),
            "design.json": msgspec.json.encode(self.design),
            **nested("centres", self.centres.files() if self.centres else {}),
        }

    @classmethod
    def load(cls, files: Files) -> "IntentClassifier":
        """The inverse of `files`."""
        centres = unnested("centres", files)
        return cls(
            Weights.load(files),
            file_array(files["rarities.npy"]),
            file_array(files["biases.npy"]),
            msgspec.json.decode(files.get("design.json", b"{}"), type=NgramDesign),
            Weights.load(centres) if centres else None,
        )


Trainer = Callable[[Sequence[str], Sequence[str]], IntentClassifier]


def fit_intents(
    rows: Iterable[Utterance], spelling: Spelling, seed: int
) -> IntentClassifier | None:
    """The classifier, if any row has an intent. Kinds that learn from the same rows share it."""
    pairs = tuple((row.text, row.intent) for row in rows if row.intent is not None)
    return _fit_once(pairs, spelling, seed) if pairs else None


@lru_cache(maxsize=3)
def _fit_once(
    pairs: tuple[tuple[str, str], ...], spelling: Spelling, seed: int
) -> IntentClassifier:
    texts, intents = zip(*pairs, strict=True)
    return _intent_trainer(spelling, seed)(texts, intents)


def _intent_trainer(spelling: Spelling, seed: int) -> Trainer:
    train = IntentClassifier.train
    return partial(train, spelling=spelling, seed=seed, cost=_INTENT_COST, exclusive=True)


class Rehearsal(NamedTuple):
    """What classifiers made of rows that they had not seen. One row alone gives no `topic`."""

    topic: Topic | None
    outcomes: list[tuple[float, bool]]
    """The probability of each row's best label, and whether that was right."""


def rehearse(
    train: Trainer,
    texts: Sequence[str],
    labels: Sequence[str],
    groups: Sequence[Hashable],
    allowance: Allowance = SAME_LANGUAGE,
) -> Rehearsal:
    """Cross-validate `train`. Versions of one utterance share a group."""
    signals, outcomes = [], list[tuple[float, bool]]()
    for learned, held in folds(groups):
        classifier = train([texts[at] for at in learned], [labels[at] for at in learned])
        reading = classifier.read([texts[at] for at in held])
        signals.append(reading.signals)
        for at, chances in zip(held, reading.probabilities, strict=True):
            outcomes.append((chances.max(), classifier.labels[chances.argmax()] == labels[at]))
    if not signals:
        return Rehearsal(None, outcomes)
    # Unrelated text shares next to nothing with any label.
    return Rehearsal(
        Topic.fit(
            np.vstack(signals),
            np.zeros((1, 2)),
            (1, 1),
            allowance.by_ngrams,
            allowance.share_of_gap,
        ),
        outcomes,
    )


@lru_cache(maxsize=1)
def rehearse_intents(
    rows: tuple[tuple[str, str, str], ...], spelling: Spelling, seed: int, allowance: Allowance
) -> Rehearsal:
    """The rehearsal of `fit_intents`, for each row's text, intent and group. Kinds share it too."""
    texts, intents, groups = zip(*rows, strict=True)
    return rehearse(_intent_trainer(spelling, seed), texts, intents, groups, allowance)


def with_intents(
    rows: Sequence[Utterance], labels: Sequence[str], probabilities: Floats
) -> list[Utterance]:
    """Copies with the best intent and the ranking, from probabilities given as rows by labels."""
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
