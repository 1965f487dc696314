"""The neural model as a `Tagger`. Parsing needs ONNX Runtime and tokenizers, and no PyTorch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.bio import Chunk
from slu_port.core.extras import require
from slu_port.core.manifest import Files
from slu_port.core.utterance import Utterance
from slu_port.models.neural.decoding import likely_spans
from slu_port.models.neural.head import Head
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.settings import NeuralSettings

if TYPE_CHECKING:
    from slu_port.models.neural.encoder import Encoded


class NeuralTagger:
    """Finds the intent and the concepts together."""

    def __init__(self, files: Files) -> None:
        require("onnxruntime", "tokenizers", purpose="a neural model", extra="onnx")
        from slu_port.models.neural.encoder import Encoder

        self._files = files
        self._labels = msgspec.json.decode(files["labels.json"], type=Labels)
        self._head = Head.load(files)
        self._encoder = Encoder(files)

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
        needed = ("torch", "transformers", "onnx", "onnxruntime")
        require(*needed, purpose="training a neural model", extra="neural")
        from slu_port.models.neural.fitting import fine_tune

        return cls(fine_tune(rows, source, settings, seed))

    @classmethod
    def load(cls, files: Files) -> "NeuralTagger":
        """The inverse of `files`."""
        return cls(files)

    def files(self) -> Files:
        """Everything that `load` needs."""
        return self._files

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with the intent, the spans and their probabilities."""
        guesses = self._encoder.map(self._guess, [row.text for row in utterances])
        return [
            replace(guess, id=row.id, text=row.text)
            for row, guess in zip(utterances, guesses, strict=True)
        ]

    def _guess(self, text: "Encoded") -> Utterance:
        intents, emissions = self._head.factors(text.pieces, text.states)
        spans = tuple(
            Chunk(first, stop, self._labels.concepts[concept]).span(text.tokens, probability)
            for first, stop, concept, probability in likely_spans(emissions, self._head.transitions)
        )
        intent = self._labels.intents[np.argmax(intents)]
        confidence = None if intent is None else float(intents.max())
        return Utterance(text="", intent=intent, intent_confidence=confidence, spans=spans)
