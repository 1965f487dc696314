"""Parsing with the neural models that release 0.2.0 saved, each with an encoder of its own."""

from collections.abc import Sequence

import msgspec
import numpy as np

from slu_port.core.manifest import Files, unnested
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.intents import IntentClassifier
from slu_port.models.neural.encoder import standardised
from slu_port.models.neural.labels import Decoding, Labels
from slu_port.models.neural.pieces import Pieces
from slu_port.models.neural.runtime import Runtime
from slu_port.models.weights import Floats, file_array

_ARRAYS = ("intent_weights", "tag_weights", "continuation", "affinity", "transitions")
_NGRAM_WEIGHT = 2.0
_DECODING = Decoding(0.2)


class FineTunedTagger:
    """Linear layers on the last layer's states, and a CRF that is told the intent."""

    def __init__(self, files: Files) -> None:
        self._files, self._runtime = files, Runtime(files)
        self._labels = msgspec.json.decode(files["labels.json"], type=Labels)
        self._head = {name: file_array(files[f"head/{name}.npy"]) for name in _ARRAYS}
        ngrams = unnested("ngrams", files)
        self._ngrams = IntentClassifier.load(ngrams) if ngrams else None

    def files(self) -> Files:
        """What it was loaded from."""
        return self._files

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with the intent, the spans and their probabilities."""
        if not utterances:
            return []
        texts = [row.text for row in utterances]
        tokens = list(map(Spelling().tokenize, texts))
        pieces = list(map(self._runtime.pieces, tokens))
        scores = self._runtime.map(self._scores, pieces)
        intents = np.array([scores[each][0] for each in pieces])
        if self._ngrams:
            intents += _NGRAM_WEIGHT * self._ngrams.scores(texts)
        affinities = self._head["affinity"][intents.argmax(1)]
        emissions = np.vstack([scores[p][1] + a for p, a in zip(pieces, affinities, strict=True)])
        rows = self._labels.with_intents(utterances, intents)
        return self._labels.with_spans(
            rows, tokens, emissions, self._head["transitions"], _DECODING
        )

    def _scores(self, pieces: Pieces, states: Floats) -> tuple[Floats, Floats]:
        states = standardised(states.astype(float))
        tags = pieces.by_token(states) @ self._head["tag_weights"]
        tags[pieces.continuations()] += self._head["continuation"]
        return states.mean(0) @ self._head["intent_weights"], tags
