"""What reviewers wrote, gathered from a folder's sheets under whatever names they have now."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.formats import cells
from slu_port.formats.cells import Faults, Languages, checksum
from slu_port.formats.markup import parse_markup
from slu_port.formats.tables.table import NoHeaderError, TableRow, read_table
from slu_port.lang.identifying import check_language
from slu_port.review.folder import edited_tables, returned_files
from slu_port.review.items import KINDS, Decision, Item, Verdict, check_labels, under_source

Shown = dict[str, set[str]]
"""The checks of the drafts that sheets have shown, by the check of their source cell."""

_COLUMNS = (
    *("source", "translation", "correction", "verdict", "variants"),
    *("intent", "kind", "earlier work", "languages", "check"),
)
_UNREADABLE = (".ods", ".xls", ".xlsm", ".numbers")
_PLACEHOLDER = re.compile(
    r"\{\{[^{}]*\}\} | \$?\{[^{}]+\} | \$[a-z_][\w.-]*(?<![.-]) | \#[a-z_][\w-]*\.\w+"
    r"| (?<![\d%])%(?:\(\w+\))?[sd]\b",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_BETWEEN_VARIANTS = re.compile(r"\n|\s\|\s")


class Mark(NamedTuple):
    """One row in which a reviewer wrote. With no wording, it is a rejection."""

    row: TableRow
    sheet: Path
    wording: str
    variants: tuple[str, ...] = ()
    is_draft: bool = False
    beside: frozenset[str] = frozenset()
    """Every source in its sheet."""
    draft: str = ""
    """The machine's translation, unless it was typed over or the row showed earlier work."""

    @property
    def work(self) -> str:
        """What to show the reviewer again."""
        return "\n".join((self.wording or "DELETE", *self.variants))

    def seen(self) -> list[Item]:
        """The item as it was when reviewed; one of each kind, if that column was deleted."""
        cell, context, items = self.row["source"], self.row["intent"], []
        for kind in [kind for kind in KINDS if kind == self.row["kind"].lower()] or KINDS:
            if kind != "utterance":
                items.append(Item(kind, Utterance(text=cell), context))
            else:
                with Faults().noted():
                    items.append(Item(kind, parse_markup(cell), context))
        return items or [Item("utterance", Utterance(text=cell), context)]


def row_check(draft: str, intent: str) -> str:
    """The `check` cell, which shows whether a row's draft, or its intent, was typed over."""
    return f"{checksum(draft)}-{checksum(intent.lower())}"


def read_marks(
    out: Path, languages: Languages, items: Sequence[Item], shown: Shown, faults: Faults
) -> list[Mark]:
    """Every sheet's marks, the last saved sheet last. The sheets' drafts are added to `shown`."""
    tables: dict[Path, list[TableRow]] = {}
    for path in edited_tables(out):
        # Any other table may lie here too, and one that cannot be read is not our concern.
        with (faults if _may_hold_work(path) else Faults()).noted():
            tables[path] = _table(path)
    for table in tables.values():
        _note_drafts(table, shown)
    marks: list[Mark] = []
    for path, table in tables.items():
        with faults.noted():
            if _is_review_sheet(path, table, shown):
                marks += _sheet_marks(path, table, languages, shown, faults)
                _check_intents(table, items)
    with faults.noted():
        _check_readable(out, {path.stem for path in tables})
    return marks


def verdict_on(item: Item, marks: Sequence[Mark], labels: Collection[str]) -> Verdict:
    """The verdict in one sheet's rows for an item. A copied row adds a variant."""
    worded = [mark for mark in marks if mark.wording]
    rows, faults = [], Faults()
    for mark in worded:
        lines = [mark.wording] if item.kind == "response" else _variants(mark.wording)
        for cell in (*lines, *mark.variants):
            with faults.noted():
                typed = _typed(item, cell, mark.row.place, labels)
                rows.append(under_source(typed, item.source))
    faults.refuse()
    first, draft = (worded or marks)[0], None
    if first.draft and item.source.spans:
        with Faults().noted():
            draft = parse_markup(first.draft)
    return Verdict(decision_in(marks), tuple(dict.fromkeys(rows)), first.row.place, draft)


def decision_in(marks: Sequence[Mark]) -> Decision:
    """The first row with a wording decides."""
    first = next((mark for mark in marks if mark.wording), None)
    return "rejected" if first is None else "approved" if first.is_draft else "corrected"


def _is_named_review(path: Path) -> bool:
    return re.search("review(?!s)", path.name.lower()) is not None


