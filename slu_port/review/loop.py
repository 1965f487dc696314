"""The review loop: drafts go out as a sheet, and verdicts come back from it.

People's work lives in the sheets that they edited, and those are never written again. What
still needs review goes to the first free name of `review.xlsx`, `review.2.xlsx` and so on.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

import msgspec

from slu_port.core.errors import OutputError
from slu_port.core.files import StrPath, write_file
from slu_port.core.rows import Row
from slu_port.formats.cells import Faults, Languages, checksum
from slu_port.review.folder import is_free, stage_sheet
from slu_port.review.inheritance import (
    INHERITED_HINT,
    describe_inherited,
    without_inherited,
)
from slu_port.review.items import KINDS, Changes, Item, Verdict, changes_between, concepts, examples
from slu_port.review.marks import (
    Mark,
    Shown,
    decision_in,
    read_marks,
    row_check,
    verdict_on,
)

REVIEW_NAME = "review.xlsx"
_MEMORY_NAME = ".review.json"
_HEADER = (
    *("source", "translation", "correction", "verdict", "variants", "values", "intent", "kind"),
    *("note", "earlier work", "trust", "translator", "languages", "check"),
)
_HINTS = {
    "correction": "Type a better translation. Keep marks such as [words](label) and placeholders "
    "such as {name}.",
    "verdict": "Type ok if the translation is right, or delete if the row should not be used.",
    "variants": "Type other ways to say it, one on each line or with | between them.",
    "values": INHERITED_HINT,
}
_SPREAD = 2
"""How many places a row falls for each row of its intent that is more doubtful."""


class _Memory(msgspec.Struct):
    """What the last port in a folder asked about. No verdict is kept here."""

    source: str
    target: str
    items: list[Item] | None = None
    shown: Shown = {}


def read_review(out: StrPath, languages: Languages, items: Iterable[Item]) -> "Review":
    """What the sheets in `out` say about these items.

    All faults in all sheets are raised as one error, and so is a folder of another language pair.
    """
    folder, asked, faults = Path(out), list(items), Faults()
    memory = _recall(folder, languages)
    review = Review(folder, languages, asked, memory)
    review._judge(read_marks(folder, languages, asked, memory.shown, faults), faults)
    faults.refuse()
    return review


def _recall(out: Path, languages: Languages) -> _Memory:
    # A folder from release 0.2.0 names its languages only in its results.
    for name in (_MEMORY_NAME, "results.json"):
        try:
            memory = msgspec.json.decode((out / name).read_bytes(), type=_Memory)
        except (OSError, msgspec.DecodeError):
            continue
        if not languages.matches(last := Languages(memory.source, memory.target)):
            raise OutputError(
                f"{out}: this folder holds a port from {last}, with its model and corrections; "
                f"choose another --out for {languages}"
            )
        return memory
    return _Memory(*languages)


class Review:
    """The verdicts on a port's items, how the items have changed, and the next sheet."""

    def __init__(self, out: Path, languages: Languages, items: list[Item], memory: _Memory) -> None:
        self._out, self._languages, self._shown = out, languages, memory.shown
        self.items = items
        self._labels = {span.label for item in items for span in item.source.spans}
        self._drafts: Mapping[Item, Row | None] = {}
        self._marks: dict[object, list[Mark]] = {}
        self._asked_again: dict[object, tuple[str, str]] = {}
        """Why, and the reviewer's earlier work."""
        self.changes = Changes() if memory.items is None else changes_between(memory.items, items)
        self.notes: list[str] = []
        """Sentences for the user: what changed, what was reviewed, and what work is not in use."""
        if summary := self.changes.summary():
            self.notes.append(f"Since the last port, {summary}.")

    def verdict(self, item: Item) -> Verdict | None:
        """None if nobody has reviewed the item as it is now."""
        marks = self._marks.get(item.identity)
        return verdict_on(item, marks, self._labels) if marks else None

    def verdicts(self) -> dict[Item, Verdict]:
        """The verdict on each item that has one."""
        return {item: verdict for item in self.items if (verdict := self.verdict(item))}

    def ask_about(self, drafts: Mapping[Item, Row | None]) -> None:
        """Name the items for the next sheet, each with its draft if it has one."""
        self._drafts = drafts

    def write(self, staged: Path) -> str | None:
        """Stage the sheet of the items that were asked about, and still need review.

        Of several drafts for one item, the least trusted is shown. Call this last in the block of
        `publishing`. Returns the sheet's name, or None if nothing is left to review.
        """
        drafts = self._drafts
        waiting: dict[object, Item] = {}
        trusts = {item: draft.trust if draft else 0.0 for item, draft in drafts.items()}
        for item in sorted(drafts, key=trusts.__getitem__):
            if item.identity in self._asked_again or item.identity not in self._marks:
                waiting.setdefault(item.identity, item)
        why: dict[object, tuple[str, str]] = {
            item.identity: ("new", "") for item in self.changes.new
        }
        why |= {now.identity: ("changed", "") for _, now in self.changes.changed}
        why |= self._asked_again
        ordered = _in_order({item: trusts[item] for item in waiting.values()}, why)
        rows = [
            self._row(item, drafts[item], *why.get(item.identity, ("", ""))) for item in ordered
        ]
        sources = [Item(item.kind, item.source, item.place) for item in self.items]
        memory = _Memory(*self._languages, sources, self._shown)
        write_file(staged / _MEMORY_NAME, msgspec.json.encode(memory, order="deterministic"))
        if not rows:
            return None
        columns = dict(zip(_HEADER, zip(*rows, strict=True), strict=True))
        for name in ("values", "note", "earlier work", "intent"):
            if not any(columns[name]):
                del columns[name]
        names = chain([REVIEW_NAME], (f"review.{number}.xlsx" for number in count(2)))
        path = next(filter(is_free, map(self._out.joinpath, names)))
        stage_sheet(staged, path, columns, self._languages, _HINTS)
        return path.name

    def _row(self, item: Item, row: Row | None, note: str, earlier: str) -> tuple[object, ...]:
        verdict = self.verdict(item)
        draft = without_inherited(row.utterance, item.source) if row else None
        source = item.cell(item.source)
        shown = item.cell(verdict.rows[0] if verdict and verdict.rows else draft)
        self._shown.setdefault(checksum(source), set()).add(checksum(shown))
        values = describe_inherited(row.utterance) if row else ""
        about = (
            values,
            item.context,
            item.kind,
            note,
            earlier,
            round(row.trust, 2) if row else 0.0,
            row.author if row else "",
        )
        return (
            source,
            shown,
            "",
            "",
            "",
            *about,
            str(self._languages),
            row_check(shown, item.context),
        )

    def _judge(self, marks: Sequence[Mark], faults: Faults) -> None:
        """Give each item the marks that were made on it, and account for all the others."""
        current: dict[object, list[Item]] = defaultdict(list)
        for item in {item.identity: item for item in self.items}.values():
            current[item.wording].append(item)
        exact: dict[Item, list[Mark]] = defaultdict(list)
        moved: dict[Item, list[Mark]] = defaultdict(list)
        loose: dict[Item, list[Mark]] = defaultdict(list)
        for mark in marks:
            readings = mark.seen()
            pairs = [(seen, item) for seen in readings for item in current.get(seen.wording, ())]
            alike = [
                (seen, it) for seen, it in pairs if concepts(seen.source) == concepts(it.source)
            ]
            same = [it for seen, it in alike if seen.identity == it.identity or not seen.context]
            for item in same or [item for _, item in alike]:
                (exact if same else moved)[item].append(mark)
            if not alike:
                loose[pairs[0][0] if pairs else readings[-1]].append(mark)
        for item, found in (moved | exact).items():
            self._accept(item, found, item not in exact, faults)
        self._note_verdicts(exact.values())
        self._send_back(loose)

    def _accept(self, item: Item, marks: list[Mark], has_moved: bool, faults: Faults) -> None:
        if item.kind == "response":
            # A rejected response is asked for again, so a correction answers its rejection.
            corrected = any(mark.wording and not mark.is_draft for mark in marks)
            marks = [mark for mark in marks if mark.wording or not corrected]
        last = [mark for mark in marks if mark.sheet == marks[-1].sheet]
        is_rejected = decision_in(last) == "rejected"
        # A translation holds under any intent, but the old intent may be why a row was rejected.
        if not (has_moved and is_rejected):
            self._marks[item.identity] = last
        if has_moved:
            was = last[0].row["intent"]
            self._asked_again[item.identity] = f"moved from {was}", _work(last)
        elif item.kind == "response" and is_rejected:
            self._asked_again[item.identity] = "rejected, but users need a response here", ""
        with faults.noted():
            self.verdict(item)

    def _note_verdicts(self, groups: Iterable[list[Mark]]) -> None:
        counts = Counter(map(decision_in, self._marks.values()))
        if counts:
            sheets = sorted({self._inside(marks[0].sheet) for marks in self._marks.values()})
            said = ", ".join(f"{number:,} {name}" for name, number in sorted(counts.items()))
            self.notes.append(f"Reviewed in {', '.join(sheets)}: {said}.")
        overruled = [
            mark
            for marks in groups
            for mark in marks
            if mark.wording
            and mark.work not in {m.work for m in marks if m.sheet == marks[-1].sheet}
        ]
        if overruled:
            self.notes.append(f"A sheet that was saved later overrules {self._named(overruled)}.")

    def _send_back(self, loose: dict[Item, list[Mark]]) -> None:
        """Work on a source that is not as it was is shown again, beside what took its place."""
        changes = changes_between(loose, self.items if loose else ())
        returned, gone = list[Mark](), list(changes.gone)
        for seen, item in changes.changed:
            # Two rows that stood in one sheet are two items, however alike they are.
            if item.cell(item.source) in loose[seen][-1].beside and seen.wording != item.wording:
                gone.append(seen)
            elif item.identity not in self._marks:
                note = f"changed; the source was: {seen.cell(seen.source)}"
                self._asked_again[item.identity] = note, _work(loose[seen])
                returned += loose[seen]
        if returned:
            self.notes.append(
                f"The source has changed since it was reviewed, so these go back to the reviewer: "
                f"{self._named(returned)}."
            )
        if orphans := [mark for seen in gone for mark in loose[seen] if mark.wording]:
            self.notes.append(
                f"These reviewed rows match no source any more, and stay in their sheets unused: "
                f"{self._named(orphans)}."
            )

    def _named(self, marks: Sequence[Mark], most: int = 20) -> str:
        names = [f"{self._inside(m.row.place)} {examples([m.row['source']])}" for m in marks[:most]]
        return ", ".join(names) + (f" and {len(marks) - most:,} more" if len(marks) > most else "")

    def _inside(self, place: StrPath) -> str:
        return Path(place).relative_to(self._out).as_posix()


def _work(marks: Iterable[Mark]) -> str:
    return "\n".join(dict.fromkeys(mark.work for mark in marks))


def _in_order(items: Mapping[Item, float], urgent: Collection[object]) -> list[Item]:
    """By kind, with what is new or changed first, then from the most doubtful, over all intents."""
    trusts = {kind: [items[item] for item in items if item.kind == kind] for kind in KINDS}
    earlier: Counter[object] = Counter()

    def position(item: Item) -> tuple[int, bool, int]:
        rank = bisect_left(trusts[item.kind], items[item])
        if item.kind == "utterance":
            rank += _SPREAD * earlier[item.context]
            earlier[item.context] += 1
        return KINDS.index(item.kind), item.identity not in urgent, rank

    return sorted(items, key=position)
