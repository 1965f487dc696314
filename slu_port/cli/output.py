"""What commands put out: data on stdout, corpus files, and answers to input in batches."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.utterance import Utterance

logger = logging.getLogger(__name__)

_BATCH_SIZE = 2_000


def print_json(value: object) -> None:
    """Print one JSON line."""
    print(msgspec.json.encode(value).decode())


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Print a table. Floats get one decimal and None a dash, and no cell is console markup."""
    from rich import box, console, table

    view = table.Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for name in header:
        view.add_column(name, overflow="fold")
    for row in rows:
        view.add_row(*map(_format_cell, row))
    width = None if sys.stdout.isatty() else 200
    console.Console(markup=False, emoji=False, highlight=False, width=width).print(view)


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if isinstance(value, float) else str(value)


def save_corpus(corpus: Corpus, path: Path, format: str | None = None) -> None:
    """Write a corpus, and warn of whatever its format cannot hold."""
    from slu_port.formats.registry import write_corpus

    for loss in write_corpus(corpus, path, format=format):
        logger.warning("%s", loss)


def in_batches(inputs: Iterator[Utterance], file: Path | None) -> Iterator[list[Utterance]]:
    """Group the input for speed, unless a person is typing it. `file` is None for stdin."""
    size = 1 if file is None and sys.stdin.isatty() else _BATCH_SIZE
    while batch := list(islice(inputs, size)):
        yield batch
