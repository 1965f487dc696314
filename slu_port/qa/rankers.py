"""Ranking a character's responses by n-grams or the encoder, and training or loading any ranker."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import msgspec
import numpy as np

from slu_port.core.arrays import Floats, apply_kernel, decode_array, encode_array
from slu_port.core.manifest import Files, nested, unnested
from slu_port.lang.tokens import SYMBOL, Spelling
from slu_port.models.intents import IntentClassifier
from slu_port.models.linear import train_classifier
from slu_port.models.neural.encoder import Encoder, open_encoder
from slu_port.models.topic import (
    Allowance,
    Neighbours,
    Topic,
    TopicRow,
    fit_ngram_topic,
    fit_vector_topic,
)
from slu_port.qa.divergence import (
    DEFAULT_SMOOTHING,
    STOPS_AND_QUOTES,
    DivergenceRanker,
    LinkCounts,
    count_columns,
    make_word_splitter,
)
from slu_port.qa.links import Links, Question
from slu_port.qa.settings import QaSettings, RankerKind

_RIDGE, _SHARPNESS, _KERNEL_WEIGHT = 0.1, 1.5, 5.0
_MOST_SOLVED_AT_ONCE = 12_000
_FLAGGED_UNRELATED, _FLAGGED_HELD_OUT = 0.99, 0.05


class Ranker(Protocol):
    """Scores a character's responses. It may be called from several threads."""

    def read(self, texts: Sequence[str], *, keep: bool) -> tuple[Floats, Floats | None]:
        """Score questions by responses, the best highest. Also give a `Topic` its signals."""
        ...

    def knows(self, text: str) -> bool:
        """Whether a question has any word that the ranker can make something of."""
        ...

    def files(self) -> Files:
        """What must be saved besides the links."""
        ...


