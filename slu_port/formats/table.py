"""Rows with named fields, read alike from a table, JSON lines, a JSON list or Parquet.

A table is taken as people save it: under titles, with other names for its columns, and beside
worksheets of notes.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, starmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, write_file
from slu_port.formats.sheets import (
    SEPARATORS,
    HeaderLine,
    Line,
    Sheet,
    choose_data_sheets,
    encode_separated,
    encode_workbook,
    read_separated,
    read_workbook,
)
from slu_port.formats.source import ROLES, SourceFile, check_size, normalise_partition

Aliases = Mapping[str, Sequence[str]]
"""Other names for each column."""
Required = Sequence[str | tuple[str, ...]]
"""The columns that a file must have. Of a tuple, any one will do."""
Object = dict[str, Any]
_Value = TypeVar("_Value")

TABLE_SUFFIXES = (".xlsx", ".csv", ".tsv")
RECORD_SUFFIXES = (*TABLE_SUFFIXES, ".jsonl", ".ndjson", ".json", ".parquet")
UNDECODABLE = (msgspec.DecodeError, RecursionError)
HEADER_WITHIN_ROWS = 30
MAX_PARQUET_VALUES = 50_000_000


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

    def parsed(self, column: str, kind: type[_Value]) -> _Value | None:
        """A list or an object, which a table's cell holds as JSON. None if the cell is empty."""
        cell = self.cells.get(column)
        try:
            if isinstance(cell, str):
                return msgspec.json.decode(cell, type=kind, strict=False) if cell else None
            return None if cell is None else msgspec.convert(cell, kind, strict=False)
        except UNDECODABLE as error:
            raise CorpusError(f"{self.place}: cannot read {column} ({error}); correct it") from None

    @property
    def partition(self) -> str | None:
        """Its `partition` cell. A worksheet that is named for a partition is one too."""
        is_named = normalise_partition(self.sheet) in ROLES
        return self["partition"] or (self.sheet if is_named else None)


def read_table(
    path: StrPath | SourceFile,
    required: Required,
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
    *,
    every_sheet: bool = True,
) -> list[TableRow]:
    """Read the rows under the line that names the columns, on every worksheet that has one.

    Titles above the header, empty rows and repeats of the header are skipped. A worksheet
    that looks like data and has no such line is refused, if `every_sheet` should be read.
    """
    source = path if isinstance(path, SourceFile) else SourceFile(path)
    names = expand_aliases([*required, *optional], aliases)
    sheets = read_sheets(source, names)
    book = [(sheet, _find_header(sheet.lines, names, required)) for sheet in sheets]
    wanted = _name_required(required)
    has_header = any(header for _, header in book)
    read = choose_data_sheets(book, wanted if every_sheet else None) if has_header else []
    if not any(header for _, header in read):
        raise NoHeaderError(
            f"{source.name}: no header row names the columns {wanted}; "
            "put these names above the data"
        )
    return [row for sheet, header in read if header for row in _read_under_header(sheet, header)]


def write_table(
    path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]], suffix: str = ""
) -> None:
    """Write xlsx, CSV or else TSV, by `suffix` or by the path's own."""
    suffix = suffix or Path(path).suffix.lower()
    if suffix == ".xlsx":
        write_file(path, encode_workbook(header, rows))
    else:
        write_file(path, encode_separated([header, *rows], "," if suffix == ".csv" else "\t"))


@lru_cache(maxsize=4096)
def normalise_column(cell: str) -> str:
    """The form in which header cells are compared: `Slot Labels` gives `slot_labels`."""
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def expand_aliases(columns: Required, aliases: Aliases | None) -> Aliases:
    """List each column's names, best first. Its own comes first, unless the aliases place it."""
    flat = (column for each in columns for column in _list_choices(each))
    others = {column: (aliases or {}).get(column, ()) for column in flat}
    return {name: rest if name in rest else [name, *rest] for name, rest in others.items()}


def _has_required(columns: Collection[str], required: Required) -> bool:
    return bool(columns) and all(
        any(c in columns for c in _list_choices(each)) for each in required
    )


def _name_required(required: Required) -> str:
    return ", ".join(_list_choices(each)[0] for each in required)


def _list_choices(column: str | tuple[str, ...]) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def find_columns(header: Iterable[str], names: Aliases) -> dict[str, int]:
    """Each column's index. Its own name wins over an alias, and an earlier alias over a later."""
    indexes = {normalise_column(cell): index for index, cell in reversed(list(enumerate(header)))}
    return {
        column: indexes[name]
        for column, choices in names.items()
        for name in map(normalise_column, reversed(choices))
        if name in indexes
    }


def read_sheets(source: SourceFile, names: Aliases) -> list[Sheet]:
    """Read a workbook, or a text file cut by the separator that shows the most column names."""
    if source.path.suffix.lower() == ".xlsx":
        return read_workbook(source.path, source.name)
    head = source.head(HEADER_WITHIN_ROWS)

    def fitness(separator: str) -> tuple[int, bool]:
        cut = [next(csv.reader([line[:10_000]], delimiter=separator)) for line in head]
        named = max((len(find_columns(cells[:200], names)) for cells in cut), default=0)
        # Sentences have commas of their own, so only a CSV file's can part cells under no header.
        may_part = separator != "," or source.path.suffix.lower() == ".csv"
        parted = 4 * sum(len(cells) > 1 for cells in cut) >= 3 * len(cut)
        return named, parted and may_part

    return [read_separated(source.text(), max(SEPARATORS, key=fitness), source.name)]


