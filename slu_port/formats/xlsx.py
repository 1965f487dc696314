"""Excel workbooks, as lines of text cells."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import read_bytes
from slu_port.formats.source import check_size

MAX_UNPACKED_BYTES = 100_000_000
MAX_COLUMNS = 100
_MAX_ROWS, _MAX_CELL_CHARS = 1_048_576, 32_767  # Excel's own limits
_TEXT_FORMAT = "@"
_NARROWEST, _WIDEST = 12, 60

Sheet = list[tuple[int, list[str]]]


def worksheets(path: Path) -> dict[str, Sheet]:
    """Each visible sheet's numbered rows that are not empty, under a name for messages."""
    if path.is_file():
        check_size(path.stat().st_size, str(path), MAX_UNPACKED_BYTES)
    data = io.BytesIO(read_bytes(path))
    try:
        _check_archive(zipfile.ZipFile(data), path)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(data, read_only=True, data_only=True, keep_links=False)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {
                f"{path}[{sheet.title}]" if len(sheets) > 1 else str(path): list(_rows(sheet))
                for sheet in sheets
            }
    except CorpusError:
        raise
    except Exception as error:  # damaged archives and XML surface as a dozen unrelated types
        raise CorpusError(
            f"{path}: not a readable xlsx workbook ({str(error)[:100]}); "
            "save it again as xlsx or CSV, without a password"
        ) from None


def workbook_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """One sheet, with a frozen header. Cells are typed as text, so none is run as a formula."""
    table = [header, *rows]
    widths = [max(len(str(cell or "")) for cell in column) for column in zip(*table, strict=True)]
    if len(table) > _MAX_ROWS or max(widths, default=0) > _MAX_CELL_CHARS:
        raise OutputError("too many rows or too long a cell for an xlsx workbook; write CSV")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for index, column in enumerate(zip(*table, strict=True)):
        to_fill_in = not any(column[1:])
        width = _WIDEST if to_fill_in else min(max(widths[index] + 2, _NARROWEST), _WIDEST)
        sheet.column_dimensions[get_column_letter(index + 1)].width = width
    for number, row in enumerate(table):
        sheet.append([_cell(sheet, value, bold=number == 0) for value in row])
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    """zipfile never unpacks more than a member declares, so the declared sizes can be trusted."""
    size = sum(member.file_size for member in archive.infolist())
    check_size(size, f"{path}, unpacked", MAX_UNPACKED_BYTES)
    for member in archive.infolist():
        if b"<!ENTITY" in archive.read(member).replace(b"\0", b""):
            raise ValueError("it declares XML entities")


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs declare fewer rows than they write
    rows = sheet.iter_rows(max_row=_MAX_ROWS, max_col=MAX_COLUMNS, values_only=True)
    for number, values in enumerate(rows, 1):
        if values.count(None) < len(values):
            cells = [_text(value) for value in values]
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield number, cells


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _cell(sheet: Any, value: object, bold: bool) -> Any:
    if isinstance(value, int | float):
        return value
    text = ILLEGAL_CHARACTERS_RE.sub(" ", str(value or ""))
    cell = WriteOnlyCell(sheet, text.replace("\ufffe", " ").replace("\uffff", " ") or None)
    cell.data_type = "s"
    # The text format also keeps what is typed into the cell later from becoming a date.
    cell.number_format = _TEXT_FORMAT
    cell.alignment = Alignment(wrap_text=True, vertical="top")
    if bold:
        cell.font = Font(bold=True)
    return cell
