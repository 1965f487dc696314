"""A trained model: any tagger, with what all kinds share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.errors import ModelError
from slu_port.core.files import StrPath
from slu_port.core.manifest import Files, Saved, nested, open_folder, save_folder, unnested
from slu_port.core.parser import unlabelled
from slu_port.core.utterance import Utterance, check_length
from slu_port.models.calibration import Calibration
from slu_port.models.cleaning import Cleaned, Cleaner
from slu_port.models.concepts import Concepts
from slu_port.models.intents import IntentClassifier, with_intents
from slu_port.models.settings import KINDS, ModelSettings
from slu_port.models.topic import Neighbours, Topic
from slu_port.models.weights import Floats

NO_INTENT = ""
"""The one label of a classifier that only tells what is off topic, in a corpus without intents."""
_BATCH_CHARS = 30_000
_TAGGERS = {
    "crf": "slu_port.models.crf.tagger:CrfTagger",
    "two-level": "slu_port.models.two_level.tagger:TwoLevelTagger",
    "neural": "slu_port.models.neural.tagger:NeuralTagger",
}


class Tagger(Protocol):
    """Finds concepts. Each kind also has the class methods `train` and `load`.

    The neural one also has `embed`, and `tag_and_embed`, which give sentence vectors.
    """

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with spans and their confidences. Inputs carry the predicted intent, if any."""
        ...

    def files(self) -> Files:
        """Everything that `load` needs."""
        ...


def tagger_class(kind: str) -> Any:
    """The class that has this kind's `train` and `load`. It is imported only now."""
    return resolve_name(_TAGGERS[kind])


class _Header(msgspec.Struct):
    cleaner: Cleaner
    concepts: Concepts
    calibration: Calibration
    topic: Topic | None = None


class Guesses(NamedTuple):
    """Predictions with raw confidences and doubtful spans, and the signals for `off_topic`."""

    rows: list[Utterance]
    signals: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """A `Parser`. It has no tagger or no classifier if training gave that nothing to learn."""

    language: str
    settings: ModelSettings
    cleaner: Cleaner = field(repr=False)
    concepts: Concepts = field(repr=False)
    classifier: IntentClassifier | None = field(repr=False)
    tagger: Tagger | None = field(repr=False)
    calibration: Calibration
    topic: Topic | None = None
    neighbours: Neighbours | None = field(default=None, repr=False)
    """Gives the signals for `topic` where the tagger has sentence vectors; else the classifier."""

    @property
    def kind(self) -> str:
        """`crf`, `two-level` or `neural`."""
        return self.settings.kind

    def parse(self, inputs: Sequence[str | Utterance]) -> list[Utterance]:
        """One prediction for each input, in order, with the input's id and text unchanged."""
        return self.calibrated(self.guess(inputs))

    def guess(self, inputs: Sequence[str | Utterance]) -> Guesses:
        """The first half of `parse`, which no dev set has a say in."""
        batches = [self._guess(batch) for batch in _batches(unlabelled(inputs))]
        signals = np.vstack([batch.signals for batch in batches]) if batches else _no_signals(0)
        return Guesses([row for batch in batches for row in batch.rows], signals)

    def calibrated(self, guesses: Guesses) -> list[Utterance]:
        """The second half of `parse`."""
        flags = self.topic.flags(guesses.signals) if self.topic else [False] * len(guesses.rows)
        return list(map(self.calibration, guesses.rows, flags))

    def _guess(self, batch: Sequence[Utterance]) -> Guesses:
        cleaned = [self.cleaner.clean(row.text) for row in batch]
        rows, signals = self._with_intents(cleaned)
        if self.neighbours is not None:
            rows, vectors = self.tagger.tag_and_embed(rows)  # type: ignore[union-attr]
            # Even an empty text has a vector, and it is near those of short ones.
            worded = [[self.cleaner.says_something(row.text)] for row in rows]
            signals = self.neighbours.signals(vectors) * worded
        elif self.tagger is not None:
            rows = self.tagger.tag(rows)
        return Guesses(list(map(self._finished, batch, cleaned, rows)), signals)

    def _with_intents(self, cleaned: Sequence[Cleaned]) -> Guesses:
        texts = [each.text for each in cleaned]
        rows = [Utterance(text=text) for text in texts]
        if self.classifier is None:
            return Guesses(rows, _no_signals(len(rows)))
        labels, (probabilities, signals) = self.classifier.labels, self.classifier.read(texts)
        if labels != (NO_INTENT,):
            rows = with_intents(rows, labels, probabilities)
        return Guesses(rows, signals)

    def _finished(self, row: Utterance, cleaned: Cleaned, guess: Utterance) -> Utterance:
        spans = self.concepts.restore(guess.spans, cleaned)
        return replace(guess, id=row.id, text=row.text, spans=tuple(map(cleaned.outward, spans)))

    def saved(self) -> Saved:
        """The content of the model's folder."""
        header = _Header(self.cleaner, self.concepts, self.calibration, self.topic)
        files = {
            "model.json": msgspec.json.encode(header, order="deterministic"),
            **nested("intents", self.classifier.files() if self.classifier else {}),
            **nested("tagger", self.tagger.files() if self.tagger else {}),
            **nested("neighbours", self.neighbours.files() if self.neighbours else {}),
        }
        other_kinds = {kind.replace("-", "_") for kind in KINDS if kind != self.kind}
        settings = msgspec.to_builtins(self.settings)
        own = {name: value for name, value in settings.items() if name not in other_kinds}
        return Saved(self.kind, self.language, own, files)

    def save(self, folder: StrPath) -> None:
        """Write a folder that `load` opens."""
        save_folder(folder, self.saved())

    @classmethod
    def restore(cls, saved: Saved, place: StrPath) -> "Model":
        """The inverse of `saved`; `place` is for messages."""
        parts = ("intents", "tagger", "neighbours")
        intents, tagger, neighbours = (unnested(part, saved.files) for part in parts)
        try:
            header = msgspec.json.decode(saved.files["model.json"], type=_Header)
            settings = ModelSettings.recorded(saved.settings)
            return cls(
                saved.language,
                settings,
                header.cleaner,
                header.concepts,
                IntentClassifier.load(intents) if intents else None,
                tagger_class(settings.kind).load(tagger) if tagger else None,
                header.calibration,
                header.topic,
                Neighbours.load(neighbours) if neighbours else None,
            )
        except (KeyError, ValueError, EOFError, msgspec.DecodeError) as error:
            raise ModelError(f"{place}: not a whole model ({error}); train it again") from None

    @classmethod
    def load(cls, folder: StrPath) -> "Model":
        """Open a saved model, after checking that nothing in it has changed."""
        return cls.restore(open_folder(folder, KINDS), folder)


def _no_signals(count: int) -> Floats:
    return np.zeros((count, 2))


def _batches(rows: Sequence[Utterance]) -> Iterator[Sequence[Utterance]]:
    """Batches are limited by characters, because memory grows with their tokens."""
    first = size = 0
    for index, row in enumerate(rows):
        check_length(row.text, f"utterance {index + 1 if row.id is None else row.id}")
        size += len(row.text) + 1
        if size >= _BATCH_CHARS or index == len(rows) - 1:
            yield rows[first : index + 1]
            first, size = index + 1, 0