class RankerDesign(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What answers depend on besides settings and weights. Defaults serve folders without it."""

    spelling: Spelling = Spelling()
    shortest_stem: int = 4
    stem_share: float = 0.75
    kernel_sharpness: float = 1.0
    kernel_weight: float = 4.0
    simple_marks: str = STOPS_AND_QUOTES

    def files(self) -> dict[str, bytes]:
        """Its file in a ranker's folder."""
        return {"ranker.json": msgspec.json.encode(self)}


class NgramRanker:
    """The intent classifier, with a class for each response.

    Character n-grams match a word's inflected forms, which a stemmer often fails to do.
    """

    def __init__(self, links: Links, classifier: IntentClassifier, design: RankerDesign) -> None:
        self._classifier, self.design = classifier, design
        numbers = {response.id: number for number, response in enumerate(links.responses)}
        self._columns = [numbers[label] for label in classifier.labels]
        self._n_responses = len(numbers)
        self._words = sorted(self._fold_words("\n".join(links.texts)))

    @classmethod
    def train(cls, links: Links, design: RankerDesign) -> "NgramRanker":
        """A question counts for each of its responses, and against all others."""
        pairs = [(each.text, id) for each in links.questions for id in each.response_ids]
        texts, ids = zip(*pairs, strict=True)
        return cls(links, train_classifier(texts, ids, spelling=design.spelling), design)

    def score(self, texts: Sequence[str]) -> Floats:
        """Give the classifier's margins. A response that has no question is never chosen."""
        scores = np.full((len(texts), self._n_responses), -np.inf)
        scores[:, self._columns] = self._classifier.score(texts)
        return scores

    def read(self, texts: Sequence[str], *, keep: bool) -> tuple[Floats, Floats | None]:
        """See `Ranker`."""
        return self.score(texts), self._classifier.classify(texts).signals

    def knows(self, text: str) -> bool:
        """A word is known if, but for its ending, it starts a word of the training questions."""
        return any(map(self._knows_word, self._fold_words(text)))

    def _fold_words(self, text: str) -> set[str]:
        words = {*self.design.spelling.spoken_words(text), *SYMBOL.findall(text)}
        return set(map(self.design.spelling.fold, words))

    def _knows_word(self, word: str) -> bool:
        shortest = self.design.shortest_stem
        stem = word[: max(shortest, round(self.design.stem_share * len(word)))]
        index = bisect_left(self._words, stem)
        nearest = "".join(self._words[index : index + 1])
        return nearest.startswith(stem) if len(stem) >= shortest else nearest == word

    def files(self) -> Files:
        """The classifier's weights."""
        return {**self._classifier.files(), **self.design.files()}


@dataclass(frozen=True, eq=False)
class NeuralRanker:
    """Kernel ridge regression from a question's vector to its responses, added to the margins."""

    ngrams: NgramRanker
    encoder: Encoder
    anchors: Floats
    """The vectors of training questions."""
    weights: Floats
    """Anchors by responses."""
    neighbours: Neighbours | None

    @classmethod
    def train(
        cls, links: Links, encoder: Encoder, spelling: Spelling, neighbours: Neighbours | None
    ) -> "NeuralRanker":
        """Fit the regression and the n-grams. The encoder is not fine-tuned."""
        # Vectors cross languages by themselves, and learn no more from machine translations.
        written = [question for question in links.questions if not question.by_machine]
        embedded = links.with_questions(written or links.questions)
        anchors = encoder.sentences(embedded.texts, spelling=spelling)
        anchors = anchors.astype(np.float16).astype(np.float32)  # as they are saved
        spread = max(1 - float(np.square(anchors.mean(axis=0)).sum()), 0.01)
        design = RankerDesign(
            spelling, kernel_sharpness=_SHARPNESS / spread, kernel_weight=_KERNEL_WEIGHT
        )
        weights = _fit_regression(anchors, embedded, design)
        return cls(NgramRanker.train(links, design), encoder, anchors, weights, neighbours)

    def read(self, texts: Sequence[str], *, keep: bool) -> tuple[Floats, Floats | None]:
        """See `Ranker`."""
        design = self.ngrams.design
        vectors = self.encoder.sentences(texts, keep=keep, spelling=design.spelling)
        # Double precision, or a score's last digit would depend on its batch.
        kernel = apply_kernel(vectors.astype(float), self.anchors, design.kernel_sharpness)
        scores = self.ngrams.score(texts) + design.kernel_weight * (kernel @ self.weights)
        return scores, self.neighbours.measure(vectors) if self.neighbours else None

    def knows(self, text: str) -> bool:
        """Any string's vector is near something, so without neighbours only n-grams can tell."""
        has_words = bool(self.ngrams.design.spelling.spoken_words(text))
        return (has_words and self.neighbours is not None) or self.ngrams.knows(text)

    def files(self) -> Files:
        """Its weights and its encoder, so the folder needs no network and keeps its answers."""
        return {
            "anchors.npy": encode_array(self.anchors.astype(np.float16)),
            "weights.npy": encode_array(self.weights),
            **self.ngrams.design.files(),
            **nested("ngrams", self.ngrams.files()),
            **nested("neighbours", self.neighbours.files() if self.neighbours else {}),
            **nested("encoder", self.encoder.files),
        }


def _fit_regression(anchors: Floats, links: Links, design: RankerDesign) -> Floats:
    """Fit the weights. Many questions are solved in parts and averaged, to keep the time linear.

    Unlike an assistant's kernel, this keeps every anchor, since a response may have only one.
    """
    from scipy.linalg import cho_factor, cho_solve

    targets = count_columns(links.number_responses(), len(links.responses)).astype(np.float32)
    parts = -(-len(anchors) // _MOST_SOLVED_AT_ONCE)
    weights = np.zeros(targets.shape, np.float32)
    for part in range(parts):
        gram = apply_kernel(anchors[part::parts], anchors[part::parts], design.kernel_sharpness)
        gram.flat[:: len(gram) + 1] += _RIDGE
        factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
        weights[part::parts] = cho_solve(factor, targets[part::parts].toarray()) / parts
    return weights


def _list_topic_rows(question: Question) -> list[TopicRow]:
    """List a row for each of a question's links. Its translations are in its group."""
    group = question.source or question.text
    return [
        TopicRow(question.text, id, group, bool(question.source)) for id in question.response_ids
    ]


def _group_topic_rows(links: Links) -> list[list[TopicRow]]:
    """Give each question's first link, with that of its first translation."""
    groups: dict[str, dict[bool, TopicRow]] = {}
    for row, *_ in map(_list_topic_rows, links.questions):
        groups.setdefault(row.group, {}).setdefault(row.is_translation, row)
    return [list(own.values()) for own in groups.values()]


def _tighten(allowance: Allowance, grouped: Sequence[Sequence[TopicRow]]) -> Allowance:
    """Flag more than an assistant does, since visitors ask a character about anything.

    An author words a response's questions unlike each other. So the fewer it has, the stranger
    a held-out one looks beside what visitors ask, and one more for each response may be flagged.
    """
    one_for_each = len({rows[0].label for rows in grouped}) / len(grouped)
    held_out = min(_FLAGGED_HELD_OUT + one_for_each, 1)
    return allowance._replace(unrelated=_FLAGGED_UNRELATED, held_out=held_out)


def train_ranker(
    links: Links, language: str, settings: QaSettings, allowance: Allowance | None
) -> tuple[Ranker, Topic | None]:
    """Train a ranker for questions in `language` and, given an `allowance`, fit its topic."""
    design = RankerDesign(spelling := Spelling.of(language))
    neighbours = topic = None
    if settings.counts_words:
        return _make_divergence_ranker(links, language, settings, design), None
    if settings.ranker == RankerKind.NEURAL:
        encoder = open_encoder(settings.encoder)
        if allowance is not None:
            embed = partial(encoder.sentences, spelling=spelling)
            grouped = _group_topic_rows(links)
            neighbours, topic = fit_vector_topic(embed, grouped, _tighten(allowance, grouped))
        return NeuralRanker.train(links, encoder, spelling, neighbours), topic
    if allowance is not None:
        rows = [row for question in links.questions for row in _list_topic_rows(question)]
        topic, _ = fit_ngram_topic(partial(train_classifier, spelling=spelling), rows, allowance)
    return NgramRanker.train(links, design), topic


def load_ranker(links: Links, language: str, settings: QaSettings, files: Files) -> Ranker:
    """The inverse of a ranker's `files`."""
    design = msgspec.json.decode(files.get("ranker.json", b"{}"), type=RankerDesign)
    if settings.ranker == RankerKind.NGRAM:
        return NgramRanker(links, IntentClassifier.load(files), design)
    if settings.counts_words:
        return _make_divergence_ranker(links, language, settings, design)
    encoder, neighbours = unnested("encoder", files), unnested("neighbours", files)
    return NeuralRanker(
        NgramRanker(links, IntentClassifier.load(unnested("ngrams", files)), design),
        # Release 0.2.0 only named its encoder.
        Encoder(encoder) if encoder else open_encoder(settings.encoder),
        decode_array(files["anchors.npy"]).astype(np.float32),
        decode_array(files["weights.npy"]),
        Neighbours.load(neighbours) if neighbours else None,
    )


def count_words(
    links: Links, language: str, settings: QaSettings, design: RankerDesign
) -> LinkCounts:
    """Count what the paper's rankers need of links whose questions are in `language`."""
    split = make_word_splitter(
        settings.tokenizer,
        language,
        design.spelling,
        stem=settings.stem,
        simple_marks=design.simple_marks,
    )
    return LinkCounts.of(links, split, with_responses=settings.ranker == RankerKind.CLM)


def _make_divergence_ranker(
    links: Links, language: str, settings: QaSettings, design: RankerDesign
) -> DivergenceRanker:
    counts = count_words(links, language, settings, design)
    return DivergenceRanker(counts, settings.smoothing or DEFAULT_SMOOTHING, design.files())
