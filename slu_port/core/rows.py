"""The table of rows that goes through a port.

The table is a plain list. It starts with the source rows, each translator adds its own, and a
review adds people's. No stage deletes a row: one that is unfit loses its `use`.
"""

from collections.abc import Collection, Iterable
from enum import Flag, StrEnum
from typing import Literal, NamedTuple

import msgspec

from slu_port.core.utterance import Span, Utterance

RowKind = Literal["utterance", "sentence", "response", "synonym"]
"""An `utterance` is an example with its labels, and a `sentence` is one whose labels did not cross.
A `response` is shown to users, and a `synonym` is a way of saying a listed value."""

STALE = "stale"
"""The `method` of a person's wording that is in use, but waits to be approved again."""

SURELY_WRONG = 0.05
"""A row with less trust than this is in no project, and the neural model does not learn it."""


class Origin(StrEnum):
    """Who wrote a row."""

    SOURCE = "source"
    """It is a row of the corpus or project that is being ported."""
    MACHINE = "machine"
    TABLE = "table"
    """It comes from the user's own table of translations."""
    PERSON = "person"
    """A reviewer typed or approved it, or the user gave it as data in the new language."""
    MODEL = "model"
    """It is the user's unlabelled text, with a model's labels."""


class Use(Flag):
    """What a row may be used for."""

    NONE = 0
    FIT = 1
    """The models that are scored on dev may learn from it."""
    FINAL_FIT = 2
    """The model that ships may learn from it, once dev has been scored."""
    EXPORT = 4
    """It may go into the ported project, and be shown to a reviewer."""
    ALL = FIT | FINAL_FIT | EXPORT


class Row(msgspec.Struct, frozen=True, gc=False):
    """One wording of an example, a response or a value, with where it came from."""

    utterance: Utterance
    language: str
    origin: Origin = Origin.PERSON
    source: Utterance | None = None
    """The source row that this one says in other words. A source row is its own source."""
    translator: str | None = None
    """The translator whose subsets the row belongs to. A row without one belongs to them all."""
    method: str = ""
    """How its labels got there, such as `markers` or `segments`."""
    trust: float = 1.0
    """How likely it is to be right, from 0 to 1."""
    use: Use = Use.ALL
    kind: RowKind = "utterance"
    span_sources: tuple[int, ...] = ()
    """For each of its spans, that span's position among the source's."""
    fault: str | None = None
    """What went wrong when it was translated, if anything."""
    is_encoded: bool = False
    """Whether the encoder has read it already. The neural model prefers such rows, to save time."""

    @property
    def text(self) -> str:
        """The row's words."""
        return self.utterance.text

    @property
    def original(self) -> Utterance:
        """The source row or, for a row that is no translation, its own utterance."""
        return self.source or self.utterance

    @property
    def is_translation(self) -> bool:
        """Whether a translator made it, so that nobody has checked its labels."""
        return self.origin in (Origin.MACHINE, Origin.TABLE)

    @property
    def is_reviewed(self) -> bool:
        """Whether a person stands behind it as the source is now."""
        return self.origin == Origin.PERSON and self.method != STALE

    @property
    def author(self) -> str:
        """Its translator, as sheets and reports name it. A person's row has none."""
        if self.method == STALE:
            return "an earlier review"
        return "the project" if self.origin == Origin.SOURCE else self.translator or ""

    def pair_spans(self) -> list[tuple[Span, Span]]:
        """Each span of the source that is known to have crossed, with the span that it became."""
        pairs = zip(self.span_sources, self.utterance.spans, strict=False)
        return [(self.original.spans[number], span) for number, span in pairs]


class Group(NamedTuple):
    """A source row and the rows that say the same in the new language, in the table's order."""

    source: Utterance | None
    rows: tuple[Row, ...]

    @property
    def original(self) -> Utterance:
        """The source row or, without one, the first of the others."""
        return self.source or self.rows[0].utterance

    @property
    def utterances(self) -> list[Utterance]:
        """The utterance of each row."""
        return [row.utterance for row in self.rows]

    def by(self, translators: Collection[str]) -> "Group":
        """The same group, with only the rows that belong to this subset of the translators."""
        return Group(self.source, tuple(rows_by(self.rows, translators)))


def make_source_rows(utterances: Iterable[Utterance], language: str) -> list[Row]:
    """Make the rows of a corpus that is to be ported."""
    return [Row(each, language, Origin.SOURCE, each) for each in utterances]


def make_given_rows(utterances: Iterable[Utterance], language: str) -> list[Row]:
    """Make rows of data that the user has in the language of the model."""
    return [Row(each, language) for each in utterances]


def rows_for(use: Use, table: Iterable[Row], kind: RowKind = "utterance") -> list[Row]:
    """Select the rows of one kind that may be put to this use."""
    return [row for row in table if row.kind == kind and use in row.use]


def rows_by(rows: Iterable[Row], translators: Collection[str]) -> list[Row]:
    """Select these translators' rows, and those that belong to every subset."""
    return [row for row in rows if row.translator is None or row.translator in translators]


def group_rows(rows: Iterable[Row]) -> list[Group]:
    """Group the rows by their source.

    Rows without one are grouped by id and intent, since `train.jsonl` gives every translation of
    an utterance the same id.
    """
    groups: dict[object, list[Row]] = {}
    for number, row in enumerate(rows):
        id, intent = row.utterance.id, row.utterance.intent
        groups.setdefault(row.source or (number if id is None else (id, intent)), []).append(row)
    return [
        Group(own[0].source, tuple(row for row in own if row.origin != Origin.SOURCE))
        for own in groups.values()
    ]
