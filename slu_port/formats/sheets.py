"""CSV, TSV and xlsx files as lines of text cells, and which of their sheets hold the data.

No cell that we write can run as a formula. `table` finds the header and the rows in these lines.
"""

import csv
import datetime
import io
import logging
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import read_bytes
from slu_port.formats.source import check_file_size, check_size

logger = logging.getLogger(__name__)

Line = tuple[int, list[str]]
"""A line's number and its trimmed cells, which are not all empty."""

SEPARATORS = "\t;|,"
"""What may part the cells of a text file, from the one that sentences hold least often."""
MAX_UNPACKED_BYTES = 100_000_000
MAX_CELLS = 50_000_000

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"['\s]*+[=+\-@]")
_NO_ROW = re.compile(r"sep=|```\w*")
"""Excel's line that names the separator, and the fence around a table pasted from a chat."""
# A "Read me" holds notes whatever is in it. The other titles may also be those of a topic's data.
_READ_ME = re.compile(
    r"(?<![a-z])(read|l[eé]{1,2}|lisez|lies|leia)[\W_]*(me|moi|mich)(?![a-z])", re.IGNORECASE
)
_NOTES = re.compile(
    r"[\W\d_]*(notes?|info|instructions?|about|legend|summary|change ?log|guide(lines)?|stats)\W*",
    re.IGNORECASE,
)
_MAX_ROWS = 1_048_576  # Excel's own limit
_WIDEST_COLUMN, _EMPTY_COLUMN = 50, 40
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class Sheet(NamedTuple):
    """A worksheet, or a whole text file."""

    name: str
    """For messages: the file, and the worksheet if there are several."""
    title: str
    lines: list[Line]
    separator: str = ""
    is_hidden: bool = False


class HeaderLine(NamedTuple):
    """The line that names a sheet's columns."""

    number: int
    cells: list[str]
    columns: dict[str, int]


Headed = tuple[Sheet, HeaderLine | None]


def choose_data_sheets(book: Sequence[Headed], wanted: str | None) -> list[Headed]:
    """The sheets with a header, or if none has one, those that look like data.

    The others are named in a message, or refused if they look like data without the `wanted`
    header. With None for it, they are only passed over.
    """
    filled = [each for each in book if each[0].lines]
    unsure = [each for each in filled if not _is_read_me(*each, filled)] or filled
    worded = (each for each in unsure if _looks_like_data(each[0], (), 2))
    read: list[Headed] = (
        [(sheet, header) for sheet, header in unsure if header]
        or [each for each in worded if not _NOTES.fullmatch(each[0].title)]
        or unsure
    )
    titles = {sheet.title for sheet, _ in read}
    for sheet, _ in unsure if wanted else ():
        if sheet.title not in titles and _would_be_lost(sheet, read):
            raise CorpusError(
                f"{sheet.name}: no header row names the columns {wanted}, so this worksheet's "
                'rows would be lost; give it that header, or if it holds notes, name it "Read me"'
            )
    for sheet, _ in book if wanted else ():
        if sheet.title not in titles and (sheet.lines or sheet.is_hidden):
            reason = "is hidden" if sheet.is_hidden else "seems to hold notes"
            logger.warning("%s: this worksheet %s, and is not read", sheet.name, reason)
    return read


def _is_read_me(sheet: Sheet, header: HeaderLine | None, book: Sequence[Headed]) -> bool:
    """Whether a worksheet is titled "Read me", or explains the columns one on each line."""
    # With the header, a title such as `read_me_a_story` is an intent's.
    if (_READ_ME.fullmatch if header else _READ_ME.search)(sheet.title):
        return True
    first_cells = {next(filter(None, cells)).casefold() for _, cells in sheet.lines}
    return any(
        len(other.columns) > (len(header.columns) if header else 1)
        and first_cells >= {other.cells[index].casefold() for index in other.columns.values()}
        for _, other in book
        if other
    )


def _would_be_lost(sheet: Sheet, read: Sequence[Headed]) -> bool:
    """Whether a worksheet that is not read holds data like that of the ones that are.

    A title such as Notes may also be a topic's, so it only counts where data has a header.
    """
    if 2 * sum("](" in "".join(cells) for _, cells in sheet.lines) > len(sheet.lines):
        return True
    header = read[0][1]
    if header and _NOTES.fullmatch(sheet.title):
        return False
    known = {cell for each, _ in read for _, cells in each.lines for cell in cells}
    return _looks_like_data(sheet, known, len(header.columns) if header else 2)


def _looks_like_data(sheet: Sheet, known: Collection[str], n_columns: int) -> bool:
    """Whether a sheet is a table of words, or a list.

    Prose has full stops, and a summary only repeats the `known` cells of the data.
    """
    worded = [[cell for cell in cells if any(map(str.isalpha, cell))] for _, cells in sheet.lines]
    if 2 * sum(len(cells) > 1 for cells in worded) > len(worded):
        return True
    new = [cell for cells in worded[1:] for cell in cells if cell not in known]
    return len(new) > 1 and (n_columns == 1 or not any(cell.endswith((".", "。")) for cell in new))


def read_separated(text: str, separator: str, name: str) -> Sheet:
    """Cut CSV or TSV text into cells.

    Programs often write TSV without quoting, so there a stray quotation mark is text.
    """
    try:
        records = list(_read_quoted(text, separator, name))
    except CorpusError:
        if separator != "\t":
            raise
        records = [(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1)]
    trimmed = (
        (number, [_unguard_formula(cell.strip()) for cell in cells]) for number, cells in records
    )
    lines = [(n, cells) for n, cells in trimmed if any(cells) and not _NO_ROW.fullmatch(cells[0])]
    return Sheet(name, "", lines, separator)


