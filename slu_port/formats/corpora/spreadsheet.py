"""A corpus in a spreadsheet: a `text` column with inline markup, and optional others."""

from pathlib import Path

from slu_port.core.corpus import Corpus
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.fields import read as read
from slu_port.formats.markup import to_markup
from slu_port.formats.storable import one_line, without_confidences
from slu_port.formats.tables.table import table_bytes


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
