"""A port's review: the verdicts that it works with, and the catalogue and sheet that it leaves."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import StrPath, read_bytes, write_file
from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance
from slu_port.core.written import RESULTS_NAME, list_altered, publishing, stage_git_files
from slu_port.formats.cells import Faults, Languages, check_letters, hash_cell, parse_typed
from slu_port.formats.markup import parse_markup
from slu_port.formats.po import is_po, read_po
from slu_port.lang.figures import list_figures
from slu_port.lang.plurals import find_placeholder_fault
from slu_port.review.catalogue import FORMAT_KEY, Entry, encode_entries, follow_source, read_entries
from slu_port.review.folder import list_returned_files
from slu_port.review.items import (
    KINDS,
    Decision,
    Item,
    Verdict,
    check_labels,
    file_under_source,
    quote_some,
)
from slu_port.review.merging import merge_sheets
from slu_port.review.sheets import Request, read_sheets, show_draft, stage_review_sheet

_log = logging.getLogger(__name__)

_STAMP_NAME = ".slu_port.inputs"
_NEW = "new"


class _EarlierFolder(msgspec.Struct):
    """What releases with no catalogue knew of a folder: 0.3.0 its drafts, and all its languages."""

    source: str
    target: str
    shown: dict[str, set[str]] = {}


def read_review(
    out: StrPath, languages: Languages, items: Iterable[Item], source: str = ""
) -> "Review":
    """Read the catalogue in `out`, merge the sheets into it, and follow the source's changes.

    Nothing is written yet. `source` is a key to all that is being ported. All faults are raised as
    one error, and so is a folder of another language pair.
    """
    folder, asked, faults = Path(out), list(items), Faults()
    shown = defaultdict(set, _read_earlier_drafts(folder, languages))
    review = Review(folder, languages, asked, source)
    for entry in review.earlier.values():
        shown[hash_cell(entry.item.cell(entry.item.source))] |= entry.drafts

    def drafts(source: str) -> set[str]:
        return shown[hash_cell(source)]

    sheets = read_sheets(folder, languages, asked, drafts, faults)
    review.settle(merge_sheets(review.earlier, sheets, asked, drafts, faults), faults)
    faults.refuse()
    return review


def _read_earlier_drafts(out: Path, languages: Languages) -> dict[str, set[str]]:
    for name in (".review.json", RESULTS_NAME):
        with suppress(OSError, msgspec.DecodeError):
            earlier = msgspec.json.decode((out / name).read_bytes(), type=_EarlierFolder)
            _check_pair(out, Languages(earlier.source, earlier.target), languages)
            return earlier.shown
    return {}


def _check_pair(out: Path, held: Languages, languages: Languages) -> None:
    if not languages.matches(held):
        raise OutputError(
            f"{out}: this folder holds a port from {held}, with its model and corrections; "
            f"choose another --out for {languages}"
        )


def _find_catalogue(out: Path, languages: Languages) -> Path:
    """Find the folder's catalogue. A second one would hold work that is not used."""
    own = out / f"{languages.target}.po"
    others = (path for path in list_returned_files(out) if is_po(path) and path != own)
    found = [own] * own.exists() + [p for p in others if FORMAT_KEY.encode() in read_bytes(p)]
    if found[1:]:
        raise CorpusError(
            f"{found[1]}: this is a second catalogue, and its work would not be used; put it in "
            f"the place of {found[0]}, or move it out of this folder"
        )
    return found[0] if found else own


