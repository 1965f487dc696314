"""Our own format: one JSON object a line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance, checked
from slu_port.formats.source import Contents, Row, Source

Record = TypeVar("Record")

_SHAPE = '{"text": "to Lyon", "spans": [{"start": 3, "end": 7, "label": "city"}]}'
_UNDECODABLE = (msgspec.DecodeError, RecursionError)
_OTHER_NAMES_FOR_SPANS = ("entities", "slots", "labels", "tags", "annotations")


class _Partitioned(Utterance, frozen=True, kw_only=True, gc=False):
    partition: str | None = None


def read(source: Source) -> Contents:
    """Rows are decoded as they are asked for."""
    if has_partitions(source):
        records = decode_lines(source, _Partitioned, _SHAPE)
        return Contents(Row(_plain(row), place, row.partition) for row, place in records)
    return Contents(Row(row, place) for row, place in decode_lines(source, Utterance, _SHAPE))


def has_partitions(source: Source) -> bool:
    """The first row tells, and is also checked for spans that are under another key."""
    first = first_object(source)
    for name in _OTHER_NAMES_FOR_SPANS:
        if isinstance(first.get(name), list) and "spans" not in first:
            raise CorpusError(f'{source.name}: "{name}" would be ignored; write rows as {_SHAPE}')
    return "partition" in first


def stream(source: Source) -> Iterator[Utterance]:
    """Checked rows with no work spent on places, for scoring and parsing millions."""
    decode = msgspec.json.Decoder(Utterance, strict=False).decode
    for number, line in enumerate(source.lines(), 1):
        try:
            yield checked(decode(line), "")
        except CorpusError as error:
            raise CorpusError(f"{source.name}:{number}{error}") from None
        except _UNDECODABLE as error:
            _refuse(line, f"{source.name}:{number}: {error}", _SHAPE)


def fit(utterance: Utterance) -> Utterance:
    """This format holds everything."""
    return utterance


def write(corpus: Corpus, path: Path) -> None:
    """One line for each utterance."""
    write_file(path, "".join(utterance.to_json() + "\n" for utterance in corpus))


def first_object(source: Source) -> dict[str, Any]:
    """The JSON object on the first line, or nothing if there is none."""
    try:
        return msgspec.json.decode("".join(source.head(1)), type=dict[str, Any])
    except _UNDECODABLE:
        return {}


def decode_lines(source: Source, kind: type[Record], shape: str) -> Iterator[tuple[Record, str]]:
    """Each line that is not blank, with its place. `shape` shows a good line in errors."""
    decode, name = msgspec.json.Decoder(kind, strict=False).decode, source.name
    for number, line in enumerate(source.lines(), 1):
        try:
            yield decode(line), f"{name}:{number}"
        except _UNDECODABLE as error:
            _refuse(line, f"{name}:{number}: {error}", shape)


def _refuse(line: str, problem: str, shape: str) -> None:
    if line.strip():
        raise CorpusError(f"{problem}; write each line as {shape}") from None


def _plain(row: _Partitioned) -> Utterance:
    return Utterance(**{name: getattr(row, name) for name in Utterance.__struct_fields__})
