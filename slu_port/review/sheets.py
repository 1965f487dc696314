"""The review sheet: a view of the catalogue's open entries, and what people typed into it.

A sheet that was edited is never written again, so the next one takes the first free name of
`review.xlsx`, `review.2.xlsx` and so on.
"""

import re
import zipfile
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.rows import Row
from slu_port.formats.cells import (
    Faults,
    Languages,
    approves,
    hash_cell,
    read_typed,
    rejects,
    unquote_verdict,
)
from slu_port.formats.table import NoHeaderError, TableRow, read_table
from slu_port.lang.identifying import check_language
from slu_port.review.catalogue import Entry
from slu_port.review.folder import find_edited_tables, is_free, list_returned_files, stage_sheet
from slu_port.review.inheritance import INHERITED_HINT, describe_inherited, without_inherited
from slu_port.review.items import KINDS, Item

REVIEW_NAME = "review.xlsx"

_TYPED_IN = ("correction", "verdict", "variants")
_COLUMNS = (
    *("source", "translation", *_TYPED_IN, "values", "intent", "kind", "note", "earlier work"),
    *("trust", "translator", "languages", "check"),
)
_COLUMNS_IF_USED = ("values", "note", "earlier work", "intent")
_HINTS = {
    "correction": "Type a better translation. Keep marks such as [words](label) and placeholders "
    "such as {name}.",
    "verdict": "Type ok if the translation is right, or delete if the row should not be used.",
    "variants": "Type other ways to say it, one on each line or with | between them.",
    "values": INHERITED_HINT,
}
_BETWEEN_VARIANTS = re.compile(r"\n|\s\|\s")
_SPREAD = 2
"""How many places a row falls for each row of its intent that is more doubtful."""
_COMMENT = re.compile("comment|note", re.IGNORECASE)
_UNREADABLE = (".ods", ".fods", ".xls", ".xlsm", ".xlsb", ".numbers")

Drafts = Mapping[str, Collection[str]]
"""The checksums of the drafts that each source cell has had, by its own checksum."""


class Request(NamedTuple):
    """A row to write: an open entry, and the row that stands for it in the port."""

    entry: Entry
    draft: Row | None

    @property
    def trust(self) -> float:
        """The draft's trust, or zero without a draft."""
        return self.draft.trust if self.draft else 0.0


class Remark(NamedTuple):
    """A row read back. A rejection has no wordings, and a row that was left alone has None."""

    place: str
    source: str
    kind: str
    context: str
    draft: str
    """The machine's translation, unless it was typed over or the row showed earlier work."""
    drafts: frozenset[str]
    """The checksum of that draft, which may be of an earlier port."""
    wordings: tuple[str, ...] | None = None


def stage_review_sheet(
    staged: Path, out: Path, languages: Languages, requests: Sequence[Request]
) -> str | None:
    """Write any requests under the first name that is free in `out`, and return that name."""
    if not requests:
        return None
    rows = [_format_row(request, languages) for request in _sort_requests(requests)]
    names = chain([REVIEW_NAME], (f"review.{number}.xlsx" for number in count(2)))
    path = next(filter(is_free, map(out.joinpath, names)))
    unused = [name for name in _COLUMNS_IF_USED if not any(row[name] for row in rows)]
    stage_sheet(staged, path, rows, unused, languages, _HINTS)
    return path.name


def show_draft(item: Item, draft: Row | None) -> str:
    """A draft as people are shown it."""
    return item.cell(without_inherited(draft.utterance, item.source) if draft else None)


def describe_fault(draft: Row | None) -> str:
    """Say why a response's draft is not in the project, if it is not."""
    return (
        f"not in use: {draft.fault}" if draft and draft.kind == "response" and draft.fault else ""
    )


def _format_row(request: Request, languages: Languages) -> dict[str, Any]:
    entry, draft = request
    item, translation = entry.item, show_draft(entry.item, draft)
    notes = (
        "rejected, but users need a response here" if entry.is_decided else entry.note,
        entry.was and f"the source was: {entry.was}",
        describe_fault(draft),
    )
    return dict.fromkeys(_COLUMNS, "") | {
        "source": item.cell(item.source),
        "translation": translation,
        "values": describe_inherited(draft.utterance) if draft else "",
        "intent": item.context,
        "kind": item.part or item.kind,
        "note": "; ".join(filter(None, notes)),
        "earlier work": "\n".join(entry.wordings) * entry.has_work,
        "trust": round(request.trust, 2),
        "translator": draft.author if draft else "",
        "languages": str(languages),
        # It shows whether the translation, or the intent, was typed over.
        "check": f"{hash_cell(translation)}-{hash_cell(item.context.lower())}",
    }


