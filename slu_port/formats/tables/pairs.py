"""Texts and their translations, from a table with or without a header."""

import re
from collections.abc import Sequence
from functools import cache

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.formats.source import Source
from slu_port.formats.tables.table import HEADER_WITHIN_ROWS, Sheet, find_columns, read_sheets

_TEXTS = ("text", "sentence", "phrase", "word", "term")
_NAMES = {
    "source": ("source", "src", "original", *(f"source {text}" for text in _TEXTS), *_TEXTS),
    "translation": (
        *("translation", "target", "tgt", "trg", "translated", "translated text"),
        *(f"target {text}" for text in _TEXTS),
    ),
}
_COMMON_LANGUAGES = (
    *("en", "es", "fr", "de", "pt", "it", "nl", "pl"),
    *("ru", "tr", "ar", "ja", "zh", "ko", "ca"),
)
"""Columns are named in these. Other bare codes, such as `no` and `my`, are more often words."""
_CODE = re.compile(r"([a-z]{2})([-_][a-z0-9]{2,4})?")
_KEY = re.compile(r"[^\W\d]*[-#]?\d[\d.-]*|\w+([._]\w+)+|[0-9a-f-]{16,}")


def read_pairs(path: StrPath, languages: tuple[str, str] | None = None) -> list[tuple[str, str]]:
    """The columns named source and translation, or named for their languages, or the first two.

    Columns of ids are passed over. `languages`, source first, picks among columns named for them.
    """
    pairs = []
    wanted = [re.split("[-_]", tag.lower())[0] for tag in languages or ()]
    for sheet in read_sheets(Source(path), _NAMES):
        header, columns = _header(sheet, wanted) or (None, _unnamed_columns(sheet))
        start, names = (0, []) if header is None else (header + 1, sheet.lines[header][1])
        lines = [line for line in sheet.lines[start:] if line[1] != names]
        width = len(names) or min((len(cells) for _, cells in lines), default=0)
        for number, cells in lines:
            _check_width(cells, width, sheet, number, bool(names))
            source, translation = (cells[i] if i < len(cells) else "" for i in columns)
            pairs += [(source, translation)] if source or translation else []
    return pairs


def _header(sheet: Sheet, wanted: Sequence[str]) -> tuple[int, list[int]] | None:
    """The header's position, and its two columns."""
    head = [cells for _, cells in sheet.lines[:HEADER_WITHIN_ROWS]]
    for position, cells in enumerate(head):
        if len(named := find_columns(cells, _NAMES)) == 2:
            return position, [named["source"], named["translation"]]
    is_first = True
    for position, cells in enumerate(head):
        # Below the first pair of cells, two short words such as `de` and `en` are not codes.
        named_in = [
            _language(cell, wanted) if is_first or len(cell) > 2 else None for cell in cells
        ]
        if len(columns := {code: named_in.index(code) for code in named_in if code}) > 1:
            return position, _chosen(columns, wanted, f"{sheet.name}:{sheet.lines[position][0]}")
        is_first &= sum(map(bool, cells)) < 2
    return None


def _chosen(columns: dict[str, int], wanted: Sequence[str], place: str) -> list[int]:
    if not wanted and len(columns) == 2:
        return sorted(columns.values())
    if not wanted or not columns.keys() >= set(wanted):
        raise CorpusError(
            f"{place}: the columns are in {', '.join(sorted(columns))}; "
            "name the two to use source and translation"
        )
    return [columns[language] for language in wanted]


def _language(cell: str, wanted: Sequence[str]) -> str | None:
    """The language that a cell such as `Spanish`, `Español (México)` or `es-MX` names."""
    name = re.sub(rf"\(.*\)|\b({'|'.join(_TEXTS)})\b", "", cell[:60].lower()).strip(" _")
    if code := _CODE.fullmatch(name):
        return code[1] if code[2] or code[1] in (*_COMMON_LANGUAGES, *wanted) else None
    return _language_names(*wanted).get(name) if name.replace(" ", "").isalpha() else None


@cache
def _language_names(*more: str) -> dict[str, str]:
    from babel import Locale, localedata

    locales = filter(localedata.exists, dict.fromkeys([*_COMMON_LANGUAGES, *more]))
    return {
        name.lower(): code
        for locale in locales
        for code, name in Locale(locale).languages.items()
        if len(code) == 2 or code in more
    }


def _unnamed_columns(sheet: Sheet) -> list[int]:
    """The first two that hold neither ids nor one language code."""
    rows = [cells for _, cells in sheet.lines[:1000] if sum(map(bool, cells)) > 1]
    width = min(map(len, rows), default=0)
    worded = [
        index
        for index in range(width)
        if not all(_KEY.fullmatch(cells[index] or "0") for cells in rows)
        if not (len(rows) > 1 and len(rows[0][index]) < 4 and len({c[index] for c in rows}) == 1)
    ]
    if sheet.separator == "," and len(worded) > 2:
        raise CorpusError(
            f"{sheet.name}:{sheet.lines[0][0]}: {width} cells, so commas may be cutting sentences; "
            "put quotation marks around each, or name two columns source and translation"
        )
    return worded[:2] if len(worded) > 1 else [0, 1]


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
