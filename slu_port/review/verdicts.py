"""Which of the reviewers' remarks holds for each of a port's items, and what is left to ask.

A remark belongs to its source text, wherever that now stands. If the source has changed since, the
item goes back to the reviewer with the earlier work. Reading and writing rows is left to `sheets`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import StrPath, write_file
from slu_port.core.rows import Row
from slu_port.core.utterance import Utterance
from slu_port.core.written import RESULTS_NAME
from slu_port.formats.cells import Faults, Languages, check_letters, parse_typed
from slu_port.formats.markup import parse_markup
from slu_port.lang.plurals import find_placeholder_fault
from slu_port.review.items import (
    Decision,
    Item,
    SourceChanges,
    Verdict,
    check_labels,
    file_under_source,
    find_changes,
    list_concepts,
    quote_some,
)
from slu_port.review.sheets import (
    Remark,
    Request,
    Shown,
    read_remarks,
    split_variants,
    stage_review_sheet,
)

_MEMORY_NAME = ".review.json"


class _Memory(msgspec.Struct):
    """What the last port in a folder asked about. No verdict is kept here."""

    source: str
    target: str
    items: list[Item] | None = None
    shown: Shown = {}


def read_review(out: StrPath, languages: Languages, items: Iterable[Item]) -> "Review":
    """Read what the sheets in `out` say about these items.

    All faults in all sheets are raised as one error, and so is a folder of another language pair.
    """
    folder, asked, faults = Path(out), list(items), Faults()
    memory = _read_memory(folder, languages)
    review = Review(folder, languages, asked, memory)
    review._match(read_remarks(folder, languages, asked, memory.shown, faults), faults)
    faults.refuse()
    return review


def _read_memory(out: Path, languages: Languages) -> _Memory:
    # A folder from release 0.2.0 names its languages only in its results.
    for name in (_MEMORY_NAME, RESULTS_NAME):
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
        self._remarks: dict[object, list[Remark]] = {}
        """By an item's identity, the remarks that hold for it. They are all from one sheet."""
        self._asked_again: dict[object, tuple[str, str]] = {}
        """By an item's identity, why it is asked again, and the reviewer's earlier work."""
        self.changes = (
            SourceChanges() if memory.items is None else find_changes(memory.items, items)
        )
        self.notes: list[str] = []
        """Sentences for the user: what changed, what was reviewed, and what work is not in use."""
        if summary := self.changes.summary():
            self.notes.append(f"Since the last port, {summary}.")

    def verdict(self, item: Item) -> Verdict | None:
        """The verdict on an item, or None if nobody has reviewed it as it is now."""
        remarks = self._remarks.get(item.identity)
        return _make_verdict(item, remarks, self._labels) if remarks else None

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
        requests = self._list_requests()
        name = stage_review_sheet(staged, self._out, self._languages, requests, self._shown)
        sources = [Item(item.kind, item.source, item.name) for item in self.items]
        memory = _Memory(*self._languages, sources, self._shown)
        write_file(staged / _MEMORY_NAME, msgspec.json.encode(memory, order="deterministic"))
        return name

    def _list_requests(self) -> list[Request]:
        why: dict[object, tuple[str, str]] = {
            **{item.identity: ("new", "") for item in self.changes.new},
            **{now.identity: ("changed", "") for _, now in self.changes.changed},
            **self._asked_again,
        }
        requests = []
        for item, draft in self._drafts.items():
            if item.identity in self._asked_again or item.identity not in self._remarks:
                note, earlier_work = why.get(item.identity, ("", ""))
                if draft and draft.fault and item.kind == "response":
                    note = "; ".join(filter(None, (note, f"not in use: {draft.fault}")))
                verdict = self.verdict(item)
                accepted = verdict.rows[0] if verdict and verdict.rows else None
                requests.append(Request(item, draft, note, earlier_work, accepted))
        least_trusted: dict[object, Request] = {}
        for request in sorted(requests, key=lambda request: request.trust):
            least_trusted.setdefault(request.item.identity, request)
        return list(least_trusted.values())

    def _match(self, remarks: Sequence[Remark], faults: Faults) -> None:
        """Give each item the remarks that were made on it, and account for all the others.

        A remark is `exact` if its item is as it was, `moved` if only the intent differs, and
        otherwise `loose`.
        """
        current: dict[object, list[Item]] = defaultdict(list)
        for item in {item.identity: item for item in self.items}.values():
            current[item.wording].append(item)
        exact: dict[Item, list[Remark]] = defaultdict(list)
        moved: dict[Item, list[Remark]] = defaultdict(list)
        loose: dict[Item, list[Remark]] = defaultdict(list)
        for remark in remarks:
            pairs = [(seen, it) for seen in remark.subjects for it in current.get(seen.wording, ())]
            alike = [
                (seen, it)
                for seen, it in pairs
                if list_concepts(seen.source) == list_concepts(it.source)
            ]
            same = [it for seen, it in alike if seen.identity == it.identity or not seen.context]
            for item in same or [item for _, item in alike]:
                (exact if same else moved)[item].append(remark)
            if not alike:
                loose[pairs[0][0] if pairs else remark.subjects[-1]].append(remark)
        for item, found in (moved | exact).items():
            self._accept(item, found, item not in exact, faults)
        self._note_verdicts(exact.values())
        self._send_back(loose)

    def _accept(self, item: Item, remarks: list[Remark], has_moved: bool, faults: Faults) -> None:
        """Keep the remarks of the sheet that was saved last, and check what they say."""
        if item.kind == "response":
            # A rejected response is asked for again, so a correction answers its rejection.
            corrected = any(remark.wording and not remark.is_draft for remark in remarks)
            remarks = [remark for remark in remarks if remark.wording or not corrected]
        last = [remark for remark in remarks if remark.sheet == remarks[-1].sheet]
        is_rejected = _decide(last) == "rejected"
        # A translation holds under any intent, but the old intent may be why a row was rejected.
        if not (has_moved and is_rejected):
            self._remarks[item.identity] = last
        if has_moved:
            was = last[0].subjects[0].context
            self._asked_again[item.identity] = f"moved from {was}", _join_work(last)
        elif item.kind == "response" and is_rejected:
            self._asked_again[item.identity] = "rejected, but users need a response here", ""
        with faults.gather():
            self.verdict(item)

    def _note_verdicts(self, groups: Iterable[list[Remark]]) -> None:
        counts = Counter(map(_decide, self._remarks.values()))
        if counts:
            sheets = sorted(
                {self._relative_place(remarks[0].sheet) for remarks in self._remarks.values()}
            )
            said = ", ".join(f"{number:,} {name}" for name, number in sorted(counts.items()))
            self.notes.append(f"Reviewed in {', '.join(sheets)}: {said}.")
        overruled = [
            remark
            for remarks in groups
            for remark in remarks
            if remark.wording
            and remark.work not in {m.work for m in remarks if m.sheet == remarks[-1].sheet}
        ]
        if overruled:
            self.notes.append(
                f"A sheet that was saved later overrules {self._list_places(overruled)}."
            )

    def _send_back(self, loose: dict[Item, list[Remark]]) -> None:
        """Ask again about the items that took the place of reviewed ones, and name unused work."""
        changes = find_changes(loose, self.items if loose else ())
        returned, gone = list[Remark](), list(changes.gone)
        for seen, item in changes.changed:
            # Two rows that stood in one sheet are two items, however alike they are.
            if (
                item.cell(item.source) in loose[seen][-1].neighbours
                and seen.wording != item.wording
            ):
                gone.append(seen)
            elif item.identity not in self._remarks:
                note = f"changed; the source was: {seen.cell(seen.source)}"
                self._asked_again[item.identity] = note, _join_work(loose[seen])
                returned += loose[seen]
        if returned:
            self.notes.append(
                f"The source has changed since it was reviewed, so these go back to the reviewer: "
                f"{self._list_places(returned)}."
            )
        if orphans := [remark for seen in gone for remark in loose[seen] if remark.wording]:
            self.notes.append(
                f"These reviewed rows match no source any more, and stay in their sheets unused: "
                f"{self._list_places(orphans)}."
            )

    def _list_places(self, remarks: Sequence[Remark], most: int = 20) -> str:
        names = [
            f"{self._relative_place(m.place)} {quote_some([m.source])}" for m in remarks[:most]
        ]
        return ", ".join(names) + (
            f" and {len(remarks) - most:,} more" if len(remarks) > most else ""
        )

    def _relative_place(self, place: StrPath) -> str:
        return Path(place).relative_to(self._out).as_posix()


