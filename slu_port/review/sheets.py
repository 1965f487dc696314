"""The review sheet: requests go out as its rows, and a reviewer's remarks come back in them.

This file knows the columns. What the remarks mean for a port's items is decided in `verdicts`. A
sheet that was edited is never written again, so the next one takes the first free name of
`review.xlsx`, `review.2.xlsx` and so on.
"""

import re
import zipfile
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from slu_port.core.errors import CorpusError
from slu_port.core.rows import Row
from slu_port.core.utterance import Utterance
from slu_port.formats.cells import Faults, Languages, approves, hash_cell, rejects, unquote_verdict
from slu_port.formats.markup import parse_markup
from slu_port.formats.table import NoHeaderError, TableRow, read_table
from slu_port.lang.identifying import check_language
from slu_port.review.folder import find_edited_tables, is_free, list_returned_files, stage_sheet
from slu_port.review.inheritance import INHERITED_HINT, describe_inherited, without_inherited
from slu_port.review.items import KINDS, Item

Shown = dict[str, set[str]]
"""The checksums of the drafts that sheets have shown, by the checksum of their source cell."""

REVIEW_NAME = "review.xlsx"

_COLUMNS_READ = (
    *("source", "translation", "correction", "verdict", "variants"),
    *("intent", "kind", "earlier work", "languages", "check"),
)
_COLUMNS_IF_USED = ("values", "note", "earlier work", "intent")
_HINTS = {
    "correction": "Type a better translation. Keep marks such as [words](label) and placeholders "
    "such as {name}.",
    "verdict": "Type ok if the translation is right, or delete if the row should not be used.",
    "variants": "Type other ways to say it, one on each line or with | between them.",
    "values": INHERITED_HINT,
}
_SPREAD = 2
"""How many places a row falls for each row of its intent that is more doubtful."""
_BETWEEN_VARIANTS = re.compile(r"\n|\s\|\s")
_UNREADABLE = (".ods", ".xls", ".xlsm", ".numbers")


class Request(NamedTuple):
    """A row to write: an item that the reviewer is asked about."""

    item: Item
    draft: Row | None
    note: str = ""
    """Why it is urgent, such as `new`."""
    earlier_work: str = ""
    accepted: Utterance | None = None
    """The reviewer's own wording, if it still holds. It is shown in place of the draft."""

    @property
    def trust(self) -> float:
        """The draft's trust, or zero without a draft."""
        return self.draft.trust if self.draft else 0.0


class Remark(NamedTuple):
    """A row read back: what a reviewer wrote in it. With no wording, it is a rejection."""

    place: str
    sheet: Path
    source: str
    """The source cell."""
    subjects: Sequence[Item]
    """The item as it was when reviewed. If the `kind` column was deleted, one of each kind."""
    neighbours: frozenset[str]
    """Every source cell in its sheet."""
    wording: str = ""
    variants: tuple[str, ...] = ()
    is_draft: bool = False
    """Whether the wording is the one that the sheet showed."""
    draft: str = ""
    """The machine's translation, unless it was typed over or the row showed earlier work."""

    @property
    def work(self) -> str:
        """What to show the reviewer again."""
        return "\n".join((self.wording or "DELETE", *self.variants))


def stage_review_sheet(
    staged: Path, out: Path, languages: Languages, requests: Sequence[Request], shown: Shown
) -> str | None:
    """Write the requests under the first name that is free in `out`, and return that name.

    Their drafts are added to `shown`. Without requests there is no sheet.
    """
    if not requests:
        return None
    rows = [_format_row(request, languages) for request in _sort_requests(requests)]
    for row in rows:
        shown.setdefault(hash_cell(row["source"]), set()).add(hash_cell(row["translation"]))
    names = chain([REVIEW_NAME], (f"review.{number}.xlsx" for number in count(2)))
    path = next(filter(is_free, map(out.joinpath, names)))
    unused = [name for name in _COLUMNS_IF_USED if not any(row[name] for row in rows)]
    stage_sheet(staged, path, rows, unused, languages, _HINTS)
    return path.name


def _format_row(request: Request, languages: Languages) -> dict[str, Any]:
    item, draft = request.item, request.draft
    plain = without_inherited(draft.utterance, item.source) if draft else None
    translation = item.cell(request.accepted or plain)
    return {
        "source": item.cell(item.source),
        "translation": translation,
        "correction": "",
        "verdict": "",
        "variants": "",
        "values": describe_inherited(draft.utterance) if draft else "",
        "intent": item.context,
        "kind": item.kind,
        "note": request.note,
        "earlier work": request.earlier_work,
        "trust": round(request.trust, 2),
        "translator": draft.author if draft else "",
        "languages": str(languages),
        # It shows whether the translation, or the intent, was typed over.
        "check": f"{hash_cell(translation)}-{hash_cell(item.context.lower())}",
    }


