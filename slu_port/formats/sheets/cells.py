"""Sheets that we write and a person edits: telling whether one is still as we wrote it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.core.files import read_bytes, write_file
from slu_port.core.tokens import normalise
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.formats.storable import one_line, printable, without_confidences
from slu_port.formats.tables.table import TableRow, table_bytes


def is_edited(path: Path) -> bool:
    """Whether there is a file here that differs, by as little as a byte, from what we wrote."""
    if not path.exists():
        return False
    receipt = _receipt(path)
    return not receipt.is_file() or read_bytes(receipt) != fingerprint(read_bytes(path)).encode()


def write_unless_edited(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> bool:
    """Write a table and a hidden receipt for it. Says whether it did."""
    content = table_bytes(path.suffix, header, rows)
    if is_edited(path):
        return False
    write_file(path, content)
    write_file(_receipt(path), fingerprint(content))
    return True


def as_cell(utterance: Utterance | None) -> str:
    """Marked-up text on one line."""
    return "" if utterance is None else to_markup(one_line(without_confidences(utterance)))


def source_key(text: str) -> str:
    """What links a sheet's row to the corpus: the source text, whatever its case and spacing."""
    return " ".join(normalise(printable(text)).split())


def typed_version(row: TableRow, column: str) -> tuple[Utterance, Utterance]:
    """A row's source, and what a person typed for it, which must mark its concepts."""
    source, typed = parse_markup(row["source"], row.place), parse_markup(row[column], row.place)
    if not source.text:
        raise CorpusError(f"{row.place}: this row has no source; restore it, or delete the row")
    if source.spans and not typed.spans:
        raise CorpusError(
            f"{row.place}: the {column} marks none of the source's concepts; put brackets around "
            f"their words, as in [words]({source.spans[0].label}), or empty the cell"
        )
    return source, typed


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.written")
