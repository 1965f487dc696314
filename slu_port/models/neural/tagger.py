"""The neural model as a `Tagger`. Parsing needs ONNX Runtime and tokenizers, and no PyTorch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.bio import Chunk
from slu_port.core.extras import require
from slu_port.core.manifest import Files, nested, unnested
from slu_port.core.tokens import tokenize
from slu_port.core.utterance import Utterance
from slu_port.models.intents import IntentClassifier
from slu_port.models.neural.decoding import likely_spans
from slu_port.models.neural.head import Head
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.settings import NeuralSettings
from slu_port.models.weights import Floats

from slu_port.models.neural.runtime import Runtime
_NGRAM_WEIGHT = 2.0
_NGRAM_COST = 0.6


class NeuralTagger:
    """Finds the intent and the concepts together."""

    def __init__(self, files: Files) -> None:
        require("onnxruntime", "tokenizers", purpose="a neural model", extra="onnx")

        self._files = files
        self._labels = msgspec.json.decode(files["labels.json"], type=Labels)
        self._head = Head.load(files)
        self._encoder = Runtime(files)
        ngrams = unnested("ngrams", files)
        self._ngrams = IntentClassifier.load(ngrams) if ngrams else None

    @classmethod
    def train(
        cls,
        rows: Sequence[Utterance],
        settings: NeuralSettings,
        *,
        seed: int,
        dev: Sequence[Utterance] | None = None,
        source: Sequence[Utterance] = (),
    ) -> "NeuralTagger":
        """Rows that share an id, in `rows` or `source`, are versions of one utterance.

        `dev` is not read: the schedule is fixed beforehand, and `Model` tunes the threshold.
        """
        raise NotImplementedError

    @classmethod
    def load(cls, files: Files) -> "NeuralTagger":
        """The inverse of `files`."""
        return cls(files)

    def files(self) -> Files:
        """Everything that `load` needs."""
        return self._files

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with the intent, the spans and their probabilities."""
        texts = [row.text for row in utterances]
        leanings = dict(zip(texts, self._leanings(texts), strict=True))
        pieces = [self._encoder.pieces(tokenize(text)) for text in texts]
        states = self._encoder.map(lambda _, states: states, pieces)
        guesses = [self._guess(t, p, states[p], leanings[t]) for t, p in zip(texts, pieces)]
        return [replace(guess, id=row.id) for row, guess in zip(utterances, guesses, strict=True)]

    def _leanings(self, texts: Sequence[str]) -> Floats:
        if self._ngrams is None or not texts:
            return np.zeros((len(texts), 1))
        return _NGRAM_WEIGHT * self._ngrams.scores(texts)

    def _guess(self, text, pieces, states, leanings: Floats) -> Utterance:
        intents, emissions = self._head.factors(pieces, states, leanings)
        spans = tuple(
            Chunk(first, stop, self._labels.concepts[concept]).span(tokenize(text), probability)
            for first, stop, concept, probability in likely_spans(emissions, self._head.transitions)
        )
        intent = self._labels.intents[np.argmax(intents)]
        confidence = None if intent is None else float(intents.max())
        return Utterance(
            text=text, intent=intent, intent_confidence=confidence, spans=spans
        )


def _ngram_files(rows: Sequence[Utterance], seed: int) -> Files:
    """Character n-grams remember the telling words that a few passes of fine-tuning miss."""
    pairs = dict.fromkeys((row.text, row.intent) for row in rows if row.intent is not None)
    if len({intent for _, intent in pairs}) < 2:
        return {}
    texts, intents = zip(*pairs, strict=True)
    classifier = IntentClassifier.train(texts, intents, seed=seed, cost=_NGRAM_COST, exclusive=True)
    return classifier.files()
