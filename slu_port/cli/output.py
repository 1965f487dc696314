"""Data to stdout."""

import sys
from collections.abc import Iterable, Sequence

import msgspec


def print_json(value: object) -> None:
    """One JSON line."""
    print(msgspec.json.encode(value).decode())


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Floats get one decimal and None a dash. Cells are text, never console markup."""
    from rich import box, console, table

    view = table.Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for name in header:
        view.add_column(name, overflow="fold")
    for row in rows:
        view.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else 200
    console.Console(markup=False, emoji=False, highlight=False, width=width).print(view)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if isinstance(value, float) else str(value)