def _sort_requests(requests: Sequence[Request]) -> list[Request]:
    """Sort by kind, with the urgent first, then from the most doubtful, spread over the intents."""
    by_trust = sorted(requests, key=lambda request: request.trust)
    trusts = {kind: [each.trust for each in by_trust if each.item.kind == kind] for kind in KINDS}
    earlier: Counter[str] = Counter()

    def position(request: Request) -> tuple[int, bool, int]:
        item = request.item
        rank = bisect_left(trusts[item.kind], request.trust)
        if item.kind == "utterance":
            rank += _SPREAD * earlier[item.context]
            earlier[item.context] += 1
        return KINDS.index(item.kind), not request.note, rank

    return sorted(by_trust, key=position)


def read_remarks(
    out: Path, languages: Languages, items: Sequence[Item], shown: Shown, faults: Faults
) -> list[Remark]:
    """Read every review sheet in `out`, under whatever name, in the order that they were saved.

    The sheets' drafts are added to `shown`.
    """
    tables: dict[Path, list[TableRow]] = {}
    for path in find_edited_tables(out):
        # Any other table may lie here too, and one that cannot be read is not our concern.
        with (faults if _may_hold_work(path) else Faults()).gather():
            tables[path] = _read_rows(path)
    for table in tables.values():
        _note_drafts(table, shown)
    remarks: list[Remark] = []
    for path, table in tables.items():
        with faults.gather():
            if _is_review_sheet(path, table, shown):
                remarks += _read_sheet(path, table, languages, shown, faults)
                _check_intents(table, items)
    with faults.gather():
        _check_readable(out, {path.stem for path in tables})
    return remarks


def _is_named_review(path: Path) -> bool:
    return re.search("review(?!s)", path.name.lower()) is not None


def _may_hold_work(path: Path) -> bool:
    """Whether a file looks enough like one of our sheets for a fault in it to matter."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(300).replace(b"\0", b"").lower()
        has_our_column = b"correction" in start or b"rewrite" in start
        return _is_named_review(path) or has_our_column or zipfile.is_zipfile(file)
    return _is_named_review(path)


def _read_rows(path: Path) -> list[TableRow]:
    """The rows of a table that has a review sheet's columns. Any other table gives none."""
    for required in (["correction"], ["source", "verdict"], ["source", "translation"]):
        try:
            return read_table(
                path, required, _COLUMNS_READ, {"correction": ["corrections"]}, every_sheet=False
            )
        except NoHeaderError:
            continue
    if path.suffix.lower() == ".txt" or not _is_named_review(path):
        return []
    raise CorpusError(
        f"{path}: no header row names the columns source and correction; put the review "
        "sheet's header back, or move the file out of this folder"
    )


def _note_drafts(table: Sequence[TableRow], shown: Shown) -> None:
    for row in table:
        if row["check"] and row["source"]:
            shown.setdefault(hash_cell(row["source"]), set()).add(_get_draft_check(row))


def _get_draft_check(row: TableRow) -> str:
    return row["check"].partition("-")[0]


def _check_intents(table: Sequence[TableRow], items: Sequence[Item]) -> None:
    """Refuse an intent that a reviewer retyped, unless the corpus has taken it over."""
    retyped = [
        row
        for row in table
        if row["intent"] and "-" in row["check"]
        if not row["check"].endswith(hash_cell(row["intent"].lower()))
    ]
    intents = defaultdict(list)
    for item in items if retyped else ():
        intents[item.cell(item.source)].append(item.context)
    if problems := [
        f"{row.place}: the intent was changed to {row['intent']}, but your source has this row "
        f"under {known[0] or 'no intent'}; move it there too, or empty this cell"
        for row in retyped
        if (known := intents[row["source"]]) and row["intent"] not in known
    ]:
        raise CorpusError("\n".join(problems))


def _is_review_sheet(path: Path, table: Sequence[TableRow], shown: Shown) -> bool:
    """Whether a table has our name, columns or drafts. A glossary has none of them."""
    if not table or _is_named_review(path):
        return bool(table)
    if table[0].cells.keys() & {"correction", "verdict", "check"}:
        return True
    ours = sum(
        hash_cell(row["translation"]) in shown.get(hash_cell(row["source"]), ()) for row in table
    )
    return 2 * ours > len(table)


