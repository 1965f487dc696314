"""Rows with named fields, read alike from a table, JSON lines, a JSON list or Parquet."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, starmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.formats.source import Source, check_size
from slu_port.formats.tables.table import (
    TABLE_SUFFIXES,
    Aliases,
    NoHeaderError,
    Required,
    TableRow,
    all_names,
    find_columns,
    has_required,
    read_table,
    required_names,
)

Record = TypeVar("Record")
Object = dict[str, Any]

UNDECODABLE = (msgspec.DecodeError, RecursionError)
RECORD_SUFFIXES = (*TABLE_SUFFIXES, ".jsonl", ".ndjson", ".json", ".parquet")
MAX_PARQUET_VALUES = 50_000_000


def read_records(
    path: StrPath | Source,
    required: Required,
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
) -> Iterator[TableRow]:
    """Like `read_table`, for any of these kinds of file. JSON lines are read as they are asked for.

    `NoHeaderError` is raised at once if the header, or the first object, lacks a required field or
    has none of the fields at all. Any other `CorpusError` is a fault in a file that has them.
    """
    source = path if isinstance(path, Source) else Source(path)
    if not holds_objects(source):
        return iter(read_table(source, required, optional, aliases))
    rows = starmap(record_maker(all_names([*required, *optional], aliases)), _objects(source))
    if (first := next(rows, None)) is None:
        return rows
    if not has_required(first.cells, required):
        wanted = required_names(required or optional[:1])
        raise NoHeaderError(f"{first.place}: this row has no field {wanted}; name its fields so")
    return chain([first], rows)


def holds_objects(source: Source) -> bool:
    """Whether a file is JSON or Parquet, and not a table."""
    suffix = source.path.suffix.lower()
    if suffix == ".xlsx":
        return False
    by_name = suffix in RECORD_SUFFIXES and suffix not in TABLE_SUFFIXES
    return by_name or bool(first_object(source)) or is_json_list(source)


def record_maker(names: Aliases) -> Callable[[Object, str], TableRow]:
    """Makes a row, whose fields go by these names, of an object and its place."""

    @lru_cache(maxsize=256)
    def layout(keys: tuple[str, ...]) -> tuple[Mapping[str, str], list[str]]:
        found = {column: keys[index] for column, index in find_columns(keys, names).items()}
        return found, [key for key in keys if key not in found.values()]

    def record(fields: Object, place: str) -> TableRow:
        found, rest = layout(tuple(fields))
        cells = {column: fields[key] for column, key in found.items()}
        return TableRow(cells, place, "", {key: fields[key] for key in rest})

    return record


def first_object(source: Source) -> Object:
    """The JSON object on the first line, or nothing if there is none."""
    try:
        return msgspec.json.decode(source.first_line(), type=Object)
    except UNDECODABLE:
        return {}


def decode_lines(source: Source, kind: type[Record], shape: str) -> Iterator[tuple[Record, str]]:
    """Each line that is not blank, with its place. `shape` shows a good line in errors."""
    decode, name = msgspec.json.Decoder(kind, strict=False).decode, source.name
    for number, line in enumerate(source.lines(), 1):
        try:
            yield decode(line), f"{name}:{number}"
        except UNDECODABLE as error:
            if line.strip():
                raise CorpusError(f"{name}:{number}: {error}; write each line as {shape}") from None


def is_json_list(source: Source) -> bool:
    """Whether a file starts like a JSON list of objects."""
    start = source.first_line()
    return bool(re.match(r'\[\s*\{\s*("|$)', "".join(source.head(2)) if start == "[" else start))


def _objects(source: Source) -> Iterable[tuple[Object, str]]:
    if source.path.suffix.lower() == ".parquet":
        return _parquet_rows(source.path)
    if is_json_list(source):
        return _listed(source)
    if source.first_line() == "{":
        raise NoHeaderError(f"{source.name}: one JSON object; write one on each line, or a list")
    return decode_lines(source, Object, "one JSON object")


def _listed(source: Source) -> Iterator[tuple[Object, str]]:
    try:
        objects = msgspec.json.decode(source.text(), type=list[Object])
    except UNDECODABLE as error:
        raise CorpusError(f"{source.name}: not a JSON list of rows ({error}); correct it") from None
    return ((fields, f"{source.name}:row {n}") for n, fields in enumerate(objects, 1))


def _parquet_rows(path: Path) -> Iterator[tuple[Object, str]]:
    with _parquet_file(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        columns = [group.column(n) for group in groups for n in range(group.num_columns)]
        check_size(sum(column.total_uncompressed_size for column in columns), f"{path}, unpacked")
        # A few bytes can stand for billions of equal values.
        if sum(column.num_values for column in columns) > MAX_PARQUET_VALUES:
            raise CorpusError(f"{path}: more than {MAX_PARQUET_VALUES:,} values; split it")
        batches = file.iter_batches(batch_size=256, use_threads=False)
        for number, fields in enumerate((row for b in batches for row in b.to_pylist()), 1):
            yield fields, f"{path}:row {number}"


def parquet_card(path: Path) -> bytes:
    """The JSON in which Hugging Face describes the columns, or nothing."""
    with _parquet_file(path) as file:
        return bytes((file.schema_arrow.metadata or {}).get(b"huggingface", b""))


@contextmanager
def _parquet_file(path: Path) -> Iterator[Any]:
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
