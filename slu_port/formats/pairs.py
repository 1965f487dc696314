"""Texts and their translations, from a catalogue, or a table with or without a header."""

import math
import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.formats.po import is_po, read_translations
from slu_port.formats.sheets import HeaderLine, Sheet, choose_data_sheets
from slu_port.formats.source import SourceFile
from slu_port.formats.table import HEADER_WITHIN_ROWS, find_columns, read_sheets
from slu_port.lang.identifying import find_named_language

_TEXTS = ("text", "sentence", "phrase", "word", "term")
_NAMES = {
    "source": (
        *("source", "src", "original", *(f"source {text}" for text in _TEXTS), *_TEXTS),
        *("frase", "texto", "texte"),
    ),
    "translation": (
        *("translation", "target", "tgt", "trg", "translated", "translated text"),
        *(f"target {text}" for text in _TEXTS),
        *("traducción", "traduction", "tradução", "traduzione", "übersetzung", "vertaling"),
    ),
}
_KEY = re.compile(r"[^\W\d]*[-#]?\d[\d.-]*|\w+([._]\w+)+|[0-9a-f-]{16,}")


def read_pairs(path: StrPath, languages: tuple[str, str] | None = None) -> list[tuple[str, str]]:
    """Read the columns named source and translation, or for their languages, or the first two.

    Columns of ids are passed over. `languages`, source first, picks among columns named for them.
    """
    if is_po(path):
        return read_translations(path)
    pairs = []
    wanted = [re.split("[-_]", tag.lower())[0] for tag in languages or ()]
    book = [(sheet, _find_header(sheet, wanted)) for sheet in read_sheets(SourceFile(path), _NAMES)]
    for sheet, header in choose_data_sheets(book, "source, translation"):
        columns = _choose_columns(header, wanted, sheet.name) if header else _guess_columns(sheet)
        start, names = (header.number, header.cells) if header else (0, [])
        lines = [line for line in sheet.lines if line[0] > start and line[1] != names]
        width = len(names) or min((len(cells) for _, cells in lines), default=0)
        for number, cells in lines:
            _check_width(cells, width, sheet, number, bool(names))
            source, translation = (cells[i] if i < len(cells) else "" for i in columns)
            pairs += [(source, translation)] if source or translation else []
    return pairs


def _find_header(sheet: Sheet, wanted: Sequence[str]) -> HeaderLine | None:
    """The line that names the source and the translation, or else two or more languages."""
    head = sheet.lines[:HEADER_WITHIN_ROWS]
    for number, cells in head:
        if len(named := find_columns(cells, _NAMES)) == 2:
            return HeaderLine(number, cells, named)
    is_first = True
    for number, cells in head:
        # Below the first pair of cells, two short words such as `de` and `en` are not codes.
        named_in = [
            _find_language(cell, wanted) if is_first or len(cell) > 2 else None for cell in cells
        ]
        if len(columns := {code: named_in.index(code) for code in named_in if code}) > 1:
            return HeaderLine(number, cells, columns)
        if is_first and len(columns) == len(named := find_columns(cells, _NAMES)) == 1:
            (other,) = columns.values()
            if other not in named.values():  # such as `English` beside `Translation`
                return HeaderLine(number, cells, {name: named.get(name, other) for name in _NAMES})
        is_first &= sum(map(bool, cells)) < 2
    return None


def _choose_columns(header: HeaderLine, wanted: Sequence[str], name: str) -> list[int]:
    columns = header.columns
    if columns.keys() == _NAMES.keys():
        return [columns["source"], columns["translation"]]
    if not wanted and len(columns) == 2:
        return sorted(columns.values())
    if not wanted or not columns.keys() >= set(wanted):
        raise CorpusError(
            f"{name}:{header.number}: the columns are in {', '.join(sorted(columns))}; "
            "name the two to use source and translation"
        )
    return [columns[language] for language in wanted]


def _find_language(cell: str, wanted: Sequence[str]) -> str | None:
    """The language that a cell such as `Spanish`, `Español (México)` or `es-MX` names."""
    name = re.sub(rf"\(.*\)|\b({'|'.join(_TEXTS)})\b", "", cell[:60].lower()).strip(" _")
    return find_named_language(name, wanted)


def _guess_columns(sheet: Sheet) -> list[int]:
    """The first two columns that hold neither ids nor one language code."""
    rows = [cells for _, cells in sheet.lines[:1000] if sum(map(bool, cells)) > 1]
    columns = list(zip_longest(*rows, fillvalue=""))
    worded = [
        index
        for index, cells in enumerate(columns)
        if not all(_KEY.fullmatch(cell or "0") for cell in cells)
        if not (len(cells) > 1 and 0 < len(cells[0]) < 4 and len(set(cells)) == 1)
    ]
    if len(worded) < 3:
        return worded if len(worded) == 2 else [0, 1]
    place = f"{sheet.name}:{sheet.lines[0][0]}"
    if sheet.separator == ",":
        raise CorpusError(
            f"{place}: {len(columns)} cells, so commas may be cutting sentences; "
            "put quotation marks around each, or name two columns source and translation"
        )
    if not all(_are_notes(columns[worded[0]], columns[worded[1]], columns[i]) for i in worded[2:]):
        raise CorpusError(
            f"{place}: {len(worded)} columns of text and no header; put a line above them that "
            "names two of them source and translation"
        )
    return worded[:2]


def _are_notes(first: Sequence[str], second: Sequence[str], later: Sequence[str]) -> bool:
    """Whether a later column is clearly less like a translation of the second than the first is."""
    rows = zip(first, second, later, strict=True)
    gaps = (_measure_unlikeness(b, c) - _measure_unlikeness(a, b) for a, b, c in rows if c)
    return fmean(gaps) > 0.5


def _measure_unlikeness(one: str, other: str) -> float:
    """Measure how two texts differ in length and final punctuation. Translations differ little."""
    ratio = (len(one.encode()) + 1) / (len(other.encode()) + 1)
    return abs(math.log(ratio)) + (one[-1:].isalnum() != other[-1:].isalnum())


def _check_width(cells: list[str], width: int, sheet: Sheet, number: int, named: bool) -> None:
    if len(cells) < 2 and not named:
        raise CorpusError(
            f"{sheet.name}:{number}: one column; write the source, a tab, then its translation, "
            "or put a header with the names source and translation above the data"
        )
    if sheet.separator not in ("", "\t") and width > 1 and any(cells[width:]):
        raise CorpusError(
            f"{sheet.name}:{number}: more cells than the other rows' {width}; put quotation marks "
            f"around a text that holds {sheet.separator!r}"
        )
