"""The cells of the sheets that we hand out: how we show an utterance, and what people type back.

`review` writes those sheets. A filled dev sheet is also a corpus, so its rows are read here.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.languages import language_tag
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup, to_markup, to_one_line
from slu_port.formats.source import FileRow
from slu_port.formats.table import TableRow

logger = logging.getLogger(__name__)

DEV_COLUMNS = (
    *("source", "machine translation", "rewrite", "values"),
    *("intent", "id", "languages", "check"),
)

_CODE = r"([a-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*)"
_APPROVAL = re.compile(r"(ok|okay|approved?|[✓✔✅]\ufe0f?)[.!]?", re.IGNORECASE)
_REJECTION = re.compile(r"[\[(<]?(deleted?|reject(ed)?|removed?|[✗✘❌])[\])>.!]?", re.IGNORECASE)
_NOTHING = re.compile(r"[-‐‑–—−]+|n/a|n\.a\.", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#[¿¡]?[A-Z/0]+[?!]|#N/[ADV]|Err:\d{3}")
_LOST_LETTERS = re.compile(r"[a-z]\?+[a-z]|(^|[\s\[])\?\?|^\?$", re.IGNORECASE)


class Languages(NamedTuple):
    """The pair that a sheet is for. It stands in a column, and is the worksheet's name."""

    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"

    @classmethod
    def of(cls, row: TableRow) -> "Languages | None":
        """The pair that a row names, if any. A sheet from release 0.2.0 names none."""
        match = re.fullmatch(f"{_CODE} to {_CODE}", row["languages"] or row.sheet)
        return cls(*match.groups()) if match else None

    def matches(self, other: "Languages") -> bool:
        """Whether the pairs agree. `es` matches `es-MX`, but `pt-BR` does not match `pt-PT`."""
        tags = [(language_tag(a), language_tag(b)) for a, b in zip(self, other, strict=True)]
        return all(f"{max(pair)}-".startswith(f"{min(pair)}-") for pair in tags)


def as_cell(utterance: Utterance | None) -> str:
    """An utterance as marked-up text on one line."""
    return "" if utterance is None else to_markup(to_one_line(utterance))


def hash_cell(cell: str) -> str:
    """Hash a cell, to notice edits. It starts with a letter, so that Excel keeps it as text."""
    return "c" + fingerprint(cell.split())[:8]


def approves(cell: str) -> bool:
    """Whether a cell says that the draft is right."""
    return _APPROVAL.fullmatch(cell) is not None


def rejects(cell: str) -> bool:
    """Whether a cell says that its row is not to be used."""
    return _REJECTION.fullmatch(cell) is not None


def read_typed(cell: str, place: str) -> str:
    """Read what a person typed. A dash or `n/a` is nothing, and `#NAME?` is lost work."""
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise CorpusError(
            f"{place}: {cell} is what a spreadsheet made of a text that it took for a formula; "
            "type that again after an apostrophe, or empty the cell"
        )
    return "" if _NOTHING.fullmatch(cell) else cell


def unquote_verdict(cell: str) -> str:
    """Take the quotation marks off a word such as `"OK"`, which they make a translation."""
    inside = cell.strip('"“”«»„ ')
    return inside if approves(inside) or rejects(inside) or _NOTHING.fullmatch(inside) else cell


def check_letters(cell: str, source: Utterance, place: str) -> None:
    """Refuse what is left of letters that the code page of a plain CSV file lacks."""
    if _LOST_LETTERS.search(cell) and not _LOST_LETTERS.search(source.text):
        raise CorpusError(
            f"{place}: {cell[:60]!r} has question marks in place of words or letters; "
            "type them, and save the sheet as xlsx or as CSV UTF-8"
        )


def parse_typed(cell: str, source: Utterance, place: str) -> Utterance:
    """Parse what a person typed for a source. It must mark concepts if the source does."""
    check_letters(cell, source, place)
    typed = parse_markup(cell, place)
    if source.spans and not typed.spans:
        raise CorpusError(
            f"{place}: {cell[:60]!r} marks none of the source's concepts; put brackets around "
            f"their words, as in [words]({source.spans[0].label})"
        )
    return typed


class Faults:
    """Gathers the errors of many rows, so that a person can mend them all in one sitting."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    @contextmanager
    def gather(self) -> Iterator[None]:
        """Go on after an error in this block."""
        try:
            yield
        except CorpusError as error:
            self._messages[str(error)] = None

    def refuse(self) -> None:
        """Raise them as one error, a line for each."""
        if self._messages:
            raise CorpusError("\n".join(self._messages))


def read_rewrites(
    table: Sequence[TableRow], name: StrPath
) -> list[tuple[Utterance | None, FileRow]]:
    """Each filled row of a dev sheet: its source, unless that is deleted, and its rewrite."""
    filled = [row for row in table if get_rewrite(row) and not rejects(get_rewrite(row))]
    if not filled:
        raise CorpusError(
            f"{name}: no row is filled in; have a speaker say each source in their own words, "
            "in the rewrite column, with its concepts marked as [words](label)"
        )
    rewrites, faults = [], Faults()
    for row in filled:
        with faults.gather():
            rewrites.append(_parse_rewrite(row))
    faults.refuse()
    if skipped := len(table) - len(filled):
        logger.warning(
            "%s: %d of %d rows have no rewrite and are skipped", name, skipped, len(table)
        )
    return rewrites


def get_rewrite(row: TableRow) -> str:
    """A dev row's rewrite, or else what was typed over its machine translation."""
    hint = row["machine translation"]
    over = hint if row["check"] not in ("", hash_cell(hint)) else ""
    return next(
        (cell for cell in (row["rewrite"], over) if cell and not _NOTHING.fullmatch(cell)), ""
    )


def find_target_language(table: Sequence[TableRow]) -> str | None:
    """The language that a sheet's rows are written in, if it says."""
    return next((pair.target for pair in map(Languages.of, table) if pair), None)


def _parse_rewrite(row: TableRow) -> tuple[Utterance | None, FileRow]:
    source = parse_markup(row["source"], row.place)
    cell = unquote_verdict(read_typed(get_rewrite(row), row.place))
    # For a source of a word or two, "ok" may well be what the speaker would say.
    if approves(get_rewrite(row)) and len(source.text.split()) > 2:
        cell = row["machine translation"] or cell
        if approves(row["machine translation"]):
            raise CorpusError(
                f"{row.place}: the machine translation was typed over with {cell!r}; "
                "write the sentence under rewrite"
            )
    typed = parse_typed(cell, source, row.place)
    typed = replace(typed, id=row["id"] or None, intent=row["intent"] or None)
    return source if source.text else None, FileRow(typed, row.place)