def _sort_requests(requests: Sequence[Request]) -> list[Request]:
    """Sort by kind, with the urgent first, then from the most doubtful, spread over the intents."""
    by_trust = sorted(requests, key=lambda request: request.trust)
    trusts = {kind: [r.trust for r in by_trust if r.entry.item.kind == kind] for kind in KINDS}
    earlier: Counter[str] = Counter()

    def position(request: Request) -> tuple[int, bool, int]:
        item = request.entry.item
        rank = bisect_left(trusts[item.kind], request.trust)
        if item.kind == "utterance":
            rank += _SPREAD * earlier[item.context]
            earlier[item.context] += 1
        return KINDS.index(item.kind), not request.entry.note, rank

    return sorted(by_trust, key=position)


def read_sheets(
    out: Path, languages: Languages, items: Sequence[Item], drafts: Drafts, faults: Faults
) -> dict[str, list[Remark]]:
    """Read every review sheet in `out`, under whatever name, by its path from there."""
    sheets = {}
    for path in list_returned_files(out):
        with faults.gather():
            if path.suffix.lower() in _UNREADABLE:
                raise CorpusError(
                    f"{path}: this may hold a review, and {path.suffix} cannot be read; "
                    "save it as xlsx or CSV, and move it out of this folder"
                )
    for path in find_edited_tables(out):
        # Any other table may lie here too, and one that cannot be read is not our concern.
        with (faults if _may_hold_work(path) else Faults()).gather():
            if _is_review_sheet(path, table := _read_rows(path), drafts):
                name = path.relative_to(out).as_posix()
                sheets[name] = _read_sheet(path, table, languages, drafts, faults)
                _check_intents(table, items)
    return sheets


def _is_named_review(path: Path) -> bool:
    return re.search("review(?!s)", path.name.lower()) is not None


