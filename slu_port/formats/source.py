"""A file being read, the rows that a reader finds in it, and the partition that they belong to.

A file is read once, line by line, so that pipes work and memory stays flat.
"""

import io
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile, tee
from pathlib import Path
from typing import Protocol, TextIO, TypeVar, cast

import msgspec

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import DAMAGED_TEXT, StrPath, check_decoded, text_encoding
from slu_port.core.utterance import Utterance, checked

logger = logging.getLogger(__name__)

ROLES = ("train", "dev", "test")
_OTHER_NAMES = {
    **dict.fromkeys(("valid", "validation", "val", "eval", "development"), "dev"),
    "training": "train",
    "testing": "test",
}
MAX_FILE_BYTES = 200_000_000
"""For a file that is held in memory whole, and for one line of a file that is not."""
_BLOCK_CHARS = 1 << 16
_SAMPLE_CHARS = 200_000
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class FileRow(msgspec.Struct, frozen=True, gc=False):
    """An utterance as a reader found it, not yet checked."""

    utterance: Utterance
    place: str
    partition: str | None = None

    def check(self, null_label: str | None = None) -> Utterance:
        """Give the utterance without its `null_label` spans, or refuse it if it is malformed."""
        utterance = self.utterance
        if null_label is not None:
            utterance = utterance.with_spans(s for s in utterance.spans if s.label != null_label)
        return checked(utterance, self.place)


@dataclass(frozen=True)
class Contents:
    """A file's rows, language and value lists. `rows` may be lazy, and good for one pass only."""

    rows: Iterable[FileRow]
    language: str | None = None
    resources: Resources = field(default_factory=Resources)

    def make_corpus(
        self, rows: Iterable[FileRow], format: str, null_label: str | None = None
    ) -> Corpus:
        """Check some of the rows, which are of one partition, and make a corpus of them."""
        utterances, places, partition = [], [], None
        for row in rows:
            utterances.append(row.check(null_label))
            places.append(row.place)
            partition = row.partition
        name = normalise_partition(partition) if partition else None
        return Corpus(tuple(utterances), self.language, self.resources, format, tuple(places), name)


class SourceFile:
    """A file, a folder, or standard input when the path is None.

    With `needs_labels`, a reader refuses a file whose labels it would pass over.
    """

    def __init__(
        self,
        path: StrPath | None,
        null_label: str | None = None,
        *,
        tag_column: str | None = None,
        needs_labels: bool = True,
    ) -> None:
        self.tag_column, self.needs_labels = tag_column, needs_labels
        self.name = "standard input" if path is None else str(path)
        self.path = Path("/dev/stdin" if path is None else path)
        self.null_label = null_label
        blocks = _read_stdin() if path is None else _read_file(self.path)
        self._lines: Iterator[str] = chain.from_iterable(blocks)

    def beside(self, path: Path) -> "SourceFile":
        """Another file, to be read in the same way."""
        return SourceFile(
            path, self.null_label, tag_column=self.tag_column, needs_labels=self.needs_labels
        )

    def head(self, count: int) -> list[str]:
        """The first lines that are not blank. They are still there for `lines`."""
        self._lines, ahead = tee(self._lines)
        return list(islice(filter(str.strip, ahead), count))

    def first_line(self) -> str:
        """The first line that is not blank, trimmed. It is empty if there is none."""
        return "".join(self.head(1)).strip()

    def lines(self) -> Iterator[str]:
        """Every line, without its ending."""
        return self._lines

    def text(self, limit: int = MAX_FILE_BYTES) -> str:
        """The whole text, for formats that are not read by the line. It can be read again."""
        check_file_size(self.path, limit)
        text = io.StringIO()
        for line in self._lines:
            text.write(line + "\n")
            check_size(text.tell(), self.name, limit)
        text.seek(0)
        self._lines = (line[:-1] for line in text)
        return text.getvalue()


