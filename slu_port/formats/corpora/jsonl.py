"""Our own format: one JSON object a line. Rows with other tools' fields go through `fields`."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance, checked
from slu_port.formats.corpora import fields
from slu_port.formats.source import Contents, FileRow, SourceFile
from slu_port.formats.table import UNDECODABLE, Object, make_record_reader, peek_object

_SHAPE = '{"text": "to Lyon", "spans": [{"start": 3, "end": 7, "label": "city"}]}'
_OWN = (*Utterance.__struct_encode_fields__, "partition")
_SLOTS = re.compile(r'"slots"\s*:\s*\{')
_OnlyOwn = msgspec.defstruct(
    "_OnlyOwn", [(name, msgspec.Raw, None) for name in _OWN], forbid_unknown_fields=True, gc=False
)


class _Partition(msgspec.Struct, gc=False):
    partition: str | None = None


def read(source: SourceFile) -> Contents:
    """Read rows as they are asked for."""
    if not _has_our_fields(source):
        return fields.read(source)
    return Contents(_read_rows(source, "partition" in peek_object(source)))


def can_stream(source: SourceFile) -> bool:
    """Whether every row of the file is to be read, and most likely as it stands."""
    return _has_our_fields(source) and "partition" not in peek_object(source)


def stream(source: SourceFile) -> Iterator[Utterance]:
    """Read checked rows without noting their places, which is faster over millions of them."""
    for row, number, _ in _decode_rows(source):
        try:
            yield checked(row, "")
        except CorpusError as error:
            raise CorpusError(f"{source.name}:{number}{error}") from None


def fit(utterance: Utterance) -> Utterance:
    """Change nothing, since this format holds everything."""
    return utterance


def write(corpus: Corpus, path: Path) -> None:
    """Write one line for each utterance."""
    write_file(path, "".join(utterance.to_json() + "\n" for utterance in corpus))


def _has_our_fields(source: SourceFile) -> bool:
    first = peek_object(source)
    is_whole = first.keys() >= {"text", "intent", "spans"} and "split" not in first
    text, intent = first.get("text"), first.get("intent")
    is_typed = isinstance(intent or "", str) and not isinstance(text, list)
    return (is_whole or first.keys() <= set(_OWN)) and is_typed and not source.tag_column


def _read_rows(source: SourceFile, partitioned: bool) -> Iterator[FileRow]:
    for row, number, line in _decode_rows(source):
        place = f"{source.name}:{number}"
        try:
            partition = (
                msgspec.json.decode(line, type=_Partition).partition if partitioned else None
            )
        except UNDECODABLE as error:
            raise CorpusError(f"{place}: {error}; name the partition train, dev or test") from None
        yield FileRow(row, place, partition)


def _decode_rows(source: SourceFile) -> Iterator[tuple[Utterance, int, str]]:
    """Each utterance with its line's number and text.

    A row without an intent or spans is read again by `fields`, in case other fields hold them.
    So is one with `slots`.
    """
    decode = msgspec.json.Decoder(Utterance, strict=False).decode
    only_own = msgspec.json.Decoder(_OnlyOwn).decode
    reader, record = fields.RowReader(source), make_record_reader(fields.list_field_names(source))
    for number, line in enumerate(source.lines(), 1):
        try:
            row = decode(line)
            has_slots = '"slots"' in line and _SLOTS.search(line)
            if has_slots or not (row.intent and (row.spans or '"spans"' in line)):
                try:
                    only_own(line)
                    is_plain = "]" not in row.text or '"spans"' in line
                except msgspec.ValidationError:
                    is_plain = False
                if not is_plain:
                    whole = msgspec.json.decode(line, type=Object)
                    row = reader.read_utterance(record(whole, f"{source.name}:{number}"))
        except UNDECODABLE as error:
            if not line.strip():
                continue
            raise CorpusError(
                f"{source.name}:{number}: {error}; write each line as {_SHAPE}"
            ) from None
        yield row, number, line
    reader.finish()
