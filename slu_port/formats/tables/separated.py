"""CSV and TSV text, as lines of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from slu_port.core.errors import CorpusError

Line = tuple[int, list[str]]
"""A line's number and its trimmed cells, which are not all empty."""

SEPARATORS = "\t;|,"
"""From the one that sentences hold least often."""
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"['\s]*+[=+\-@]")
_NO_ROW = re.compile(r"sep=|```\w*")
"""Excel's line that names the separator, and the fence around a table pasted from a chat."""


def separated_lines(text: str, separator: str, name: str) -> list[Line]:
    """Programs often write TSV without quoting, so there a stray quotation mark is text."""
    try:
        records = list(_quoted_records(text, separator, name))
    except CorpusError:
        if separator != "\t":
            raise
        records = [(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1)]
    trimmed = ((number, [_unguarded(cell.strip()) for cell in cells]) for number, cells in records)
    return [(n, cells) for n, cells in trimmed if any(cells) and not _NO_ROW.fullmatch(cells[0])]


def separated_bytes(rows: Iterable[Sequence[object]], separator: str) -> bytes:
    """UTF-8. CSV gets a byte-order mark, without which Excel opens it in the local code page."""
    text = io.StringIO()
    # Quoting every text keeps it in one cell where a spreadsheet cuts at semicolons instead.
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator="\n",
        quoting=csv.QUOTE_MINIMAL if separator == "\t" else csv.QUOTE_NONNUMERIC,
    )
    writer.writerows([_guarded(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8" if separator == "\t" else "utf-8-sig")


def _quoted_records(text: str, separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and _swallowed_rows(cells, separator):
                raise csv.Error(f"this quotation mark is only closed on line {reader.line_num}")
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise CorpusError(
            f'{name}:{number}: {error}; close each quoted cell, and write "" for a quotation '
            "mark inside one"
        ) from None


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines is whole rows, caught between two stray quotation marks."""
    if separator == "\t":
        return any("\t" in cell and "\n" in cell for cell in cells)
    # In a sentence, unlike between cells, a space follows a comma.
    cut = re.compile(rf"{re.escape(separator)}(?! )")
    widths = {len(cut.findall(line)) for line in separator.join(cells).split("\n")}
    return len(cells) > 1 and min(widths) >= len(cells) - 1


def _guarded(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub("\r\n?", "\n", cell).replace("\0", " ")
    return f"'{text}" if _FORMULA.match(text) else text


def _unguarded(cell: str) -> str:
    return cell[1:].strip() if cell.startswith("'") and _FORMULA.match(cell) else cell
