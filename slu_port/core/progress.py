"""Progress bars, on stderr and only in a terminal. Messages go through `logging`."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield the items while showing how many are done."""
    if not sys.stderr.isatty():
        return items
    from rich import console, markup, progress

    stderr = console.Console(stderr=True)
    return progress.track(items, markup.escape(description), total, console=stderr, transient=True)