def _may_hold_work(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        start = file.read(300).replace(b"\0", b"").lower()
        has_our_column = b"correction" in start or b"rewrite" in start
        return _is_named_review(path) or has_our_column or zipfile.is_zipfile(file)
    return _is_named_review(path)


def _table(path: Path) -> list[TableRow]:
    for required in (["correction"], ["source", "verdict"], ["source", "translation"]):
        try:
            return read_table(
                path, required, _COLUMNS, {"correction": ["corrections"]}, every_sheet=False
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
            shown.setdefault(checksum(row["source"]), set()).add(_draft_check(row))


def _draft_check(row: TableRow) -> str:
    return row["check"].partition("-")[0]


def _check_intents(table: Sequence[TableRow], items: Sequence[Item]) -> None:
    """A reviewer's intent would last only until the next port, unless the corpus takes it over."""
    retyped = [
        row
        for row in table
        if row["intent"] and "-" in row["check"]
        if not row["check"].endswith(checksum(row["intent"].lower()))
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
    """A glossary has a source and a translation too, but not our drafts."""
    if not table or _is_named_review(path):
        return bool(table)
    if table[0].cells.keys() & {"correction", "verdict", "check"}:
        return True
    ours = sum(
        checksum(row["translation"]) in shown.get(checksum(row["source"]), ()) for row in table
    )
    return 2 * ours > len(table)


def _sheet_marks(
    path: Path, table: Sequence[TableRow], languages: Languages, shown: Shown, faults: Faults
) -> list[Mark]:
    marks: list[Mark] = []
    sources = frozenset(row["source"] for row in table)
    for row in table:
        with faults.noted():
            marks += (mark._replace(beside=sources) for mark in _marks(row, path, shown))
    if marks and "source" not in table[0].cells:
        raise CorpusError(f"{path}: the source column is gone, and corrections need it; restore it")
    pairs = set(map(Languages.of, table)) - {None}
    for pair in pairs:
        if marks and pair and not pair.matches(languages):
            raise CorpusError(
                f"{path}: this sheet is for {pair}, and this port is {languages}; "
                "move it out of this folder, or choose another --out"
            )
    if not pairs:
        words = [re.sub(r"\]\([^()]*\)|\]\{[^{}]*\}|\[", "", mark.wording) for mark in marks]
        check_language(words, languages.target, str(path))
    return marks


def _marks(row: TableRow, sheet: Path, shown: Shown) -> Iterator[Mark]:
    overtyped, verdict = _is_overtyped(row, shown), row["verdict"]
    said = [cell for cell in (row["correction"], row["translation"] * overtyped) if cell]
    variants = tuple(v for v in _variants(row["variants"]) if not cells.approves(v))
    if not (said or overtyped or verdict or variants):
        return
    if "source" in row.cells and not row["source"]:
        raise CorpusError(f"{row.place}: this row has no source; restore it, or delete the row")
    if verdict and not (cells.approves(verdict) or cells.rejects(verdict)):
        raise CorpusError(f"{row.place}: the verdict {verdict!r} is not ok or delete; choose one")
    if any(map(cells.rejects, (verdict, *said[:1], *variants))):
        yield Mark(row, sheet, "")
        return
    if overtyped and cells.approves(row["translation"]) and len(said) == 1:
        raise CorpusError(
            f"{row.place}: the draft was typed over with {row['translation']!r}; put it back and "
            "type ok as the verdict, or use quotation marks if that is the translation"
        )
    typed = [cell for cell in said if not (cells.approves(cell) or cells.rejects(cell))]
    draft = "" if overtyped else row["translation"]
    wording, *others = (
        cells.unquote_verdict(typed[0]) if typed else draft,
        *map(cells.unquote_verdict, variants),
    )
    if not wording and others:
        wording, *others = others
    if not wording and any(map(cells.approves, (verdict, *said))):
        raise CorpusError(f"{row.place}: there is no translation to approve; type a correction")
    machines = "" if row["earlier work"] else draft
    yield Mark(row, sheet, wording, tuple(others), wording == draft, draft=machines)


def _is_overtyped(row: TableRow, shown: Shown) -> bool:
    """Whether the translation cell was changed, or emptied."""
    if "translation" not in row.cells:
        return False
    found = checksum(row["translation"])
    if row["check"]:
        return found != _draft_check(row)
    if drafts := shown.get(checksum(row["source"])):
        return found not in drafts
    if "correction" in row.cells or "verdict" in row.cells:
        # Nothing tells otherwise, so this is a draft, and must stay one when newer ones are known.
        shown[checksum(row["source"])] = {found}
        return False
    return bool(row["translation"])


def _variants(cell: str) -> list[str]:
    return [line for line in map(str.strip, _BETWEEN_VARIANTS.split(cell)) if line]


def _typed(item: Item, cell: str, place: str, labels: Collection[str]) -> Utterance:
    if item.kind == "utterance":
        typed = cells.parse_typed(cell, item.source, place)
        check_labels(typed, labels, place)
        return typed
    cells.check_letters(cell, item.source, place)
    if item.kind == "response":
        _check_placeholders(item, cell, place)
    return Utterance(text=cell)


def _check_placeholders(item: Item, cell: str, place: str) -> None:
    wanted, found = (dict.fromkeys(_PLACEHOLDER.findall(text)) for text in (item.source.text, cell))
    lost = [name for name in wanted if name not in found]
    lost += [text for text in item.keep if text not in cell and text not in lost]
    invented = [name for name in found if name not in wanted]
    problems = [f"lacks {', '.join(lost)}"] * bool(lost)
    problems += [f"has {', '.join(invented)}, which the source has not"] * bool(invented)
    if problems:
        raise CorpusError(
            f"{place}: the response {' and '.join(problems)}; "
            "keep each placeholder exactly as the source has it"
        )


def _check_readable(out: Path, read: Collection[str]) -> None:
    for path in returned_files(out):
        if path.suffix.lower() in _UNREADABLE and _is_named_review(path) and path.stem not in read:
            raise CorpusError(f"{path}: cannot read {path.suffix} files; save it as xlsx or CSV")