def check_size(size: int, place: str, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse what would take too much memory or time."""
    if size > limit:
        raise CorpusError(
            f"{place}: larger than the limit of {limit // 1_000_000} MB; split it, "
            "or use JSON lines with one utterance a line"
        )


def check_file_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse a file that is too large, before it is read. A pipe has no size yet."""
    if path.is_file():
        check_size(path.stat().st_size, str(path), limit)


def _read_blocks(stream: TextIO, name: str) -> Iterator[list[str]]:
    """Read lines in bulk from a file, and singly from a pipe, whose writer may be waiting."""
    bulk = _BLOCK_CHARS if stream.seekable() else 0
    number = 1
    try:
        while block := stream.read(bulk) + stream.readline(MAX_FILE_BYTES + 1):
            check_size(len(block), name)
            lines = block.removesuffix("\n").split("\n")
            try:
                check_decoded(block, name, number)
            except CorpusError:
                # The lines before the bad one still tell the format, whose reader may know it.
                yield list(takewhile(lambda line: not _NOT_TEXT.search(line), lines))
                raise
            number += len(lines)
            yield lines
    except UnicodeError:
        raise CorpusError(f"{name}: {DAMAGED_TEXT}") from None


def _read_stdin() -> Iterator[list[str]]:
    stream = cast(io.TextIOWrapper, sys.stdin)
    stream.reconfigure(encoding="utf-8-sig", errors="surrogateescape", newline=None)
    yield from _read_blocks(stream, "standard input")


def _read_file(path: Path) -> Iterator[list[str]]:
    """Read a file in the encoding that a sample shows. A pipe has no sample, so must be UTF-8."""
    try:
        encoding = text_encoding(_sample_file(path)) if path.is_file() else "utf-8-sig"
        with path.open(encoding=encoding, errors="surrogateescape") as stream:
            yield from _read_blocks(stream, str(path))
    except OSError as error:
        raise CorpusError(f"{path}: {error.strerror}; check the path") from None


def _sample_file(path: Path) -> bytes:
    """Collect a file's first blocks that are not ASCII, since only those tell its encoding.

    They are read as text, so that none ends in the middle of a UTF-8 character.
    """
    sample = ""
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        while len(sample) < _SAMPLE_CHARS and (block := file.read(_BLOCK_CHARS)):
            block += file.readline(_BLOCK_CHARS)
            if "\0" in block or not block.isascii():
                sample += block
    return sample.encode(errors="surrogateescape")


class _Placed(Protocol):
    @property
    def place(self) -> str: ...

    @property
    def partition(self) -> str | None: ...


_AnyRow = TypeVar("_AnyRow", bound=_Placed)


def normalise_partition(name: str) -> str:
    """One spelling for each partition: `Validation` gives `dev`."""
    plain = name.strip().lower()
    return _OTHER_NAMES.get(plain, plain)


def select_partition(
    rows: Iterable[_AnyRow], name: str, partition: str | None, role: str | None
) -> Iterator[_AnyRow]:
    """Select the rows of `partition`, or else of `role` if the file holds several partitions."""
    wanted = normalise_partition(partition or role or "")
    seen: dict[str | None, str] = {}
    others: list[_AnyRow] = []
    several = False
    for row in rows:
        if row.partition not in seen:
            seen[row.partition] = normalise_partition(row.partition or "unnamed")
            several = len(set(seen.values())) > 1
            _check_choice(row, seen, wanted, several)
        if not wanted or row.partition is None or seen[row.partition] == wanted:
            yield row
        elif not (partition or several):
            others.append(row)
    if several and (odd := sorted(set(seen.values()) - {*ROLES, wanted})):
        logger.warning("%s: the rows of partition %s are not used", name, ", ".join(odd))
    if seen and wanted and None not in seen and wanted not in seen.values():
        if partition or several:
            raise CorpusError(
                f"{name}: no {wanted} partition, only {_join_names(seen)}; choose one of those"
            )
        yield from others


def _check_choice(row: _Placed, seen: dict[str | None, str], wanted: str, several: bool) -> None:
    if several and None in seen:
        raise CorpusError(
            f"{row.place}: some rows name a partition and some do not; name one on every row"
        )
    if several and not wanted:
        raise CorpusError(
            f"{row.place}: this file holds several partitions, among them {_join_names(seen)}; "
            "choose one with --partition"
        )


def _join_names(seen: dict[str | None, str]) -> str:
    return " and ".join(sorted(set(seen.values())))
