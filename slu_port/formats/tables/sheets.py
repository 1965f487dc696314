"""Which of a workbook's worksheets hold its table, and which are notes about it."""

import logging
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from slu_port.core.errors import CorpusError
from slu_port.formats.tables.separated import Line

logger = logging.getLogger(__name__)

_READ_ME = re.compile(
    r"(?<![a-z])(read|l[eé]{1,2}|lisez|lies|leia)[\W_]*(me|moi|mich)(?![a-z])", re.I
)
_NOTES = re.compile(
    r"[\W\d_]*(notes?|info|instructions?|about|legend|summary|change ?log|guide(lines)?|stats)\W*",
    re.IGNORECASE,
)
"""Whole titles. They decide only for a worksheet without the header."""


class Sheet(NamedTuple):
    """A worksheet, or a whole text file."""

    name: str
    """For messages: the file, and the worksheet if there are several."""
    title: str
    lines: list[Line]
    separator: str = ""
    is_hidden: bool = False


class Header(NamedTuple):
    """The line that names a sheet's columns."""

    number: int
    cells: list[str]
    columns: dict[str, int]


Headed = tuple[Sheet, Header | None]


def data_sheets(book: Sequence[Headed], wanted: str | None) -> list[Headed]:
    """The sheets with a header, or if none has one, those that look like data.

    The others are named in a message, or refused if they look like data without the `wanted`
    header. With None for it, they are only passed over.
    """
    filled = [each for each in book if each[0].lines]
    unsure = [each for each in filled if not _is_read_me(*each, filled)] or filled
    if len(unsure) < 2:
        read = unsure
    elif not (read := [each for each in unsure if each[1]]):
        worded = [each for each in unsure if _looks_like_data(each[0], (), 2)]
        read = [each for each in worded if not _NOTES.fullmatch(each[0].title)] or unsure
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


def _is_read_me(sheet: Sheet, header: Header | None, book: Sequence[Headed]) -> bool:
    """By its title, or because it explains the table's columns, one on each line."""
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
    """A title such as Notes may also be a topic's, so it only counts where data has a header."""
    if 2 * sum("](" in "".join(cells) for _, cells in sheet.lines) > len(sheet.lines):
        return True
    header = read[0][1]
    if header and _NOTES.fullmatch(sheet.title):
        return False
    known = {cell for each, _ in read for _, cells in each.lines for cell in cells}
    return _looks_like_data(sheet, known, len(header.columns) if header else 2)


def _looks_like_data(sheet: Sheet, known: Collection[str], n_columns: int) -> bool:
    """A table of words, or a list. Notes have full stops, and a summary repeats `known` cells."""
    worded = [[cell for cell in cells if any(map(str.isalpha, cell))] for _, cells in sheet.lines]
    if 2 * sum(len(cells) > 1 for cells in worded) > len(worded):
        return True
    new = [cell for cells in worded[1:] for cell in cells if cell not in known]
    return len(new) > 1 and (n_columns == 1 or not any(cell.endswith((".", "。")) for cell in new))
