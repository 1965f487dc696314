"""A file being read: once, line by line, so that pipes work and memory stays flat."""

import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, tee
from pathlib import Path
from typing import TextIO, cast

import msgspec

from slu_port.core.corpus import Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_lines
from slu_port.core.utterance import Utterance

MAX_FILE_BYTES = 200_000_000
"""For a file that is held in memory whole, and for one line of a file that is not."""
_BLOCK_CHARS = 1 << 16


class Row(msgspec.Struct, frozen=True, gc=False):
    """An utterance as a reader found it, not yet checked."""

    utterance: Utterance
    place: str
    partition: str | None = None


@dataclass(frozen=True)
class Contents:
    """What a reader gives. `rows` may be lazy, and good for one pass only."""

    rows: Iterable[Row]
    language: str | None = None
    resources: Resources = field(default_factory=Resources)


class Source:
    """A file, a folder, or standard input when the path is None."""

    def __init__(self, path: StrPath | None, null_label: str | None = None) -> None:
        self.name = "standard input" if path is None else str(path)
        self.path = Path("/dev/stdin" if path is None else path)
        self.null_label = null_label
        blocks = _stdin_blocks() if path is None else _file_blocks(self.path)
        self._lines: Iterator[str] = chain.from_iterable(blocks)

    def head(self, count: int) -> list[str]:
        """The first lines that are not blank. They are still there for `lines`."""
        self._lines, ahead = tee(self._lines)
        return list(islice(filter(str.strip, ahead), count))

    def lines(self) -> Iterator[str]:
        """Every line, without its ending."""
        return self._lines

    def text(self, limit: int = MAX_FILE_BYTES) -> str:
        """The whole text, for formats that cannot be read a line at a time."""
        if self.path.is_file():
            check_size(self.path.stat().st_size, self.name, limit)
        text = io.StringIO()
        for line in self._lines:
            text.write(line + "\n")
            check_size(text.tell(), self.name, limit)
        return text.getvalue()


def check_size(size: int, place: str, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse what would take too much memory or time."""
    if size > limit:
        raise CorpusError(
            f"{place}: larger than the limit of {limit // 1_000_000} MB; split it, "
            "or use JSON lines with one utterance a line"
        )


def _blocks(stream: TextIO, name: str) -> Iterator[list[str]]:
    """Lines in bulk from a file, and one at a time from a pipe, whose writer may be waiting."""
    bulk = _BLOCK_CHARS if stream.seekable() else 0
    while block := stream.read(bulk) + stream.readline(MAX_FILE_BYTES + 1):
        check_size(len(block), name)
        if "\0" in block:  # UTF-16 without its byte-order mark, or no text at all
            raise UnicodeError
        yield block.removesuffix("\n").split("\n")


def _stdin_blocks() -> Iterator[list[str]]:
    stream = cast(io.TextIOWrapper, sys.stdin)
    stream.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)
    try:
        yield from _blocks(stream, "standard input")
    except UnicodeError:
        raise CorpusError("standard input: not UTF-8 text; pipe UTF-8, or name a file") from None


def _file_blocks(path: Path) -> Iterator[list[str]]:
    """UTF-8 streams. The encodings of spreadsheets can only be told from the whole file."""
    done = 0
    try:
        with path.open(encoding="utf-8-sig") as stream:
            for lines in _blocks(stream, str(path)):
                done += len(lines)
                yield lines
    except OSError as error:
        raise CorpusError(f"{path}: {error.strerror}; check the path") from None
    except UnicodeError:
        if not path.is_file():
            raise CorpusError(f"{path}: not UTF-8 text; pipe UTF-8, or name a file") from None
        check_size(path.stat().st_size, str(path))
        yield read_lines(path)[done:]