def _make_verdict(item: Item, remarks: Sequence[Remark], labels: Collection[str]) -> Verdict:
    """Parse and check the wordings in one sheet's rows for an item. A copied row adds a variant."""
    worded = [remark for remark in remarks if remark.wording]
    rows, faults = [], Faults()
    for remark in worded:
        lines = [remark.wording] if item.kind == "response" else split_variants(remark.wording)
        for cell in (*lines, *remark.variants):
            with faults.gather():
                typed = _parse_wording(item, cell, remark.place, labels)
                rows.append(file_under_source(typed, item.source))
    faults.refuse()
    first, draft = (worded or remarks)[0], None
    if first.draft and item.source.spans:
        with suppress(CorpusError):
            draft = parse_markup(first.draft)
    return Verdict(_decide(remarks), tuple(dict.fromkeys(rows)), first.place, draft)


def _decide(remarks: Sequence[Remark]) -> Decision:
    """Approved or corrected, by the first remark with a wording. Without one, rejected."""
    first = next((remark for remark in remarks if remark.wording), None)
    return "rejected" if first is None else "approved" if first.is_draft else "corrected"


def _parse_wording(item: Item, cell: str, place: str, labels: Collection[str]) -> Utterance:
    if item.kind == "utterance":
        typed = parse_typed(cell, item.source, place)
        check_labels(typed, labels, place)
        return typed
    check_letters(cell, item.source, place)
    if item.kind == "response":
        _check_placeholders(item, cell, place)
    return Utterance(text=cell)


def _check_placeholders(item: Item, cell: str, place: str) -> None:
    if problem := find_placeholder_fault(item.placeholder, item.source.text, cell):
        raise CorpusError(
            f"{place}: the response {problem}; keep each placeholder exactly as the source has it"
        )


def _join_work(remarks: Iterable[Remark]) -> str:
    return "\n".join(dict.fromkeys(remark.work for remark in remarks))