def _find_header(lines: list[Line], names: Aliases, required: Required) -> HeaderLine | None:
    """Find the first line that names the most columns. A title above it may name one too."""
    found = [HeaderLine(*line, find_columns(line[1], names)) for line in lines[:HEADER_WITHIN_ROWS]]
    complete = [h for h in found if _has_required(h.columns, required)]
    return max(complete, key=lambda header: len(header.columns), default=None)


def _read_under_header(sheet: Sheet, header: HeaderLine) -> Iterator[TableRow]:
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


def _check_unique(header: HeaderLine, name: str) -> None:
    counts = Counter(map(normalise_column, header.cells))
    for index in header.columns.values():
        if counts[column := normalise_column(header.cells[index])] > 1:
            raise CorpusError(f"{name}:{header.number}: two columns are named {column}; rename one")


def read_records(
    path: StrPath | SourceFile,
    required: Required,
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
) -> Iterator[TableRow]:
    """Like `read_table`, for any of these kinds of file. JSON lines are read as they are asked for.

    `NoHeaderError` is raised at once if the header, or the first object, lacks a required field or
    has none of the fields at all. Any other `CorpusError` is a fault in a file that has them.
    """
    source = path if isinstance(path, SourceFile) else SourceFile(path)
    if not holds_objects(source):
        return iter(read_table(source, required, optional, aliases))
    names = expand_aliases([*required, *optional], aliases)
    rows = starmap(make_record_reader(names), _read_objects(source))
    if (first := next(rows, None)) is None:
        return rows
    if not _has_required(first.cells, required):
        wanted = _name_required(required or optional[:1])
        raise NoHeaderError(f"{first.place}: this row has no field {wanted}; name its fields so")
    return chain([first], rows)


def holds_objects(source: SourceFile) -> bool:
    """Whether a file is JSON or Parquet, and not a table."""
    suffix = source.path.suffix.lower()
    if suffix == ".xlsx":
        return False
    by_name = suffix in RECORD_SUFFIXES and suffix not in TABLE_SUFFIXES
    return by_name or bool(peek_object(source)) or is_json_list(source)


def make_record_reader(names: Aliases) -> Callable[[Object, str], TableRow]:
    """A function from a JSON object and its place to a row whose fields go by these names."""

    @lru_cache(maxsize=256)
    def layout(keys: tuple[str, ...]) -> tuple[Mapping[str, str], list[str]]:
        found = {column: keys[index] for column, index in find_columns(keys, names).items()}
        return found, [key for key in keys if key not in found.values()]

    def record(fields: Object, place: str) -> TableRow:
        found, rest = layout(tuple(fields))
        cells = {column: fields[key] for column, key in found.items()}
        return TableRow(cells, place, "", {key: fields[key] for key in rest})

    return record


def peek_object(source: SourceFile) -> Object:
    """The JSON object on the first line, or nothing if there is none."""
    try:
        return msgspec.json.decode(source.first_line(), type=Object)
    except UNDECODABLE:
        return {}


def decode_lines(
    source: SourceFile, kind: type[_Value], shape: str
) -> Iterator[tuple[_Value, str]]:
    """Each line that is not blank, with its place. `shape` shows a good line in errors."""
    decode, name = msgspec.json.Decoder(kind, strict=False).decode, source.name
    for number, line in enumerate(source.lines(), 1):
        try:
            yield decode(line), f"{name}:{number}"
        except UNDECODABLE as error:
            if line.strip():
                raise CorpusError(f"{name}:{number}: {error}; write each line as {shape}") from None


def is_json_list(source: SourceFile) -> bool:
    """Whether a file starts like a JSON list of objects."""
    start = source.first_line()
    return bool(re.match(r'\[\s*\{\s*("|$)', "".join(source.head(2)) if start == "[" else start))


def _read_objects(source: SourceFile) -> Iterable[tuple[Object, str]]:
    if source.path.suffix.lower() == ".parquet":
        return _read_parquet(source.path)
    if is_json_list(source):
        return _read_json_list(source)
    if source.first_line() == "{":
        raise NoHeaderError(f"{source.name}: one JSON object; write one on each line, or a list")
    return decode_lines(source, Object, "one JSON object")


def _read_json_list(source: SourceFile) -> Iterator[tuple[Object, str]]:
    try:
        objects = msgspec.json.decode(source.text(), type=list[Object])
    except UNDECODABLE as error:
        raise CorpusError(f"{source.name}: not a JSON list of rows ({error}); correct it") from None
    return ((fields, f"{source.name}:row {n}") for n, fields in enumerate(objects, 1))


def _read_parquet(path: Path) -> Iterator[tuple[Object, str]]:
    with _open_parquet(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        columns = [group.column(n) for group in groups for n in range(group.num_columns)]
        check_size(sum(column.total_uncompressed_size for column in columns), f"{path}, unpacked")
        # A few bytes can stand for billions of equal values.
        if sum(column.num_values for column in columns) > MAX_PARQUET_VALUES:
            raise CorpusError(f"{path}: more than {MAX_PARQUET_VALUES:,} values; split it")
        batches = file.iter_batches(batch_size=256, use_threads=False)
        for number, fields in enumerate((row for b in batches for row in b.to_pylist()), 1):
            yield fields, f"{path}:row {number}"


def read_parquet_card(path: Path) -> bytes:
    """The JSON in which Hugging Face describes the columns, or nothing."""
    with _open_parquet(path) as file:
        return bytes((file.schema_arrow.metadata or {}).get(b"huggingface", b""))


@contextmanager
def _open_parquet(path: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as stream:
            yield ParquetFile(stream)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or str(error)[:100].strip()
        raise CorpusError(
            f"{path}: not a readable Parquet file ({reason}); fetch it again"
        ) from None
