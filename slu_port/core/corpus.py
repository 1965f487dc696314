"""A sequence of utterances, with what their file held besides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance

NO_QUANTITY = "text"


@dataclass(frozen=True)
class Resources:
    """Value lists that travel with a corpus, as Rasa and Snips keep them."""

    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Ways of saying each canonical value."""
    lookups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Known values of each label."""
    regexes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    closed_labels: frozenset[str] = frozenset()
    """Labels that are known to be closed. `formats.values.find_closed_labels` gives them all."""
    passthrough: Mapping[str, Any] = field(default_factory=dict)
    """What only the original format's writer understands, by format name."""
    open_labels: frozenset[str] = frozenset()
    """Labels that are known to be open, such as those of a platform's built-in types."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """Each label's declared kind: `number`, `amount`, `duration`, `time` or `NO_QUANTITY`."""
    dimensions: tuple[str, ...] = ()
    """What a Rasa project asks of Duckling, which a served model must give in its place."""
    timezone: str | None = None
    """The project's time zone, such as `Europe/Madrid`."""


@dataclass(frozen=True)
class Corpus(Sequence[Utterance]):
    """Utterances in order. `places` holds each one's `file:line`, if it came from a file."""

    utterances: tuple[Utterance, ...]
    language: str | None = None
    resources: Resources = field(default_factory=Resources)
    format: str | None = field(default=None, compare=False)
    places: Sequence[str] = field(default=(), compare=False, repr=False)
    partition: str | None = field(default=None, compare=False)
    """The partition that was read, if the file named one."""

    def __len__(self) -> int:
        return len(self.utterances)

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    @overload
    def __getitem__(self, index: int) -> Utterance: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Utterance, ...]: ...
    def __getitem__(self, index: int | slice) -> Utterance | tuple[Utterance, ...]:
        return self.utterances[index]

    @property
    def texts(self) -> list[str]:
        """Each utterance's text."""
        return [row.text for row in self.utterances]

    def only(self, positions: Sequence[int]) -> "Corpus":
        """The corpus of the utterances at these positions, which still know their places."""
        rows, places = (self[n] for n in positions), map(self.place, positions)
        return replace(self, utterances=tuple(rows), places=tuple(places))

    def check_learnable(self) -> "Corpus":
        """The corpus itself, unless a row has values that no model could find in its text."""
        for index, row in enumerate(self):
            if row.slots and not row.spans:
                raise CorpusError(
                    f"{self.place(index)}: slots give values without their places, which serves "
                    "dev and test but not training; mark the words, as in [Lyon](city)"
                )
        return self

    def place(self, index: int) -> str:
        """Where an utterance came from, for messages."""
        return self.places[index] if self.places else f"utterance {index + 1}"
