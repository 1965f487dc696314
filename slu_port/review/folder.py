"""The sheets in a folder of results: which are edited, which may be replaced, their languages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from slu_port.core.cache import fingerprint
from slu_port.core.files import read_bytes, write_file
from slu_port.core.languages import language_tag
from slu_port.core.written import is_ours
from slu_port.formats.tables.table import TABLE_SUFFIXES, TableRow

SHEET_SUFFIXES = (*TABLE_SUFFIXES, ".txt")
_PORTED = ("model", "project")
_MAX_DEPTH = 3
_CODE = r"([a-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*)"
_MAX_TITLE_CHARS = 31  # Excel's limit


class Languages(NamedTuple):
    """The pair that a sheet is for. It stands in a column, and is the worksheet's name."""

    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"

    @classmethod
    def of(cls, row: TableRow) -> "Languages | None":
        """What a row says. A sheet from release 0.2.0 does not say."""
        match = re.fullmatch(f"{_CODE} to {_CODE}", row["languages"] or row.sheet)
        return cls(*match.groups()) if match else None

    def matches(self, other: "Languages") -> bool:
        """`es` matches `es-MX`, but `pt-BR` does not match `pt-PT`."""
        tags = [(language_tag(a), language_tag(b)) for a, b in zip(self, other, strict=True)]
        return all(f"{max(pair)}-".startswith(f"{min(pair)}-") for pair in tags)


def returned_files(folder: Path, depth: int = _MAX_DEPTH) -> Iterator[Path]:
    """The files where people put sheets back: not in what we ported, nor in another port."""
    # The hidden files, and those with a tilde, are the locks of office programs.
    for path in sorted(folder.glob("[!.~]*")):
        if path.is_file():
            yield path
        elif depth and path.name not in _PORTED and not any(path.glob("results.json")):
            yield from returned_files(path, depth - 1)


def edited_tables(out: Path) -> list[Path]:
    """Every table that is not as we published it, from the first saved to the last."""
    tables = [
        path
        for path in returned_files(out)
        if path.suffix.lower() in SHEET_SUFFIXES and not is_ours(path)
    ]
    return sorted(tables, key=lambda path: (path.stat().st_mtime_ns, path.name))


def is_free(path: Path) -> bool:
    """Whether a sheet can be published here with nobody's work lost."""
    return not path.exists() or is_ours(path) or _has_receipt(path)


def stage_sheet(
    staged: Path,
    path: Path,
    columns: Mapping[str, Sequence[object]],
    languages: Languages,
    hints: Mapping[str, str],
) -> None:
    """Write the sheet that publishing will move to `path`, which `is_free`."""
    from slu_port.formats.tables.xlsx import workbook_bytes

    if _has_receipt(path):
        path.unlink()
    for receipt in path.parent.glob(".*.xlsx.written"):
        if not _has_receipt(path.with_name(receipt.stem[1:])):
            receipt.unlink()
    title = str(languages) if len(str(languages)) <= _MAX_TITLE_CHARS else None
    rows = zip(*columns.values(), strict=True)
    write_file(staged / path.name, workbook_bytes(list(columns), rows, title, hints))


def _has_receipt(path: Path) -> bool:
    """Release 0.2.0 kept an untouched sheet's checksum beside it, and not in the ledger."""
    receipt = path.with_name(f".{path.name}.written")
    if not (receipt.is_file() and path.is_file()):
        return False
    return read_bytes(receipt) == fingerprint(read_bytes(path)).encode()
