"""A trained model: a tagger of any kind, with the parts that all kinds share."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol, cast

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.arrays import Floats
from slu_port.core.errors import ModelError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.manifest import Files, Saved, nested, open_folder, save_folder, unnested
from slu_port.core.parser import unlabelled
from slu_port.core.utterance import Utterance, check_length
from slu_port.lang.tokens import Spelling
from slu_port.models.calibration import Calibration
from slu_port.models.cleaning import Cleaned, Cleaner
from slu_port.models.concepts import Concepts
from slu_port.models.form_answers import flag_off_topic
from slu_port.models.intents import IntentClassifier, with_intents
from slu_port.models.kinds import KINDS
from slu_port.models.topic import Neighbours, Topic
from slu_port.values.glosses import GlossVectors
from slu_port.values.lists import Match, Wordings
from slu_port.values.quantities import Quantities

NO_INTENT = ""
"""The one label of a classifier that only tells what is off topic, in a corpus without intents."""
_BATCH_CHARS = 30_000


class Tagger(Protocol):
    """Finds concepts. Its class also has the class method `load`, which takes its `files`."""

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copy the rows with spans and their confidences.

        The rows carry the predicted intent and, as spans, the lists' hints: see `hints.py`.
        """
        ...

    def files(self) -> Files:
        """Everything that `load` needs."""
        ...


