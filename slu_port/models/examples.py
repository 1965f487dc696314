"""What a model is given to learn from, and the same once it is cleaned for a tagger."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.rows import Group, Row, rows_by
from slu_port.core.utterance import Utterance
from slu_port.models.cleaning import Cleaner
from slu_port.models.concepts import Concepts


class TrainingData(NamedTuple):
    """Rows as they were written. `language` is that of the model, and of the `resources`."""

    rows: Sequence[Row]
    language: str
    resources: Resources = Resources()
    extra: Sequence[Utterance] = ()
    """The user's own rows, which weigh more than the others."""
    labelled: Sequence[Utterance] = ()
    """Text that a model has labelled."""

    def by(self, translators: Collection[str]) -> "TrainingData":
        """Keep only the rows that belong to this subset of the translators."""
        return self._replace(rows=rows_by(self.rows, translators))


class Examples(NamedTuple):
    """Cleaned rows with folded labels, and what undoes both when parsing."""

    language: str
    cleaner: Cleaner
    concepts: Concepts
    groups: list[Group]
    glosses: Mapping[str, Mapping[str, str]]
    """By label, the value of each wording in the source language."""

    def by(self, translators: Collection[str]) -> list[Group]:
        """Give the groups that have rows in this subset of the translators, without sources."""
        kept = (rows_by(each.rows, translators) for each in self.groups)
        return [Group(None, tuple(rows)) for rows in kept if rows]


def list_rows(groups: Iterable[Group]) -> list[Utterance]:
    """List the rows in the model's language, repeats included."""
    return [row for each in groups for row in each.utterances]


def list_distinct_rows(groups: Iterable[Group]) -> list[Utterance]:
    """List the rows in the model's language. Translators that agree count once."""
    return [row for each in groups for row in dict.fromkeys(each.utterances)]


def list_sources(groups: Iterable[Group]) -> list[Utterance]:
    """List the rows in the source language."""
    return [each.source for each in groups if each.source is not None]


def change_group(group: Group, change: Callable[[Utterance], Utterance]) -> Group:
    """Change the source, and the utterance of each row."""
    source = None if group.source is None else change(group.source)
    return Group(source, tuple(replace(row, utterance=change(row.utterance)) for row in group.rows))
