"""CSV, TSV and xlsx tables: read as people save them, and written so that text stays text."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, write_file
from slu_port.formats.partitions import ROLES, partition_name
from slu_port.formats.source import Source
from slu_port.formats.tables.separated import SEPARATORS, Line, separated_bytes, separated_lines
from slu_port.formats.tables.sheets import Header, Sheet, data_sheets

Aliases = Mapping[str, Sequence[str]]
"""Other names for each column."""
Required = Sequence[str | tuple[str, ...]]
"""The columns that a file must have. Of a tuple, any one will do."""
Value = TypeVar("Value")

TABLE_SUFFIXES = (".xlsx", ".csv", ".tsv")
HEADER_WITHIN_ROWS = 30


class NoHeaderError(CorpusError):
    """A readable file lacks the columns that were asked for."""


class TableRow(msgspec.Struct, frozen=True, gc=False):
    """A row of a table, or a JSON object, with its `file:line` and its worksheet's name."""

    cells: Mapping[str, Any]
    """The columns that were asked for and that the file has. Only JSON holds more than text."""
    place: str
    sheet: str = ""
    others: Mapping[str, Any] = {}
    """The rest of its columns."""

    def __getitem__(self, column: str) -> str:
        """The cell as trimmed text, which is empty if the table lacks this optional column."""
        cell = self.cells.get(column)
        if isinstance(cell, list | dict):
            raise CorpusError(f"{self.place}: {column} holds several values; give it one text")
        return "" if cell is None else str(cell).strip()

    def parsed(self, column: str, kind: type[Value]) -> Value | None:
        """A list or an object, which a table's cell holds as JSON. None if the cell is empty."""
        cell = self.cells.get(column)
        try:
            if isinstance(cell, str):
                return msgspec.json.decode(cell, type=kind, strict=False) if cell else None
            return None if cell is None else msgspec.convert(cell, kind, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            raise CorpusError(f"{self.place}: cannot read {column} ({error}); correct it") from None

    @property
    def partition(self) -> str | None:
        """Its `partition` cell. A worksheet that is named for a partition is one too."""
        return self["partition"] or (self.sheet if partition_name(self.sheet) in ROLES else None)


def read_table(
    path: StrPath | Source,
    required: Required,
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
    *,
    every_sheet: bool = True,
) -> list[TableRow]:
    """The rows under the line that names the columns, on every worksheet that has one.

    Titles above the header, empty rows and repeats of the header are skipped. A worksheet
    that looks like data and has no such line is refused, if `every_sheet` should be read.
    """
    source = path if isinstance(path, Source) else Source(path)
    names = all_names([*required, *optional], aliases)
    sheets = read_sheets(source, names)
    book = [(sheet, _header(sheet.lines, names, required)) for sheet in sheets]
    wanted = required_names(required)
    read = data_sheets(book, wanted if every_sheet else None) if any(h for _, h in book) else []
    if not any(header for _, header in read):
        raise NoHeaderError(
            f"{source.name}: no header row names the columns {wanted}; "
            "put these names above the data"
        )
    return [row for sheet, header in read if header for row in _body(sheet, header)]


def write_table(path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write xlsx, CSV or else TSV, by the suffix. No cell can run as a formula."""
    write_file(path, table_bytes(Path(path).suffix, header, rows))


def table_bytes(suffix: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """What `write_table` puts in a file with this suffix."""
    if suffix.lower() == ".xlsx":
        from slu_port.formats.tables.xlsx import workbook_bytes

        return workbook_bytes(header, rows)
    return separated_bytes([header, *rows], "," if suffix.lower() == ".csv" else "\t")


@lru_cache(maxsize=4096)
def column_name(cell: str) -> str:
    """The form in which header cells are compared: `Slot Labels` gives `slot_labels`."""
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def all_names(columns: Required, aliases: Aliases | None) -> Aliases:
    """Each column's own name, then its aliases, unless they give its own name another rank."""
    flat = (column for each in columns for column in _choices(each))
    others = {column: (aliases or {}).get(column, ()) for column in flat}
    return {name: rest if name in rest else [name, *rest] for name, rest in others.items()}


def has_required(columns: Collection[str], required: Required) -> bool:
    """Whether there are any columns, and the required ones among them."""
    return bool(columns) and all(any(c in columns for c in _choices(each)) for each in required)


def required_names(required: Required) -> str:
    """For a message."""
    return ", ".join(_choices(each)[0] for each in required)


def _choices(column: str | tuple[str, ...]) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def find_columns(header: Iterable[str], names: Aliases) -> dict[str, int]:
    """Each column's index. Its own name wins over an alias, and an earlier alias over a later."""
    indexes = {column_name(cell): index for index, cell in reversed(list(enumerate(header)))}
    return {
        column: indexes[name]
        for column, choices in names.items()
        for name in map(column_name, reversed(choices))
        if name in indexes
    }


def read_sheets(source: Source, names: Aliases) -> list[Sheet]:
    """A text file is one untitled sheet, cut by the separator that shows the most column names."""
    if source.path.suffix.lower() == ".xlsx":
        from slu_port.formats.tables.xlsx import worksheets

        book = worksheets(source.path)
        name = source.name
        return [
            Sheet(
                f"{name}[{title}]" if len(book) > 1 else name, title, lines or [], "", lines is None
            )
            for title, lines in book.items()
        ]
    head = source.head(HEADER_WITHIN_ROWS)

    def fitness(separator: str) -> tuple[int, bool]:
        cut = [next(csv.reader([line[:10_000]], delimiter=separator)) for line in head]
        named = max((len(find_columns(cells[:200], names)) for cells in cut), default=0)
        # Sentences have commas of their own, so only a CSV file's can part cells under no header.
        may_part = separator != "," or source.path.suffix.lower() == ".csv"
        parted = 4 * sum(len(cells) > 1 for cells in cut) >= 3 * len(cut)
        return named, parted and may_part

    separator = max(SEPARATORS, key=fitness)
    lines = separated_lines(source.text(), separator, source.name)
    return [Sheet(source.name, "", lines, separator)]


def _header(lines: list[Line], names: Aliases, required: Required) -> Header | None:
    """The first of the lines that name the most columns, since a title may name one too."""
    found = [Header(*line, find_columns(line[1], names)) for line in lines[:HEADER_WITHIN_ROWS]]
    complete = [h for h in found if has_required(h.columns, required)]
    return max(complete, key=lambda header: len(header.columns), default=None)


def _body(sheet: Sheet, header: Header) -> Iterator[TableRow]:
    _check_unique(header, sheet.name)
    width, asked = len(header.cells), set(header.columns.values())
    names = dict(enumerate(header.cells))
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
            others = {
                names.get(i) or f"column {i + 1}": cell
                for i, cell in enumerate(cells)
                if cell and i not in asked
            }
            yield TableRow(row, place, sheet.title, others)


def _check_unique(header: Header, name: str) -> None:
    counts = Counter(map(column_name, header.cells))
    for index in header.columns.values():
        if counts[column := column_name(header.cells[index])] > 1:
            raise CorpusError(f"{name}:{header.number}: two columns are named {column}; rename one")
