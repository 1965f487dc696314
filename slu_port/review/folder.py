"""Sheets in a folder of results: finding those that people edited, and placing new ones safely."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from slu_port.core.cache import fingerprint
from slu_port.core.files import read_bytes, write_file
from slu_port.core.written import RESULTS_NAME, is_ours, is_output_folder
from slu_port.formats.cells import Languages
from slu_port.formats.sheets import encode_workbook
from slu_port.formats.table import TABLE_SUFFIXES

SHEET_SUFFIXES = (*TABLE_SUFFIXES, ".txt")

_PORTED = ("model", "project")
_MAX_DEPTH = 3
_MAX_TITLE_CHARS = 31  # Excel's limit


def list_returned_files(folder: Path, depth: int = _MAX_DEPTH) -> Iterator[Path]:
    """The files where people put sheets back: not in what we ported, nor in another port."""
    # The hidden files, and those with a tilde, are the locks of office programs.
    for path in sorted(folder.glob("[!.~]*")):
        if path.is_file():
            yield path
        elif (
            depth
            and path.name not in _PORTED
            and not (is_output_folder(path) or any(path.glob(RESULTS_NAME)))
        ):
            yield from list_returned_files(path, depth - 1)


def find_edited_tables(out: Path) -> list[Path]:
    """Every table that is not as we published it."""
    tables = (path for path in list_returned_files(out) if path.suffix.lower() in SHEET_SUFFIXES)
    return [path for path in tables if not is_ours(path)]


def is_free(path: Path) -> bool:
    """Whether a sheet can be published here with nobody's work lost."""
    return not path.exists() or is_ours(path) or _has_receipt(path)


def stage_sheet(
    staged: Path,
    path: Path,
    rows: Sequence[Mapping[str, object]],
    unused: Collection[str],
    languages: Languages,
    hints: Mapping[str, str],
) -> None:
    """Write the sheet that publishing will move to the free `path`, without `unused` columns."""
    if _has_receipt(path):
        path.unlink()
    for receipt in path.parent.glob(".*.xlsx.written"):
        if not _has_receipt(path.with_name(receipt.stem[1:])):
            receipt.unlink()
    title = str(languages) if len(str(languages)) <= _MAX_TITLE_CHARS else None
    header = [name for name in rows[0] if name not in unused]
    cells = ([row[name] for name in header] for row in rows)
    write_file(staged / path.name, encode_workbook(header, cells, title, hints))


def _has_receipt(path: Path) -> bool:
    """Whether a sheet is as release 0.2.0 wrote it, which kept its checksum beside it."""
    receipt = path.with_name(f".{path.name}.written")
    if not (receipt.is_file() and path.is_file()):
        return False
    return read_bytes(receipt) == fingerprint(read_bytes(path)).encode()
