"""Input in batches, for the commands that answer each line."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from slu_port.core.utterance import Utterance

_BATCH_SIZE = 2_000


def in_batches(inputs: Iterator[Utterance], file: Path | None) -> Iterator[list[Utterance]]:
    """A person who types gets each answer at once. `file` is None for standard input."""
    size = 1 if file is None and sys.stdin.isatty() else _BATCH_SIZE
    while batch := list(islice(inputs, size)):
        yield batch
