"""Excel workbooks, as lines of text cells."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import read_bytes
from slu_port.formats.source import check_file_size, check_size
from slu_port.formats.tables.separated import Line

MAX_UNPACKED_BYTES = 100_000_000
MAX_CELLS = 50_000_000
_MAX_ROWS = 1_048_576  # Excel's own limit
_WIDEST, _TO_TYPE_IN = 50, 40
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def worksheets(path: Path) -> dict[str, list[Line] | None]:
    """The lines of each sheet, by its name. A hidden one has None."""
    from openpyxl.reader.excel import ExcelReader

    check_file_size(path, MAX_UNPACKED_BYTES)
    data = io.BytesIO(read_bytes(path))
    try:
        _check_archive(zipfile.ZipFile(data), path)
        with warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(data, read_only=True, data_only=True, keep_links=False)
            reader.read()
            parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            return {
                sheet.title: _unmerged(list(_lines(sheet)), reader.archive.read(parts[sheet.title]))
                if sheet.sheet_state == "visible"
                else None
                for sheet in reader.wb.worksheets
            }
    except CorpusError:
        raise
    except Exception as error:  # damaged archives and XML surface as a dozen unrelated types
        raise CorpusError(
            f"{path}: not a readable xlsx workbook ({str(error)[:100]}); "
            "save it again as xlsx or CSV, without a password"
        ) from None


def workbook_bytes(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str | None = None,
    hints: Mapping[str, str] | None = None,
) -> bytes:
    """One sheet, with a frozen header. Cells are typed as text, so none is run as a formula.

    A column's hint shows whenever one of its cells is selected.
    """
    import xlsxwriter

    table, data = [header, *rows], io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        # The text format also keeps what is typed into a cell later from becoming a date.
        as_text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        for column, cells in enumerate(zip(*table, strict=True)):
            sheet.set_column(column, column, _width(cells), as_text)
            if hint := (hints or {}).get(header[column]):
                message = {"validate": "any", "input_message": hint}
                sheet.data_validation(0, column, len(table) - 1, column, message)
            for row, value in enumerate(cells):
                _write_cell(sheet, row, column, value)
    return data.getvalue()


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    """zipfile never unpacks more than a member declares, so the declared sizes can be trusted."""
    size = sum(member.file_size for member in archive.infolist())
    check_size(size, f"{path}, unpacked", MAX_UNPACKED_BYTES)
    for member in archive.infolist():
        if b"<!ENTITY" in archive.read(member).replace(b"\0", b""):
            raise ValueError("it declares XML entities")


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs declare fewer rows than they write
    n_cells = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        # One cell in the last column makes its row 16,384 cells long.
        if (n_cells := n_cells + len(values)) > MAX_CELLS:
            raise ValueError(f"a worksheet spans more than {MAX_CELLS:,} cells")
        if number > _MAX_ROWS:
            raise ValueError(f"it has more than {_MAX_ROWS:,} rows")
        if values.count(None) < len(values):
            cells = ["" if value is None else _text(value) for value in values]
            if filled := list(compress(range(len(cells)), cells)):
                yield number, cells[: filled[-1] + 1]


def _unmerged(lines: list[Line], xml: bytes) -> list[Line]:
    """Give every row of a merged cell its text. Reading row by row, openpyxl sees no merges."""
    from openpyxl.utils import column_index_from_string

    starting: dict[int, dict[int, int]] = {}
    for letters, first, last in _MERGED.findall(xml):
        column = column_index_from_string(letters.decode()) - 1
        starting.setdefault(int(first), {})[column] = int(last)
    merges: dict[int, tuple[int, str]] = {}
    for number, cells in lines if starting else ():
        for column, (last, text) in merges.items():
            if number <= last:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        for column, last in starting.get(number, {}).items():
            if column < len(cells):
                merges[column] = last, cells[column]
    return lines


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("_x000D_", "").strip()  # Excel's spelling of a carriage return


def _width(cells: Sequence[object]) -> int:
    """An empty column is one to type into, and so is wide."""
    if all(cell in ("", None) for cell in cells[1:]):
        return _TO_TYPE_IN
    return min(max(len(str(cell or "")) for cell in cells) + 3, _WIDEST)


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    if isinstance(value, int | float):
        failed = sheet.write_number(row, column, value)
    else:
        text = _NOT_IN_XML.sub(" ", str(value or ""))
        # XlsxWriter would take a text between <r> and </r> for XML of its own.
        text += " " * text.endswith("</r>")
        failed = text and sheet.write_string(row, column, text)
    if failed:
        raise OutputError(f"row {row + 1:,} is past xlsx's limits on rows or cell size; write CSV")
