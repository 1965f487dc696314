"""CSV, TSV and xlsx tables: read as people save them, and written so that text stays text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, write_file
from slu_port.formats.partitions import ROLES, partition_name
from slu_port.formats.source import Source
from slu_port.formats.tables.separated import SEPARATORS, Line, separated_bytes, separated_lines

Aliases = Mapping[str, Sequence[str]]
"""Other names for each column."""

TABLE_SUFFIXES = (".xlsx", ".csv", ".tsv")
_HEADER_WITHIN_ROWS = 30
_PAIR_NAMES = {
    "source": ("source", "src", "original"),
    "translation": ("translation", "target", "tgt", "trg"),
}


class NoHeaderError(CorpusError):
    """A readable table lacks the columns that were asked for."""


@dataclass(frozen=True)
class TableRow:
    """A row's trimmed cells by column name, its `file:line`, and its worksheet's name."""

    cells: Mapping[str, str]
    place: str
    sheet: str = ""

    def __getitem__(self, column: str) -> str:
        """The cell, or an empty string if the table lacks this optional column."""
        return self.cells.get(column, "")

    @property
    def partition(self) -> str | None:
        """Its `partition` cell. A worksheet that is named for a partition is one too."""
        return self["partition"] or (self.sheet if partition_name(self.sheet) in ROLES else None)


class _Sheet(NamedTuple):
    name: str
    """For messages: the file, and the worksheet if there are several."""
    title: str
    lines: list[Line]


class _Header(NamedTuple):
    number: int
    cells: list[str]
    columns: dict[str, int]


def read_table(
    path: StrPath | Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
) -> list[TableRow]:
    """The rows under the line that names the columns, on every worksheet that has one.

    Titles above the header, empty rows and repeats of the header are skipped.
    """
    source = path if isinstance(path, Source) else Source(path)
    names = {
        column: [column, *(aliases or {}).get(column, ())] for column in (*required, *optional)
    }
    sheets = _sheets(source, names)
    headers = [_header(sheet.lines, names, required) for sheet in sheets]
    if not any(headers):
        raise NoHeaderError(
            f"{source.name}: no header row names the columns {', '.join(required)}; "
            "put these names above the data"
        )
    return [
        row
        for sheet, header in zip(sheets, headers, strict=True)
        if header is not None
        for row in _body(sheet, header)
    ]


def read_pairs(path: StrPath) -> list[tuple[str, str]]:
    """Source and translation: the columns of those names, or else the first two."""
    pairs = []
    for sheet in _sheets(Source(path), _PAIR_NAMES):
        if header := _header(sheet.lines, _PAIR_NAMES, list(_PAIR_NAMES)):
            pairs += [(row["source"], row["translation"]) for row in _body(sheet, header)]
        else:
            pairs += [_pair(cells, f"{sheet.name}:{number}") for number, cells in sheet.lines]
    return pairs


def write_table(path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write xlsx, CSV or else TSV, by the suffix. No cell can run as a formula."""
    write_file(path, table_bytes(Path(path).suffix, header, rows))


def table_bytes(suffix: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """What `write_table` puts in a file with this suffix."""
    if suffix.lower() == ".xlsx":
        from slu_port.formats.tables.xlsx import workbook_bytes

        return workbook_bytes(header, rows)
    return separated_bytes([header, *rows], "," if suffix.lower() == ".csv" else "\t")


def column_name(cell: str) -> str:
    """The form in which header cells are compared: `Slot Labels` gives `slot_labels`."""
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def _sheets(source: Source, names: Aliases) -> list[_Sheet]:
    """A text file is one untitled sheet, cut by the separator that shows the most column names."""
    if source.path.suffix.lower() == ".xlsx":
        from slu_port.formats.tables.xlsx import worksheets

        book = worksheets(source.path)
        return [
            _Sheet(f"{source.name}[{title}]" if len(book) > 1 else source.name, title, lines)
            for title, lines in book.items()
        ]
    head = source.head(_HEADER_WITHIN_ROWS)

    def fitness(separator: str) -> tuple[int, bool]:
        cut = [[cell.strip(' "') for cell in line.split(separator, 200)] for line in head]
        named = max((len(_columns(cells, names)) for cells in cut), default=0)
        headerless_csv = not named and source.path.suffix.lower() == ".csv"
        return named, headerless_csv and all(len(cells) > 1 for cells in cut)

    lines = separated_lines(source.text(), max(SEPARATORS, key=fitness), source.name)
    return [_Sheet(source.name, "", lines)]


def _columns(header: Sequence[str], names: Aliases) -> dict[str, int]:
    """Each column's index. Its own name wins over an alias, and an earlier alias over a later."""
    cells = [column_name(cell) for cell in header]
    return {
        column: cells.index(name)
        for column, choices in names.items()
        for name in map(column_name, reversed(choices))
        if name in cells
    }


def _header(lines: list[Line], names: Aliases, required: Sequence[str]) -> _Header | None:
    """The first of the lines that name the most columns, since a title may name one too."""
    found = [
        _Header(*line, _columns(line[1], names)) for line in islice(lines, _HEADER_WITHIN_ROWS)
    ]
    complete = [header for header in found if header.columns.keys() >= set(required)]
    return max(complete, key=lambda header: len(header.columns), default=None)


def _body(sheet: _Sheet, header: _Header) -> Iterator[TableRow]:
    _check_unique(header, sheet.name)
    width = len(header.cells)
    for number, cells in sheet.lines:
        if number <= header.number or (cells == header.cells and width > 1):
            continue
        place = f"{sheet.name}:{number}"
        if not sheet.title and any(cells[width:]):
            raise CorpusError(
                f"{place}: more cells than the header's {width}; name every column, "
                "and put quotation marks around a cell that holds the separator"
            )
        row = {name: cells[i] if i < len(cells) else "" for name, i in header.columns.items()}
        if any(row.values()):
            yield TableRow(row, place, sheet.title)


def _check_unique(header: _Header, name: str) -> None:
    cells = [column_name(cell) for cell in header.cells]
    for index in header.columns.values():
        if cells.count(cells[index]) > 1:
            raise CorpusError(
                f"{name}:{header.number}: two columns are named {cells[index]}; rename one"
            )


def _pair(cells: list[str], place: str) -> tuple[str, str]:
    if len(cells) < 2:
        raise CorpusError(
            f"{place}: one column; write the source, a tab, then its translation, or put "
            "a header with the names source and translation above the data"
        )
    return cells[0], cells[1]