class Review:
    """The verdicts on a port's items, and what is left to ask."""

    def __init__(self, out: Path, languages: Languages, items: list[Item], source: str) -> None:
        self._out, self._languages, self.items, self._source = out, languages, items, source
        self.path = _find_catalogue(out, languages)
        self._content = self._read_content()
        self._header: dict[str, str] = {}
        self.earlier: dict[object, Entry] = {}
        """The entries as the file has them, by their items' identity."""
        if self._content is not None:
            file = read_po(self.path)
            self._header, self.earlier = file.metadata, read_entries(file, self.path)
            named = (self._header.get(key) for key in ("X-Source-Language", "Language"))
            held = (tag or own for tag, own in zip(named, languages, strict=True))
            _check_pair(out, Languages(*held), languages)
        self._entries: dict[object, Entry] = {}
        self._verdicts: dict[Item, Verdict] = {}
        self._requests: list[Request] = []
        self.notes: list[str] = []
        """Sentences for the user, which hold until the source or the review changes."""

    def settle(self, entries: Mapping[object, Entry], faults: Faults) -> None:
        """Move these entries to the items, and check what people wrote in them."""
        self._entries = follow_source(entries, self.items)
        labels = {span.label for item in self.items for span in item.source.spans}
        for item in self.items:
            with faults.gather():
                entry = self._entries.get(item.identity)
                if entry and (verdict := _make_verdict(item, entry, labels)):
                    self._verdicts[item] = verdict
        counts = Counter({i.identity: v.decision for i, v in self._verdicts.items()}.values())
        if said := ", ".join(f"{number:,} {name}" for name, number in sorted(counts.items())):
            self.notes.append(f"Reviewed in {self.path.name}: {said}.")
        work = [entry for entry in self._entries.values() if entry.has_work]
        for about, found in {
            "The source has changed since these were reviewed, so they are asked again": [
                e for e in work if e.was
            ],
            "These reviewed texts are no longer in the source, and stay in the catalogue unused": [
                e for e in work if e.is_gone
            ],
        }.items():
            if texts := sorted(entry.item.cell(entry.item.source) for entry in found):
                self.notes.append(f"{about}: {quote_some(texts, 20)}.")

    def verdicts(self) -> dict[Item, Verdict]:
        """The verdict on each item that has one."""
        return self._verdicts

    def list_earlier_drafts(self) -> dict[object, Utterance]:
        """Give the catalogue's draft of each example, by its source's id."""
        drafts: dict[object, Utterance] = {}
        sizes = Counter(key for key, _ in {(i.identity, i.source.text) for i in self.items})
        for item in self.items:
            entry = self.earlier.get(item.identity)
            # Texts that differ in case have one entry, which holds the draft of only one.
            if entry and item.kind == "utterance" and entry.is_draft and sizes[item.identity] == 1:
                with suppress(CorpusError):
                    drafts[item.source.id] = parse_markup(entry.wordings[0])
        return drafts

    def ask_about(self, drafts: Mapping[Item, Row | None]) -> None:
        """Give the items their drafts, if they have any. Of several, the least trusted is shown."""
        worst: dict[object, tuple[Item, Row | None]] = {}
        for item, draft in sorted(drafts.items(), key=lambda it: it[1].trust if it[1] else 0):
            worst.setdefault(item.identity, (item, draft))
        for key, (item, draft) in worst.items():
            entry = self._entries.get(key) or Entry(item, note=_NEW * bool(self.earlier))
            if draft and draft.origin != Origin.PERSON:
                text, has_work = show_draft(item, draft), entry.has_work
                fault = (
                    f"; not in use: {draft.fault}"
                    if item.kind == "response" and draft.fault
                    else ""
                )
                entry = replace(entry, drafts=entry.drafts | {hash_cell(text)})
                entry = (
                    entry
                    if has_work
                    else replace(entry, wordings=(text,), hint=draft.author + fault)
                )
            elif not (draft or entry.has_work):
                entry = replace(entry, wordings=(), hint="")
            self._entries[key] = entry = replace(entry, item=item)
            if not entry.is_decided or (item.kind == "response" and not entry.wordings):
                self._requests.append(Request(entry, draft))

    def count_changes(self) -> tuple[int, int, int]:
        """Count the open texts that are new, those that are changed, and the work that is gone."""
        notes = [entry.note for entry, _ in self._requests if entry.note and not entry.is_decided]
        gone = sum(entry.is_gone and entry.has_work for entry in self._entries.values())
        return notes.count(_NEW), len(notes) - notes.count(_NEW), gone

    def list_problems(self, *, responses: bool = True) -> list[str]:
        """List the texts for users that are not approved, and what is behind in the folder."""
        problems = []
        for item in {item.identity: item for item in self.items if responses}.values():
            entry = self._entries.get(item.identity, Entry(item))
            if (
                item.kind == "response"
                and item.part != "sample"
                and not (entry.is_decided and entry.wordings)
            ):
                state = "stale" if entry.was else "draft" if entry.wordings else "untranslated"
                state = "rejected" if entry.is_decided else state
                problems.append(
                    " ".join(filter(None, (f"{state}:", item.name, quote_some([item.source.text]))))
                )
        stamp = self._out / _STAMP_NAME
        written = read_bytes(stamp).split() if stamp.is_file() else []
        for name, key in self._make_stamp().items():
            if key.encode() not in written:
                problems.append(f"behind: {self._out} was not ported from this {name}; port again")
                break
        altered = (
            path for name in ("project", "links.csv") for path in list_altered(self._out, name)
        )
        return problems + [f"behind: {path} is not as the port wrote it" for path in altered]

    def write(self, staged: Path) -> str | None:
        """Stage the sheet of what is left to review, if anything is, and give its name."""
        write_file(
            staged / _STAMP_NAME, "".join(f"{n} {k}\n" for n, k in self._make_stamp().items())
        )
        stage_git_files(staged, self._out)
        return stage_review_sheet(staged, self._out, self._languages, self._requests)

    @contextmanager
    def publishing(self, spare: Collection[str] = ()) -> Iterator[Path]:
        """Publish a port as `written.publishing` does, and then save the catalogue.

        That is people's file, so it is in no ledger, and no port ever removes it.
        """
        with publishing(self._out, spare=spare) as staged:
            yield staged
        items = sorted(self.items, key=lambda item: KINDS.index(item.kind))
        firsts = {item.identity: item for item in reversed(items)}
        order = (key for key in dict.fromkeys(i.identity for i in items) if key in self._entries)
        entries = [replace(self._entries[key], item=firsts[key]) for key in order]
        gone = (
            e for e in self._entries.values() if e.is_gone and (e.has_work or e.merged or e.comment)
        )
        entries += sorted(gone, key=lambda entry: entry.item.cell(entry.item.source))
        if self._read_content() != self._content:
            _log.warning("%s was changed during the port, and is left so; port again", self.path)
        elif entries or self._content:
            write_file(self.path, encode_entries(entries, self._languages, self._header))
            self._log_changes()

    def _log_changes(self) -> None:
        """Say how the source differs. This is in no file, as a rerun would have to change that."""
        before, now = (
            {key: e for key, e in each.items() if not e.is_gone}
            for each in (self.earlier, self._entries)
        )
        added = [entry for key, entry in now.items() if key not in before]
        changed = [entry for entry in added if entry.note not in ("", _NEW)]
        counts = (
            len(added) - len(changed),
            len(changed),
            len(before) + len(added) - len(changed) - len(now),
        )
        if before and any(counts):
            _log.info(
                "Since the last port, texts that are new: %d, changed: %d, gone: %d.", *counts
            )

    def _read_content(self) -> bytes | None:
        return read_bytes(self.path) if self.path.exists() else None

    def _make_stamp(self) -> dict[str, str]:
        said = sorted(fingerprint(item.identity, v.rows) for item, v in self._verdicts.items())
        return {"source": fingerprint(self._source), "review": fingerprint("review", said)}


