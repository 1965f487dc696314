"""A trained model: any tagger, with what all kinds share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Protocol

import msgspec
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

_BATCH_CHARS = 30_000
_TAGGERS = {
    "crf": "slu_port.models.crf.tagger:CrfTagger",
    "two-level": "slu_port.models.two_level.tagger:TwoLevelTagger",
    "neural": "slu_port.models.neural.tagger:NeuralTagger",
}


class Tagger(Protocol):
    """Finds concepts. Each kind also has the class methods `train` and `load`."""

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

    @property
    def kind(self) -> str:
        """`crf`, `two-level` or `neural`."""
        return self.settings.kind

    def parse(self, inputs: Sequence[str | Utterance]) -> list[Utterance]:
        """One prediction for each input, in order, with the input's id and text unchanged."""
        return list(map(self.calibration, self.guess(inputs)))

    def guess(self, inputs: Sequence[str | Utterance]) -> list[Utterance]:
        """Predictions before calibration: with raw confidences, and with the doubtful spans."""
        return [guess for batch in _batches(unlabelled(inputs)) for guess in self._guess(batch)]

    @property
    def decodes_alternatives(self) -> bool:
        """Whether `parse_alternatives` can be used, as with the two-level model."""
        return hasattr(self.tagger, "tag_alternatives")

    def parse_alternatives(self, turns: Sequence[Sequence[tuple[str, float]]]) -> list[Utterance]:
        """For each turn, the parse of the best of its texts. Each text has a cost in nats."""
        cleaned = [[self.cleaner.clean(text) for text, _ in turn] for turn in turns]
        guesses = iter(self._with_intents([each for turn in cleaned for each in turn]))
        costed = [[(next(guesses), cost) for _, cost in turn] for turn in turns]
        winners = self.tagger.tag_alternatives(costed)  # type: ignore[union-attr]
        return [
            self.calibration(self._finished(Utterance(text=turn[rank][0]), own[rank], guess))
            for turn, own, (rank, guess) in zip(turns, cleaned, winners, strict=True)
        ]

    def _guess(self, batch: Sequence[Utterance]) -> list[Utterance]:
        cleaned = [self.cleaner.clean(row.text) for row in batch]
        guesses = self._with_intents(cleaned)
        if self.tagger is not None:
            guesses = self.tagger.tag(guesses)
        return list(map(self._finished, batch, cleaned, guesses))

    def _with_intents(self, cleaned: Sequence[Cleaned]) -> list[Utterance]:
        texts = [text for text, _, _ in cleaned]
        rows = [Utterance(text=text) for text in texts]
        if self.classifier is None:
            return rows
        return with_intents(rows, self.classifier.labels, self.classifier.probabilities(texts))

    def _finished(self, row: Utterance, cleaned: Cleaned, guess: Utterance) -> Utterance:
        spans = (self.concepts.restore(span, cleaned.text, span.confidence) for span in guess.spans)
        return replace(guess, id=row.id, text=row.text, spans=tuple(map(cleaned.outward, spans)))

    def saved(self) -> Saved:
        """The content of the model's folder."""
        header = _Header(self.cleaner, self.concepts, self.calibration)
        files = {
            "model.json": msgspec.json.encode(header, order="deterministic"),
            **nested("intents", self.classifier.files() if self.classifier else {}),
            **nested("tagger", self.tagger.files() if self.tagger else {}),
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
        intents, tagger = unnested("intents", saved.files), unnested("tagger", saved.files)
        try:
            header = msgspec.json.decode(saved.files["model.json"], type=_Header)
            settings = msgspec.convert(saved.settings, ModelSettings)
            return cls(
                saved.language,
                settings,
                header.cleaner,
                header.concepts,
                IntentClassifier.load(intents) if intents else None,
                tagger_class(settings.kind).load(tagger) if tagger else None,
                header.calibration,
            )
        except (KeyError, ValueError, EOFError, msgspec.DecodeError) as error:
            raise ModelError(f"{place}: not a whole model ({error}); train it again") from None

    @classmethod
    def load(cls, folder: StrPath) -> "Model":
        """Open a saved model, after checking that nothing in it has changed."""
        return cls.restore(open_folder(folder, KINDS), folder)


def _batches(rows: Sequence[Utterance]) -> Iterator[Sequence[Utterance]]:
    """Batches are limited by characters, because memory grows with their tokens."""
    first = size = 0
    for index, row in enumerate(rows):
        check_length(row.text, f"utterance {index + 1 if row.id is None else row.id}")
        size += len(row.text) + 1
        if size >= _BATCH_CHARS or index == len(rows) - 1:
            yield rows[first : index + 1]
            first, size = index + 1, 0
