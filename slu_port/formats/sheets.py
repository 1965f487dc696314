"""A corpus in a spreadsheet: a `text` column with inline markup, and optional others."""

import re
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance
from slu_port.formats.fitting import one_line, without_confidences
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.formats.source import Contents, Row, Source
from slu_port.formats.tables import TableRow, read_table, table_bytes
from slu_port.formats.tagged import Scheme

_ALIASES = {
    "text": ("utterance", "sentence", "example", "phrase", "query", "utt"),
    "intent": ("intent_name", "label", "category"),
    "id": ("u_id", "uid", "utterance_id"),
    "partition": ("split",),
    "tags": ("slot_labels", "slots", "bio"),
}


def read(source: Source) -> Contents:
    """A `tags` column, with a tag for each word, takes the place of markup."""
    table = read_table(source, ["text"], ["intent", "id", "partition", "tags"], _ALIASES)
    scheme = Scheme.of((tag for row in table for tag in row["tags"].split()), source.null_label)
    return Contents(Row(_utterance(r, scheme), r.place, r["partition"] or None) for r in table)


def fit(utterance: Utterance) -> Utterance | None:
    """A cell is one trimmed line."""
    fitted = one_line(without_confidences(utterance))
    return fitted if fitted.text else None


def write(corpus: Corpus, path: Path) -> None:
    """The `id` and `intent` columns are left out when no row has one."""
    columns = {
        "id": [row.id for row in corpus],
        "text": [to_markup(row) for row in corpus],
        "intent": [row.intent for row in corpus],
    }
    used = {name: cells for name, cells in columns.items() if any(cells)}
    rows = zip(*used.values(), strict=True)
    write_file(path, table_bytes(f".{corpus.format}", list(used), rows))


def is_header(line: str) -> bool:
    """Whether a line of a file that is not named as a table holds a table's column names."""
    cells = {cell.strip(' "').lower() for cell in re.split("[\t,;]", line[:1000])}
    named = [column for column, names in _ALIASES.items() if cells & {column, *names}]
    return "text" in named and len(named) > 1


def _utterance(row: TableRow, scheme: Scheme) -> Utterance:
    if not row["text"]:
        raise CorpusError(f"{row.place}: this row has no text; fill it in, or delete the row")
    if row["tags"]:
        marked = scheme.utterance(row["text"].split(), row["tags"].split(), row.place)
    else:
        marked = parse_markup(row["text"], row.place)
    return replace(marked, id=row["id"] or None, intent=row["intent"] or None)