def encode_separated(rows: Iterable[Sequence[object]], separator: str) -> bytes:
    """CSV or TSV in UTF-8. CSV gets a byte-order mark, or Excel would use the local code page."""
    text = io.StringIO()
    # Quoting every text keeps it in one cell where a spreadsheet cuts at semicolons instead.
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator="\n",
        quoting=csv.QUOTE_MINIMAL if separator == "\t" else csv.QUOTE_NONNUMERIC,
    )
    writer.writerows([_guard_formula(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8" if separator == "\t" else "utf-8-sig")


def _read_quoted(text: str, separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and _has_swallowed_rows(cells, separator):
                raise csv.Error(f"this quotation mark is only closed on line {reader.line_num}")
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise CorpusError(
            f'{name}:{number}: {error}; close each quoted cell, and write "" for a quotation '
            "mark inside one"
        ) from None


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines is whole rows, caught between two stray quotation marks."""
    if separator == "\t":
        return any("\t" in cell and "\n" in cell for cell in cells)
    # In a sentence, unlike between cells, a space follows a comma.
    cut = re.compile(rf"{re.escape(separator)}(?! )")
    widths = {len(cut.findall(line)) for line in separator.join(cells).split("\n")}
    return len(cells) > 1 and min(widths) >= len(cells) - 1


def _guard_formula(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub("\r\n?", "\n", cell).replace("\0", " ")
    return f"'{text}" if _FORMULA.match(text) else text


def _unguard_formula(cell: str) -> str:
    return cell[1:].strip() if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_workbook(path: Path, name: str) -> list[Sheet]:
    """Read every worksheet of an xlsx file. A hidden one is given no lines."""
    from openpyxl.reader.excel import ExcelReader

    check_file_size(path, MAX_UNPACKED_BYTES)
    data, sheets = io.BytesIO(read_bytes(path)), []
    try:
        _check_archive(data, path)
        with warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(data, read_only=True, data_only=True, keep_links=False)
            reader.read()
            parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            for sheet in (book := reader.wb.worksheets):
                title, is_hidden = sheet.title, sheet.sheet_state != "visible"
                lines = [] if is_hidden else list(_read_worksheet(sheet))
                _fill_merged_cells(lines, reader.archive.read(parts[title]))
                place = f"{name}[{title}]" if len(book) > 1 else name
                sheets.append(Sheet(place, title, lines, is_hidden=is_hidden))
        return sheets
    except CorpusError:
        raise
    except Exception as error:  # damaged archives and XML surface as a dozen unrelated types
        raise CorpusError(
            f"{path}: not a readable xlsx workbook ({str(error)[:100]}); "
            "save it again as xlsx or CSV, without a password"
        ) from None


def encode_workbook(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str | None = None,
    hints: Mapping[str, str] | None = None,
) -> bytes:
    """An xlsx file of one worksheet, with a frozen header and cells that are typed as text.

    A column's hint shows whenever one of its cells is selected.
    """
    import xlsxwriter

    table, data = [header, *rows], io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # equal rows, equal bytes
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        # The text format also keeps what is typed into a cell later from becoming a date.
        as_text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        for column, cells in enumerate(zip(*table, strict=True)):
            sheet.set_column(column, column, _choose_width(cells), as_text)
            if hint := (hints or {}).get(header[column]):
                message = {"validate": "any", "input_message": hint}
                sheet.data_validation(0, column, len(table) - 1, column, message)
            for row, value in enumerate(cells):
                _write_cell(sheet, row, column, value)
    return data.getvalue()


def _check_archive(data: io.BytesIO, path: Path) -> None:
    """Refuse a workbook that unpacks to too much. zipfile never exceeds the declared sizes."""
    from zipfile import ZipFile

    archive = ZipFile(data)
    size = sum(member.file_size for member in archive.infolist())
    check_size(size, f"{path}, unpacked", MAX_UNPACKED_BYTES)
    for member in archive.infolist():
        if b"<!ENTITY" in archive.read(member).replace(b"\0", b""):
            raise ValueError("it declares XML entities")


def _read_worksheet(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs declare fewer rows than they write
    n_cells = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        # One cell in the last column makes its row 16,384 cells long.
        if (n_cells := n_cells + len(values)) > MAX_CELLS:
            raise ValueError(f"a worksheet spans more than {MAX_CELLS:,} cells")
        if number > _MAX_ROWS:
            raise ValueError(f"it has more than {_MAX_ROWS:,} rows")
        if values.count(None) < len(values):
            cells = ["" if value is None else _format_cell(value) for value in values]
            if filled := list(compress(range(len(cells)), cells)):
                yield number, cells[: filled[-1] + 1]


def _fill_merged_cells(lines: list[Line], xml: bytes) -> None:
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


def _format_cell(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("_x000D_", "").strip()  # Excel's spelling of a carriage return


def _choose_width(cells: Sequence[object]) -> int:
    """The width that fits a column's cells. An empty column is wide, to be typed into."""
    if all(cell in ("", None) for cell in cells[1:]):
        return _EMPTY_COLUMN
    return min(max(len(str(cell or "")) for cell in cells) + 3, _WIDEST_COLUMN)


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
