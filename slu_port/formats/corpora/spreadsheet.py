"""A corpus in a spreadsheet: a `text` column with inline markup, and optional others."""

import re
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.tagged import Scheme
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.formats.sheets import dev
from slu_port.formats.source import Contents, Row, Source
from slu_port.formats.storable import one_line, without_confidences
from slu_port.formats.tables.table import TableRow, column_name, read_table, table_bytes

_ALIASES = {
    "text": ("utterance", "sentence", "example", "phrase", "query", "utt", "rewrite"),
    "intent": ("intent_name", "label", "category"),
    "id": ("u_id", "uid", "utterance_id"),
    "partition": ("split",),
    "tags": ("slot_labels", "slots", "bio"),
    "spans": ("entities",),
}


def read(source: Source) -> Contents:
    """A `tags` column, with a tag for each word, takes the place of markup."""
    table = _table(source)
    if dev.is_dev_sheet(table):
        return dev.contents(table, source.name)
    scheme = Scheme.of((tag for row in table for tag in row["tags"].split()), source.null_label)
    return Contents(Row(_utterance(row, scheme), row.place, row.partition) for row in table)


def fit(utterance: Utterance) -> Utterance | None:
    """A cell is one trimmed line."""
    fitted = one_line(without_confidences(utterance))
    return fitted if fitted.text else None


def write(corpus: Corpus, path: Path) -> None:
    """The `id` and `intent` columns are left out when no row has one."""
    columns: dict[str, list[object]] = {
        "id": [row.id for row in corpus],
        "text": [to_markup(row) for row in corpus],
        "intent": [row.intent for row in corpus],
    }
    used = {name: cells for name, cells in columns.items() if any(cells)}
    rows = zip(*used.values(), strict=True)
    write_file(path, table_bytes(f".{corpus.format}", list(used), rows))


def is_header(line: str) -> bool:
    """Whether a line of a file that is not named as a table holds a table's column names."""
    cells = {column_name(cell.strip(' "')) for cell in re.split("[\t,;]", line[:1000])}
    named = [column for column, names in _ALIASES.items() if cells & {column, *names}]
    return "text" in named and len(named) > 1


def _table(source: Source) -> list[TableRow]:
    optional = ["intent", "id", "partition", "tags", "spans", *dev.COLUMNS]
    return read_table(source, ["text"], optional, _ALIASES)


def _utterance(row: TableRow, scheme: Scheme) -> Utterance:
    if not row["text"]:
        raise CorpusError(f"{row.place}: this row has no text; fill it in, or delete the row")
    if row["tags"]:
        return _identified(
            scheme.utterance(row["text"].split(), row["tags"].split(), row.place), row
        )
    marked = parse_markup(row["text"], row.place)
    if row["spans"].strip("[]") and not marked.spans:
        raise CorpusError(
            f"{row.place}: a column of spans or entities is not read; mark them in the text, "
            "as in [Lyon](city)"
        )
    return _identified(marked, row)


def _identified(utterance: Utterance, row: TableRow) -> Utterance:
    return replace(utterance, id=row["id"] or None, intent=row["intent"] or None)
