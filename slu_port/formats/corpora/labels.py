"""Telling from a column's values that it holds labels, so that none is passed over in silence.

`UnreadLabels` refuses a file with intents, tags or spans in a column that is not read.
`SlotColumns` refuses one with a column for each slot.
"""

import ast
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.tagged import is_syntax, looks_like_tag
from slu_port.formats.source import SourceFile
from slu_port.formats.table import TableRow, normalise_column
from slu_port.lang.tokens import fold, spoken_words

logger = logging.getLogger(__name__)

INTENT_FIELDS = ("intent", "intent name", "label", "category")
MARKED = re.compile(r'\]\([\w.+-]+(\)|:(?!//))|\]\{\s*"')
"""Inline annotation, and not a link."""

_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\"""")
_NUMBERS = re.compile(r"\[[\d\s,-]*\]|\{\}")
_SPANS = re.compile(rf"""^\[\s*[\[({{]|^\{{\s*["']|\[[^\s\[\]]++ : |{MARKED.pattern}""")
_OFFSETS = re.compile(rf"start|begin|offset|[\[(]\d+, ?\d+, ?['\"]| : |{MARKED.pattern}")
_JUDGED_ROWS = 500
_NEVER_SLOTS = ("text", "tokens", "id", "partition")
_TOO_FEW_TO_REPEAT = 10
_LIKE_INTENT = re.compile(r"intent|(^|_)(act|action|goal|skill|label|class|category|y)(_|$)")
_NOT_A_LABEL = re.compile(
    r"note|comment|remark|source|lang|locale|speaker|author|user$|user_?name|annotator|review|status|date|time"
    r"|voice|gender|channel|domain|scenario|turn|role|version|origin|file|audio|method|meta"
    r"|translat|confidence|ranking|nbest|off_topic|check"
    r"|(^|_)(u?id|pos|upos|xpos|chunk|lemmas?|deprel|by)(_|$)"
)
_NOT_AN_INTENT = re.compile(r"\d|train|dev|val|test|sheet|feuil|hoja|tabelle|data", re.IGNORECASE)


def is_list(cell: Any) -> bool:
    """Whether a field holds a list, or a list of texts as JSON, Python or NumPy prints it."""
    if isinstance(cell, str):
        return cell[:2] in ("['", '["') and cell[-2:] in ("']", '"]')
    return isinstance(cell, list)


def split_items(cell: Any) -> list[str]:
    """The words or tags in a list, or in a cell, where spaces part them unless they are quoted."""
    if isinstance(cell, list):
        return ["" if item is None else str(item) for item in cell]
    text = "" if cell is None else str(cell)
    if not is_list(text):
        return re.findall(r"-?\d+", text) if _NUMBERS.fullmatch(text) else text.split()
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.DecodeError:
        return [_unquote(item) for item in _QUOTED.findall(text)]


def _unquote(item: str) -> str:
    try:
        return str(ast.literal_eval(item)) if "\\" in item else item[1:-1]
    except (SyntaxError, ValueError):
        return item[1:-1]


def holds_spans(cell: Any) -> bool:
    """Whether a field has spans in any tool's notation: objects, triples or inline marks."""
    if isinstance(cell, str):
        return _SPANS.search(cell) is not None
    if isinstance(cell, dict):
        return bool(cell) and "name" not in cell
    return isinstance(cell, list) and any(isinstance(item, list | dict) for item in cell)


def holds_tags(cell: Any, words: Sequence[str]) -> bool:
    """Whether a field has a tag such as `O` or `B-city` for each word."""
    tags = split_items(cell) if isinstance(cell, list | str) else []
    return bool(tags) and len(tags) == len(words) and all(map(looks_like_tag, tags))


class UnreadLabels:
    """Watches what a reader leaves of one file's rows, and refuses the file if that is labels."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._judged: Counter[str] = Counter()
        self._values: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def watch(self, row: TableRow, utterance: Utterance) -> None:
        """Check a row for unread spans and tags, and tally what may turn out to be intents."""
        others = {k: v for k, v in row.others.items() if v and not _is_aside(k)}
        if not utterance.spans:
            # A row with a list of spans, even an empty one, has said what its spans are.
            unsure = {} if row.cells.get("spans") == [] else others
            self._check_spans(
                row, {k: v for k, v in unsure.items() if _points_into(v, utterance.text)}
            )
        if others and not self._source.tag_column:
            words = split_items(row.cells.get("tokens")) or utterance.text.split()
            self._check_tags(row, others, words)
        if row.cells.keys().isdisjoint(INTENT_FIELDS) and self._judged[row.sheet] < _JUDGED_ROWS:
            self._judged[row.sheet] += 1
            for name, cell in others.items():
                value = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
                if isinstance(value, str) or _LIKE_INTENT.search(normalise_column(name)):
                    self._values[row.place.rpartition(":")[0], name][str(value)] += 1
            if self._judged[row.sheet] == _JUDGED_ROWS:
                self.finish()

    def finish(self) -> None:
        """Refuse a column, or worksheets' names, that may be the intents."""
        for (place, name), counts in self._values.items():
            if _LIKE_INTENT.search(normalise_column(name)) or _are_like_intents(counts):
                raise CorpusError(
                    f'{place}: "{name}" seems to hold intents, such as {next(iter(counts))}, and '
                    'would be ignored; rename it to "intent", or add an empty "intent" beside it'
                )
        if len(titles := [title for title in self._judged if not _NOT_AN_INTENT.search(title)]) > 1:
            raise CorpusError(
                f"{self._source.name}: the worksheets' names, such as {titles[0]}, may be intents; "
                "give each sheet an intent column, and leave it empty if they are not"
            )

    def _check_spans(self, row: TableRow, others: dict[str, Any]) -> None:
        fields = {f'"{name}"': cell for name, cell in others.items()}
        fields |= {"the slots or tags": row.cells.get("tags"), '"label"': row.cells.get("label")}
        unread = [name for name, cell in fields.items() if cell and holds_spans(cell)]
        if (spans := row.cells.get("spans")) and split_items(spans):
            unread.append("the spans or entities")
        if unread:
            raise CorpusError(
                f"{row.place}: {unread[0]} would be ignored; mark them in the text, as in "
                '[Lyon](city), or write "spans": [{"start": 3, "end": 7, "label": "city"}]'
            )

    def _check_tags(self, row: TableRow, others: dict[str, Any], words: Sequence[str]) -> None:
        for name, cell in others.items():
            tags = split_items(cell)
            is_named = normalise_column(name).endswith("tags") and len(tags) == len(words) > 1
            if (is_named or holds_tags(cell, words)) and not is_syntax(tags):
                raise CorpusError(
                    f'{row.place}: the tags in "{name}" would be ignored; choose which column with '
                    f'`slu-port convert {self._source.name} out.jsonl --tag-column "{name}"`'
                )


def _are_like_intents(counts: Counter[str]) -> bool:
    """Whether these are short names that recur, or single words in a file too short for that."""
    if len(counts) < 2 or not all(any(map(str.isalpha, value)) for value in counts):
        return False
    if len(counts) <= 0.75 * counts.total():
        return all(len(value.split()) < 7 for value in counts)
    return counts.total() <= _TOO_FEW_TO_REPEAT and all(map(str.isidentifier, counts))


def _points_into(cell: Any, text: str) -> bool:
    """Whether a field has offsets, marks or words of the text, as other metadata has not."""
    printed = str(cell)
    quoted = (item[1:-1] for item in _QUOTED.findall(printed))
    return bool(_OFFSETS.search(printed)) or any(
        len(words) > 2 and words in text for words in quoted
    )


@lru_cache(maxsize=256)
def _is_aside(name: str) -> bool:
    return _NOT_A_LABEL.search(normalise_column(name)) is not None


def check_filled_down(table: Sequence[TableRow]) -> None:
    """Refuse intents that stand only on the first row of each group, as merged cells do in CSV."""
    intents = ["".join(row[field] for field in INTENT_FIELDS) for row in table]
    named = list(filter(None, intents))
    groups = sum(bool(first) and not second for first, second in pairwise(intents))
    if groups > 1 and intents[0] and len(set(named)) == len(named) < len(intents) - len(named):
        raise CorpusError(
            f"{table[intents.index('')].place}: no intent here, and each intent stands only on "
            "the first row of a group; fill it in on every row"
        )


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
        """Whether most of its cells are parts of the text.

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

    def watch(self, row: TableRow, utterance: Utterance) -> None:
        """Compare a row's cells with its text."""
        self._rows[row.sheet] += 1
        self._has_spans |= bool(utterance.spans)
        self._unread |= {name: None for name, cell in row.others.items() if cell}
        for name, cell in (*row.cells.items(), *row.others.items()):
            if cell in (None, "", []) or name in _NEVER_SLOTS:
                continue
            column = self._columns[row.sheet, name]
            if column.judged < _JUDGED_ROWS:
                _compare_cell(column, cell, utterance, row.place)
                column.has_gaps = column.judged < self._rows[row.sheet]

    def finish(self) -> None:
        """Refuse the file if a column is a slot's. If it has no spans, name its unread columns."""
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


def _compare_cell(column: _Column, cell: Any, utterance: Utterance, place: str) -> None:
    """Note whether a cell copies the text, or has words of it that no span or intent holds."""
    values = split_items(cell) if is_list(cell) else re.split(r"[;|]|, ", str(cell))
    text, phrases = _fold_words(utterance.text), list(filter(None, map(_fold_words, values)))
    kept = [
        _fold_words(utterance.intent or ""),
        *(_fold_words(utterance.surface(span)) for span in utterance.spans),
    ]
    lost = [phrase for phrase in phrases if not any(_contains(words, phrase) for words in kept)]
    column.judged += 1
    column.by_intent.add((utterance.intent, str(cell)))
    if " ".join(phrases) == text:
        column.copies.add(str(cell))
    elif lost and all(_contains(text, phrase) for phrase in lost):
        column.parts.add(str(cell))
        column.example = column.example or (place, values[0])
    else:
        column.others.add(str(cell))


def _fold_words(text: str) -> str:
    return " ".join(spoken_words(fold(text).replace("'", " ")))


def _contains(text: str, phrase: str) -> bool:
    """Whether the text has the phrase, perhaps with an ending. A code such as `en` takes none."""
    return f" {phrase}{' ' * (len(phrase.encode()) < 4)}" in f" {text} "