def _may_hold_work(path: Path) -> bool:
    """Whether a file looks enough like one of our sheets for a fault in it to matter."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(300).replace(b"\0", b"").lower()
        has_our_column = any(name.encode() in start for name in (*_TYPED_IN, "rewrite"))
        return _is_named_review(path) or has_our_column or zipfile.is_zipfile(file)
    return _is_named_review(path)


def _read_rows(path: Path) -> list[TableRow]:
    """Read a table that has any column of ours. One such as `correction (Ana)` counts as that."""
    try:
        required = [("source", "translation", *_TYPED_IN)]
        table = read_table(path, required, [*_COLUMNS, "rewrite"], every_sheet=False)
    except NoHeaderError:
        if path.suffix.lower() == ".txt" or not _is_named_review(path):
            return []
        raise CorpusError(
            f"{path}: no header row names the columns source and correction; put the review "
            "sheet's header back, or move the file out of this folder"
        ) from None
    if table and "rewrite" in table[0].cells:  # a dev sheet
        return []
    renamed = {
        name: column
        for name in dict.fromkeys(name for row in table for name in row.others)
        for column in ("source", "translation", *_TYPED_IN)
        if re.match(rf"{column.removesuffix('s')}s?\W*(\(.*\)|\d*)$", name.lower())
        or (column not in table[0].cells and name.lower().startswith(column))
    }

    def rename(row: TableRow) -> TableRow:
        cells = dict(row.cells)
        for name, column in renamed.items():
            said = {*filter(None, (cells.get(column), row.others.get(name)))}
            if len(said) > 1:
                raise CorpusError(f"{row.place}: two columns give a {column}; keep one")
            cells[column] = max(said, default="")
        return replace(
            row, cells=cells, others={n: c for n, c in row.others.items() if n not in renamed}
        )

    return list(map(rename, table))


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


def _is_review_sheet(path: Path, table: Sequence[TableRow], drafts: Drafts) -> bool:
    """Whether a table has our name, columns or drafts. A glossary has none of them."""
    if not table or _is_named_review(path):
        return bool(table)
    columns = table[0].cells.keys()
    if columns & {"correction", "verdict"} or columns >= {"translation", "check"}:
        return True
    ours = (hash_cell(r["translation"]) in drafts.get(hash_cell(r["source"]), ()) for r in table)
    return 2 * sum(ours) > len(table)


def _read_sheet(
    path: Path, table: Sequence[TableRow], languages: Languages, drafts: Drafts, faults: Faults
) -> list[Remark]:
    """Read one sheet's rows. Any work in it must be of this port's languages."""
    remarks: list[Remark] = []
    for row in table:
        with faults.gather():
            remarks.append(_parse_row(row, drafts))
    for row in table:
        names = [name for name in row.others if not _COMMENT.match(name)]
        if names and not row["correction"]:
            raise CorpusError(
                f"{row.place}: the work under {names[0]!r} would be lost; name that column "
                "correction, verdict or variants, or comment if it only holds remarks"
            )
    worked = [remark for remark in remarks if remark.wordings is not None]
    if worked and "source" not in table[0].cells:
        raise CorpusError(f"{path}: the source column is gone, and corrections need it; restore it")
    pairs = set(filter(None, map(Languages.of, table)))
    if others := [pair for pair in pairs if not pair.matches(languages)]:
        if worked:
            raise CorpusError(
                f"{path}: this sheet is for {others[0]}, and this port is {languages}; "
                "move it out of this folder, or choose another --out"
            )
        return []
    if not pairs:
        words = (text for remark in worked for text in (remark.wordings or ())[:1])
        plain = [re.sub(r"\]\([^()]*\)|\]\{[^{}]*\}|\[", "", text) for text in words]
        check_language(plain, languages.target, str(path))
    return remarks


def _parse_row(row: TableRow, drafts: Drafts) -> Remark:
    overtyped = _is_overtyped(row, drafts)
    draft = "" if overtyped else row["translation"]
    seen = "" if row["earlier work"] else draft
    about = row["source"], row["kind"].lower(), row["intent"]
    remark = Remark(row.place, *about, seen, frozenset([hash_cell(seen)] if seen else ()))
    typed = row["verdict"], row["correction"], row["translation"] * overtyped
    verdict, correction, over, *variants = (
        read_typed(cell, row.place) for cell in (*typed, *split_variants(row["variants"]))
    )
    written = [cell for cell in (correction, over) if cell]
    variants = [cell for cell in variants if cell and not approves(cell)]
    if not (written or overtyped or verdict or variants):
        return remark
    if "source" in row.cells and not row["source"]:
        raise CorpusError(f"{row.place}: this row has no source; restore it, or delete the row")
    if verdict and not (approves(verdict) or rejects(verdict)):
        raise CorpusError(f"{row.place}: the verdict {verdict!r} is not ok or delete; choose one")
    if any(map(rejects, (verdict, *written[:1], *variants))):
        return remark._replace(wordings=())
    if approves(over) and len(written) == 1:
        raise CorpusError(
            f"{row.place}: the draft was typed over with {over!r}; put it back and "
            "type ok as the verdict, or use quotation marks if that is the translation"
        )
    corrections = [unquote_verdict(c) for c in written if not (approves(c) or rejects(c))]
    wordings = tuple(filter(None, [*(corrections[:1] or [draft]), *map(unquote_verdict, variants)]))
    if not wordings and any(map(approves, (verdict, *written))):
        raise CorpusError(f"{row.place}: there is no translation to approve; type a correction")
    return remark._replace(wordings=wordings)


def split_variants(cell: str) -> list[str]:
    """The wordings in a cell, which stand one on each line or with ` | ` between them."""
    return [line for line in map(str.strip, _BETWEEN_VARIANTS.split(cell)) if line]


def _is_overtyped(row: TableRow, drafts: Drafts) -> bool:
    """Whether the translation cell was changed, or emptied."""
    if "translation" not in row.cells:
        return False
    found = hash_cell(row["translation"])
    if row["check"]:
        return found != row["check"].partition("-")[0]
    if known := drafts.get(hash_cell(row["source"])):
        return found not in known
    return bool(row["translation"]) and row.cells.keys().isdisjoint(_TYPED_IN)