def _make_verdict(item: Item, entry: Entry, labels: Collection[str]) -> Verdict | None:
    """Parse and check an entry's wordings, if a person stands behind them."""
    if not entry.is_decided:
        return _keep_stale(item, entry) if item.kind == "response" and entry.has_work else None
    rows, faults, draft = [], Faults(), None
    for cell in entry.wordings:
        with faults.gather():
            rows.append(_parse_wording(item, cell, entry.place, labels))
    faults.refuse()
    if item.source.spans and (seen := entry.wordings[0] if entry.is_draft else entry.seen):
        with suppress(CorpusError):
            draft = parse_markup(seen)
    decision: Decision = "approved" if entry.is_draft else "corrected" if rows else "rejected"
    return Verdict(decision, tuple(dict.fromkeys(rows)), entry.place, draft)


def _keep_stale(item: Item, entry: Entry) -> Verdict | None:
    """Keep a person's wording while it fits: an old price is worse than a machine's sentence."""
    if not entry.was or sorted(list_figures(entry.was)) == sorted(list_figures(item.source.text)):
        with suppress(CorpusError):
            rows = tuple(_parse_wording(item, cell, entry.place, ()) for cell in entry.wordings)
            return Verdict("stale", rows, entry.place)
    return None


def _parse_wording(item: Item, cell: str, place: str, labels: Collection[str]) -> Utterance:
    if item.kind == "utterance":
        check_labels(typed := parse_typed(cell, item.source, place), labels, place)
        return file_under_source(typed, item.source)
    check_letters(cell, item.source, place)
    if item.kind == "response" and (
        problem := find_placeholder_fault(item.placeholder, item.source.text, cell)
    ):
        raise CorpusError(
            f"{place}: the response {problem}; keep each placeholder exactly as the source has it"
        )
    return Utterance(text=cell)
