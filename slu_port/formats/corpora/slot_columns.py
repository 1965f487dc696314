"""Refusing a table with a column for each slot, whose spans would otherwise be lost."""

import logging
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.labels import is_list, items
from slu_port.formats.tables.table import TableRow
from slu_port.lang.tokens import fold, spoken_words

logger = logging.getLogger(__name__)

_JUDGED_CELLS = 500
_NEVER_SLOTS = ("text", "tokens", "id", "partition")


@dataclass
class _Column:
    """How the filled cells of one column compare with the texts of their rows."""

    judged: int = 0
    parts: set[str] = field(default_factory=set)
    """Cells that hold some of the text's words. Each counts once, as `N/A` may fill a column."""
    copies: set[str] = field(default_factory=set)
    """Cells that hold all of them."""
    others: set[str] = field(default_factory=set)
    has_gaps: bool = False
    by_intent: set[tuple[str | None, str]] = field(default_factory=set)
    example: tuple[str, str] | None = None

    @property
    def is_slot(self) -> bool:
        """Most of its cells are parts of the text.

        A topic such as `weather` often is too, but goes with the intent where the text lacks it.
        A one-word answer is all slot, so copies only count against a column that has no gaps.
        """
        is_topic = bool(self.others) and len(self.by_intent) == len(dict(self.by_intent))
        against = len(self.others) + (0 if self.has_gaps else len(self.copies))
        return not is_topic and len(self.parts) > against


class SlotColumns:
    """Watches the columns of one file. Only their cells tell, since a slot may have any name."""

    def __init__(self, file_name: str) -> None:
        self._file_name, self._has_spans = file_name, False
        self._unread: dict[str, None] = {}
        self._rows: Counter[str] = Counter()
        self._columns: dict[tuple[str, str], _Column] = defaultdict(_Column)

    def watch(self, row: TableRow, said: Utterance) -> None:
        """Compare a row's cells with its text."""
        self._rows[row.sheet] += 1
        self._has_spans |= bool(said.spans)
        self._unread |= {name: None for name, cell in row.others.items() if cell}
        for name, cell in (*row.cells.items(), *row.others.items()):
            if cell in (None, "", []) or name in _NEVER_SLOTS:
                continue
            column = self._columns[row.sheet, name]
            if column.judged < _JUDGED_CELLS:
                _judge(column, cell, said, row.place)
                column.has_gaps = column.judged < self._rows[row.sheet]

    def finish(self) -> None:
        """Refuse the file if a column is a slot's. One of codes can only be named."""
        for (_, name), column in self._columns.items():
            if column.is_slot and column.example:
                place, words = column.example
                raise CorpusError(
                    f'{place}: "{name}" holds words of the text, so it seems to be a slot, and '
                    f"would be ignored; mark them in the text, as in [{words}]({name}), or delete "
                    "the column if it is not a slot"
                )
        if self._unread and not self._has_spans:
            logger.warning(
                "%s: these columns are not read: %s. If they hold slots, mark those in the text, "
                "as in [words](label:value)",
                self._file_name,
                ", ".join(self._unread),
            )


def _judge(column: _Column, cell: Any, said: Utterance, place: str) -> None:
    """Words that a span or the intent's name already holds are not lost."""
    values = items(cell) if is_list(cell) else re.split(r"[;|]|, ", str(cell))
    text, phrases = _words(said.text), list(filter(None, map(_words, values)))
    kept = [_words(said.intent or ""), *(_words(said.surface(span)) for span in said.spans)]
    lost = [phrase for phrase in phrases if not any(_holds(words, phrase) for words in kept)]
    column.judged += 1
    column.by_intent.add((said.intent, str(cell)))
    if " ".join(phrases) == text:
        column.copies.add(str(cell))
    elif lost and all(_holds(text, phrase) for phrase in lost):
        column.parts.add(str(cell))
        column.example = column.example or (place, values[0])
    else:
        column.others.add(str(cell))


def _words(text: str) -> str:
    return " ".join(spoken_words(fold(text).replace("'", " ")))


def _holds(text: str, phrase: str) -> bool:
    """A word may have an ending in the text, unless it is as short as a code, such as `en`."""
    return f" {phrase}{' ' * (len(phrase.encode()) < 4)}" in f" {text} "
