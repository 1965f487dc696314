"""CSV, TSV and xlsx tables: read as people save them, and written so that text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, write_file
from slu_port.formats.source import Source

Aliases = Mapping[str, Sequence[str]]
"""Other names for each column."""
Line = tuple[int, list[str]]
"""A line's number and its cells."""

_SEPARATORS = "\t,;|"
_HEADER_WITHIN_ROWS = 30
_PAIR_HEADERS = {"source", "src", "original"}, {"translation", "target", "tgt", "trg"}
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class TableRow:
    """A row's trimmed cells by column name, and its `file:line`."""

    cells: Mapping[str, str]
    place: str

    def __getitem__(self, column: str) -> str:
        """The cell, or an empty string if the table lacks this optional column."""
        return self.cells.get(column, "")


def read_table(
    path: StrPath | Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
) -> list[TableRow]:
    """The rows under the first line that names the required columns. Empty rows are skipped."""
    source = path if isinstance(path, Source) else Source(path)
    names = {
        column: [column, *(aliases or {}).get(column, ())] for column in (*required, *optional)
    }
    found = []
    for name, lines in _readings(source):
        for _, header in islice(lines, _HEADER_WITHIN_ROWS):
            columns = _columns(header, names)
            if all(column in columns for column in required):
                found.append((len(columns), name, header, columns, lines))
                break
    if not found:
        raise CorpusError(
            f"{source.name}: no header row has the columns {', '.join(required)}; "
            "put their names above the data"
        )
    return _best_rows(found, source)


def read_pairs(path: StrPath) -> list[tuple[str, str]]:
    """Source and translation from the first two columns, under an optional header.

    In TSV, quotation marks are text, unless a spreadsheet quoted the whole cell.
    """
    source = Source(path)
    if source.path.suffix.lower() in (".csv", ".xlsx"):
        columns = ("source", "translation")
        aliases = dict(zip(columns, map(sorted, _PAIR_HEADERS), strict=True))
        rows = read_table(source, columns, aliases=aliases)
        return [(row["source"], row["translation"]) for row in rows]
    lines = list(_tab_lines(source.text()))
    headers = [i for i, (_, cells) in enumerate(lines[:5]) if _is_pair_header(cells)]
    body = lines[headers[0] + 1 :] if headers else lines
    for number, cells in body:
        if len(cells) < 2:
            raise CorpusError(
                f"{path}:{number}: no tab; write the source, a tab, then its translation"
            )
    return [(_cell(cells[0]), _cell(cells[1])) for _, cells in body]


def write_table(path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write xlsx, CSV or else TSV, by the suffix. No cell can run as a formula."""
    write_file(path, table_bytes(Path(path).suffix, header, rows))


def table_bytes(suffix: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """What `write_table` puts in a file with this suffix."""
    if suffix.lower() == ".xlsx":
        from slu_port.formats.xlsx import workbook_bytes

        return workbook_bytes(header, rows)
    is_csv = suffix.lower() == ".csv"
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if is_csv else "\t", lineterminator="\n")
    writer.writerows([_guarded(cell) for cell in row] for row in (header, *rows))
    # Without the byte-order mark, Excel opens a CSV file in the local code page.
    return text.getvalue().encode("utf-8-sig" if is_csv else "utf-8")


def _guarded(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub("\r\n?", "\n", cell).replace("\0", " ")
    return f"'{text}" if _FORMULA.match(text.lstrip(" \n")) else text


def _cell(text: str) -> str:
    guarded = text.startswith("'") and _FORMULA.match(text[1:].lstrip(" \n"))
    return (text[1:] if guarded else text).strip()


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def _columns(header: Sequence[str], names: Aliases) -> dict[str, int]:
    """Each column's index. Its own name wins over an alias, and an earlier alias over a later."""
    cells = [_column_name(cell) for cell in header]
    return {
        column: cells.index(name)
        for column, choices in names.items()
        for name in map(_column_name, reversed(choices))
        if name in cells
    }


def _is_pair_header(cells: Sequence[str]) -> bool:
    named = [_column_name(c) in names for c, names in zip(cells, _PAIR_HEADERS, strict=False)]
    return named == [True, True]


def _readings(source: Source) -> Iterator[tuple[str, Iterator[Line]]]:
    """Each worksheet, or the text as cut by each separator."""
    if source.path.suffix.lower() == ".xlsx":
        from slu_port.formats.xlsx import worksheets

        yield from ((n, iter(s)) for n, s in worksheets(source.path).items())
        return
    text = source.text()
    for separator in _SEPARATORS:
        yield source.name, _separated_lines(text, separator, source.name)


def _best_rows(found, source):
    _, name, header, columns, lines = max(found, key=lambda item: item[0])
    clean = str.strip if source.path.suffix.lower() == ".xlsx" else _cell
    return [
        TableRow({c: clean(cells[i]) for c, i in columns.items() if i < len(cells)}, f"{name}:{n}")
        for n, cells in lines
    ]


def _tab_lines(text: str) -> Iterator[Line]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, [_unquoted(cell) for cell in line.split("\t")]


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*+)"', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _separated_lines(text: str, separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    for cells in reader:
        if any(map(str.strip, cells)):
            yield reader.line_num, cells