class SentenceTagger(Tagger, Protocol):
    """A tagger that has a vector for each sentence, from which its model tells the topic."""

    def tag_and_embed(self, utterances: Sequence[Utterance]) -> tuple[list[Utterance], Floats]:
        """Tag the rows, and give each one's vector of length one."""
        ...

    def embed(self, texts: Sequence[str], *, keep: bool) -> Floats:
        """Give the texts' vectors. With `keep`, as for training texts, they go to the cache."""
        ...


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

    kind: str
    language: str
    settings: Mapping[str, Any]
    """How it was trained, for its manifest. No answer depends on these."""
    cleaner: Cleaner = field(repr=False)
    concepts: Concepts = field(repr=False)
    classifier: IntentClassifier | None = field(repr=False)
    tagger: Tagger | None = field(repr=False)
    calibration: Calibration
    topic: Topic | None = None
    neighbours: Neighbours | None = field(default=None, repr=False)
    """With a `SentenceTagger`, these give `topic` its signals. Otherwise the classifier does."""
    glosses: GlossVectors | None = field(default=None, repr=False)

    @property
    def quantities(self) -> Quantities:
        """What it knows of numbers, amounts, durations and times."""
        return self.concepts.quantities

    def parse(self, inputs: Sequence[str | Utterance]) -> list[Utterance]:
        """One prediction for each input, in order, with the input's id and text unchanged."""
        return self.calibrate(self.guess(inputs))

    def guess(self, inputs: Sequence[str | Utterance]) -> Guesses:
        """Do the first half of `parse`, which no dev set has a say in."""
        batches = [self._guess(batch) for batch in _split_batches(unlabelled(inputs))]
        signals = np.vstack([batch.signals for batch in batches]) if batches else np.zeros((0, 2))
        return Guesses([row for batch in batches for row in batch.rows], signals)

    def calibrate(self, guesses: Guesses) -> list[Utterance]:
        """Do the second half of `parse`: calibrate the guesses, and flag those off topic."""
        flags = flag_off_topic(self.topic, guesses.rows, guesses.signals, self.cleaner.spelling)
        return list(map(self.calibration, guesses.rows, flags))

    def with_lists(self, lists: Mapping[str, Wordings]) -> "Model":
        """Copy the model with more entries for its labels. They are indexed now."""
        if unknown := lists.keys() - self.concepts.labels.keys():
            known = ", ".join(sorted(self.concepts.labels)) or "none"
            raise SettingsError(f"the lists name {min(unknown)!r}; the model's labels are {known}")
        listing = self.concepts.listing
        given = listing.given | {k: listing.given.get(k, {}) | v for k, v in lists.items() if v}
        listing = replace(listing, spelling=Spelling.of(self.language), given=given)
        listing.find("")
        return dataclasses.replace(self, concepts=replace(self.concepts, listing=listing))

    def embed(self, texts: Sequence[str], *, keep: bool = True) -> Floats:
        """Give a `SentenceTagger`'s vectors for texts, read as `parse` reads them."""
        cleaned = [self.cleaner.clean(text).text for text in texts]
        return cast(SentenceTagger, self.tagger).embed(cleaned, keep=keep)

    def _guess(self, batch: Sequence[Utterance]) -> Guesses:
        cleaned = [self.cleaner.clean(row.text) for row in batch]
        rows, signals = self._classify(cleaned)
        listing, names = self.concepts.listing, self.concepts.labels
        matches = [listing.find(each.with_capitals) for each in cleaned]
        if self.tagger and (any(matches) or listing.given):
            rows = [
                replace(row, spans=listing.make_hints(row.text, own, names))
                for row, own in zip(rows, matches, strict=True)
            ]
        if self.neighbours is not None:
            rows, vectors = cast(SentenceTagger, self.tagger).tag_and_embed(rows)
            # Even an empty text has a vector, and it is near those of short ones.
            worded = [[self.cleaner.says_something(row.text)] for row in rows]
            signals = self.neighbours.measure(vectors) * worded
        elif self.tagger is not None:
            rows = self.tagger.tag(rows)
        rows = list(map(self._restore, batch, cleaned, rows, matches))
        if self.glosses:
            embed = partial(self.embed, keep=False)
            rows = self.glosses.link(rows, embed, listing.given, listing.name_labels)
        return Guesses(rows, signals)

    def _classify(self, cleaned: Sequence[Cleaned]) -> Guesses:
        texts = [each.text for each in cleaned]
        rows = [Utterance(text=text) for text in texts]
        if self.classifier is None:
            return Guesses(rows, np.zeros((len(rows), 2)))
        labels, (probabilities, signals) = self.classifier.labels, self.classifier.classify(texts)
        if labels != (NO_INTENT,):
            rows = with_intents(rows, labels, probabilities)
        return Guesses(rows, signals)

    def _restore(
        self, row: Utterance, cleaned: Cleaned, guess: Utterance, matches: Sequence[Match]
    ) -> Utterance:
        """Give a guess the input's own id and text, and its spans their edges, roles and values."""
        spans = self.concepts.restore(guess.spans, cleaned, matches)
        return replace(guess, id=row.id, text=row.text, spans=tuple(map(cleaned.move_out, spans)))

    def pack(self) -> Saved:
        """Give the content of the model's folder."""
        header = _Header(self.cleaner, self.concepts, self.calibration, self.topic)
        files = {
            "model.json": msgspec.json.encode(header, order="deterministic"),
            **nested("intents", self.classifier.files() if self.classifier else {}),
            **nested("tagger", self.tagger.files() if self.tagger else {}),
            **nested("neighbours", self.neighbours.files() if self.neighbours else {}),
            **nested("glosses", self.glosses.files() if self.glosses else {}),
        }
        return Saved(self.kind, self.language, dict(self.settings), files)

    def save(self, folder: StrPath) -> None:
        """Write a folder that `load` opens."""
        save_folder(folder, self.pack())

    @classmethod
    def unpack(cls, saved: Saved, place: StrPath) -> "Model":
        """Make the model that `pack` gave this for. `place` names it in messages."""
        parts = ("intents", "tagger", "neighbours", "glosses")
        intents, tagger, neighbours, glosses = (unnested(part, saved.files) for part in parts)
        try:
            header = msgspec.json.decode(saved.files["model.json"], type=_Header)
            kind = saved.settings["kind"]
            return cls(
                kind,
                saved.language,
                saved.settings,
                header.cleaner,
                header.concepts,
                IntentClassifier.load(intents) if intents else None,
                resolve_name(KINDS[kind].tagger).load(tagger) if tagger else None,
                header.calibration,
                header.topic,
                Neighbours.load(neighbours) if neighbours else None,
                GlossVectors.load(glosses) if glosses else None,
            )
        except (KeyError, ValueError, EOFError, msgspec.DecodeError) as error:
            raise ModelError(f"{place}: not a whole model ({error}); train it again") from None

    @classmethod
    def load(cls, folder: StrPath) -> "Model":
        """Open a saved model, after checking that nothing in it has changed."""
        return cls.unpack(open_folder(folder, KINDS), folder)


def _split_batches(rows: Sequence[Utterance]) -> Iterator[Sequence[Utterance]]:
    """Split into batches of limited characters, because memory grows with their tokens."""
    first = size = 0
    for index, row in enumerate(rows):
        check_length(row.text, f"utterance {index + 1 if row.id is None else row.id}")
        size += len(row.text) + 1
        if size >= _BATCH_CHARS or index == len(rows) - 1:
            yield rows[first : index + 1]
            first, size = index + 1, 0