def _read_sheet(
    path: Path, table: Sequence[TableRow], languages: Languages, shown: Shown, faults: Faults
) -> list[Remark]:
    """The remarks in one sheet, which must be of this port's languages."""
    remarks: list[Remark] = []
    sources = frozenset(row["source"] for row in table)
    for row in table:
        with faults.gather():
            if remark := _parse_row(row, path, sources, shown):
                remarks.append(remark)
    if remarks and "source" not in table[0].cells:
        raise CorpusError(f"{path}: the source column is gone, and corrections need it; restore it")
    pairs = set(map(Languages.of, table)) - {None}
    for pair in pairs:
        if remarks and pair and not pair.matches(languages):
            raise CorpusError(
                f"{path}: this sheet is for {pair}, and this port is {languages}; "
                "move it out of this folder, or choose another --out"
            )
    if not pairs:
        words = [re.sub(r"\]\([^()]*\)|\]\{[^{}]*\}|\[", "", remark.wording) for remark in remarks]
        check_language(words, languages.target, str(path))
    return remarks


def _parse_row(row: TableRow, sheet: Path, sources: frozenset[str], shown: Shown) -> Remark | None:
    """What the reviewer wrote in a row, or None if they left it alone."""
    overtyped, verdict = _is_overtyped(row, shown), row["verdict"]
    written = [cell for cell in (row["correction"], row["translation"] * overtyped) if cell]
    variants = [each for each in split_variants(row["variants"]) if not approves(each)]
    if not (written or overtyped or verdict or variants):
        return None
    if "source" in row.cells and not row["source"]:
        raise CorpusError(f"{row.place}: this row has no source; restore it, or delete the row")
    if verdict and not (approves(verdict) or rejects(verdict)):
        raise CorpusError(f"{row.place}: the verdict {verdict!r} is not ok or delete; choose one")
    remark = Remark(row.place, sheet, row["source"], _parse_subjects(row), sources)
    if any(map(rejects, (verdict, *written[:1], *variants))):
        return remark
    if overtyped and approves(row["translation"]) and len(written) == 1:
        raise CorpusError(
            f"{row.place}: the draft was typed over with {row['translation']!r}; put it back and "
            "type ok as the verdict, or use quotation marks if that is the translation"
        )
    corrections = [cell for cell in written if not (approves(cell) or rejects(cell))]
    draft = "" if overtyped else row["translation"]
    wording = unquote_verdict(corrections[0]) if corrections else draft
    others = list(map(unquote_verdict, variants))
    if not wording and others:
        wording, *others = others
    if not wording and any(map(approves, (verdict, *written))):
        raise CorpusError(f"{row.place}: there is no translation to approve; type a correction")
    return remark._replace(
        wording=wording,
        variants=tuple(others),
        is_draft=wording == draft,
        draft="" if row["earlier work"] else draft,
    )


def _parse_subjects(row: TableRow) -> list[Item]:
    """The item that a row was about, or each that it may have been if its kind is unknown."""
    cell, context, items = row["source"], row["intent"], []
    for kind in [kind for kind in KINDS if kind == row["kind"].lower()] or KINDS:
        with suppress(CorpusError):
            source = parse_markup(cell) if kind == "utterance" else Utterance(text=cell)
            items.append(Item(kind, source, context))
    return items or [Item("utterance", Utterance(text=cell), context)]


def _is_overtyped(row: TableRow, shown: Shown) -> bool:
    """Whether the translation cell was changed, or emptied."""
    if "translation" not in row.cells:
        return False
    found = hash_cell(row["translation"])
    if row["check"]:
        return found != _get_draft_check(row)
    if drafts := shown.get(hash_cell(row["source"])):
        return found not in drafts
    if "correction" in row.cells or "verdict" in row.cells:
        # Nothing tells otherwise, so this is a draft, and must stay one when newer ones are known.
        shown[hash_cell(row["source"])] = {found}
        return False
    return bool(row["translation"])


def split_variants(cell: str) -> list[str]:
    """The wordings in a cell, which stand one on each line or with ` | ` between them."""
    return [line for line in map(str.strip, _BETWEEN_VARIANTS.split(cell)) if line]


def _check_readable(out: Path, read: Collection[str]) -> None:
    """Refuse a review sheet in a format that we cannot read, unless a copy of it was read."""
    for path in list_returned_files(out):
        if path.suffix.lower() in _UNREADABLE and _is_named_review(path) and path.stem not in read:
            raise CorpusError(f"{path}: cannot read {path.suffix} files; save it as xlsx or CSV")
