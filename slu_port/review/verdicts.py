"""A port's review: the verdicts that it works with, and the catalogue and sheet that it leaves."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import StrPath, read_bytes, write_file
from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance
from slu_port.core.written import RESULTS_NAME, is_ours, list_altered, publishing, stage_git_files
from slu_port.formats.cells import Faults, Languages, check_letters, hash_cell, parse_typed
from slu_port.formats.markup import parse_markup
from slu_port.formats.po import is_po, read_po
from slu_port.lang.figures import list_figures
from slu_port.lang.plurals import find_placeholder_fault
from slu_port.review.catalogue import Entry, encode_entries, follow_source, read_entries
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
from slu_port.review.sheets import (
    Request,
    describe_fault,
    read_sheets,
    show_draft,
    stage_review_sheet,
)

_log = logging.getLogger(__name__)

_STAMP_NAME = ".slu_port.inputs"
_NEW = "new"
_OUR_CONTEXT = re.compile(rb'^msgctxt "(response|button|synonym|utterance)[:"]', re.MULTILINE)


class _EarlierFolder(msgspec.Struct):
    """What releases with no catalogue knew of a folder: 0.3.0 its drafts, and all its languages."""

    source: str
    target: str
    shown: dict[str, set[str]] = {}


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
    found = [own] * own.exists() + [p for p in others if _OUR_CONTEXT.search(read_bytes(p))]
    if found[1:]:
        raise CorpusError(
            f"{found[1]}: this is a second catalogue, and its work would not be used; put it in "
            f"the place of {found[0]}, or move it out of this folder"
        )
    return found[0] if found else own


def _read_catalogue(path: Path, languages: Languages) -> tuple[dict[str, str], dict[object, Entry]]:
    file = read_po(path)
    named = (file.metadata.get(key) for key in ("X-Source-Language", "Language"))
    held = (tag or own for tag, own in zip(named, languages, strict=True))
    _check_pair(path.parent, Languages(*held), languages)
    return file.metadata, read_entries(file, path)


class Review:
    """The verdicts on a port's items, and what is left to ask."""

    def __init__(
        self, out: StrPath, languages: Languages, items: Iterable[Item], source: str = ""
    ) -> None:
        """Read the catalogue in `out`, merge the sheets into it, and follow the source's changes.

        Nothing is written yet. `source` is a key to all that is being ported. All faults are
        raised as one error, and so is a folder of another language pair.
        """
        self._out, self._languages, self.items = Path(out), languages, list(items)
        self._shown = _read_earlier_drafts(self._out, languages)
        self._path, faults = _find_catalogue(self._out, languages), Faults()
        self._content = _read_if_there(self._path)
        self._header, self._earlier = (
            _read_catalogue(self._path, languages) if self._content else ({}, {})
        )
        drafts = defaultdict(frozenset[str], {c: frozenset(d) for c, d in self._shown.items()})
        for entry in self._earlier.values():
            drafts[hash_cell(entry.item.cell(entry.item.source))] |= entry.drafts
        self._last_stamp = _read_if_there(self._out / _STAMP_NAME).decode(errors="replace").split()
        sheets = read_sheets(self._out, languages, self.items, drafts, faults)
        merged, states = merge_sheets(self._earlier, sheets, self.items, self._last_stamp, faults)
        self._entries = follow_source(merged, self.items, self._earlier)
        self._verdicts = _make_verdicts(self.items, self._entries, faults)
        faults.refuse()
        self._requests: list[Request] = []
        said = sorted(fingerprint(item.identity, v.rows) for item, v in self._verdicts.items())
        self._stamp = [("source", fingerprint(source)), ("review", fingerprint(said))]
        self._stamp += [("sheet", state) for state in states]
        if not self._content and self._last_stamp and fingerprint([]) not in self._last_stamp:
            _log.warning("%s is missing, and its work with it; restore it if you can", self._path)

    @property
    def notes(self) -> list[str]:
        """Sentences for the user, which hold until the source or the review changes."""
        counts = Counter({i.identity: v.decision for i, v in self._verdicts.items()}.values())
        said = ", ".join(f"{number:,} {name}" for name, number in sorted(counts.items()))
        work = [entry for entry in self._entries.values() if entry.has_work]
        stale, gone = (
            quote_some(sorted(entry.item.cell(entry.item.source) for entry in found), 20)
            for found in ((e for e in work if e.was), (e for e in work if e.is_gone))
        )
        notes = {
            f"Reviewed in {self._path.name}": said,
            "The source has changed since these were reviewed, so they are asked again": stale,
            "These reviewed texts have left the source, and stay in the catalogue unused": gone,
        }
        return [f"{about}: {what}." for about, what in notes.items() if what]

    def verdicts(self) -> dict[Item, Verdict]:
        """The verdict on each item that has one."""
        return self._verdicts

    def list_earlier_drafts(self) -> dict[object, Utterance]:
        """Give the catalogue's draft of each example, by its source's id."""
        drafts: dict[object, Utterance] = {}
        sizes = Counter(key for key, _ in {(i.identity, i.source.text) for i in self.items})
        for item in self.items:
            entry = self._earlier.get(item.identity)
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
            entry = self._entries.get(key) or Entry(item, note=_NEW if self._earlier else "")
            is_machines = draft and draft.origin != Origin.PERSON
            wordings = (show_draft(item, draft),) if is_machines else ()
            if not entry.has_work:
                hint = "; ".join(
                    filter(None, (draft.author if draft else "", describe_fault(draft)))
                )
                entry = replace(entry, wordings=wordings, hint=hint)
            shown = {
                *self._shown.get(hash_cell(item.cell(item.source)), ()),
                *map(hash_cell, wordings),
            }
            self._entries[key] = entry = replace(entry, item=item, drafts=entry.drafts | shown)
            if not entry.is_decided or (item.kind == "response" and not entry.wordings):
                self._requests.append(Request(entry, draft))

    def count_changes(self) -> tuple[int, int, int]:
        """Count the open texts that are new, those that are changed, and the work that is gone."""
        notes = [entry.note for entry, _ in self._requests if entry.note and not entry.is_decided]
        gone = sum(entry.is_gone and entry.has_work for entry in self._entries.values())
        return notes.count(_NEW), len(notes) - notes.count(_NEW), gone

    def list_problems(self, *, responses: bool = True) -> list[str]:
        """List the texts for users that are not approved, and what is behind in the folder."""
        read = (i for i in self.items if responses and i.kind == "response" and i.part != "sample")
        problems = [
            " ".join(filter(None, (f"{state}:", item.name, quote_some([item.source.text]))))
            for key, item in {item.identity: item for item in read}.items()
            if (state := self._entries.get(key, Entry(item)).state) != "approved"
        ]
        # A stamp that the ledger does not vouch for is a merge's, or says nothing of these files.
        last = self._last_stamp if is_ours(self._out / _STAMP_NAME) else []
        behind = [name for name, key in self._stamp[:2] if key not in last][:1]
        problems += [
            f"behind: {self._out} was not ported from this {n}; port again" for n in behind
        ]
        altered = (p for name in ("project", "links.csv") for p in list_altered(self._out, name))
        return problems + [f"behind: {path} is not as the port wrote it" for path in altered]

    def write(self, staged: Path) -> str | None:
        """Stage the sheet of what is left to review, if anything is, and give its name."""
        write_file(staged / _STAMP_NAME, "".join(f"{name} {key}\n" for name, key in self._stamp))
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
        if _read_if_there(self._path) != self._content:
            _log.warning("%s was changed during the port, and is left so; port again", self._path)
        elif entries or self._content:
            write_file(self._path, encode_entries(entries, self._languages, self._header))


def _read_if_there(path: Path) -> bytes:
    return read_bytes(path) if path.exists() else b""


def _make_verdicts(
    items: Sequence[Item], entries: Mapping[object, Entry], faults: Faults
) -> dict[Item, Verdict]:
    labels, verdicts = {span.label for item in items for span in item.source.spans}, {}
    for item in items:
        with faults.gather():
            if verdict := _make_verdict(item, entries.get(item.identity, Entry(item)), labels):
                verdicts[item] = verdict
    return verdicts


def _make_verdict(item: Item, entry: Entry, labels: Collection[str]) -> Verdict | None:
    """Parse and check an entry's wordings, if a person stands behind them."""
    if not entry.is_decided:
        return _keep_stale(item, entry) if item.kind == "response" and entry.was else None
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
    if sorted(list_figures(entry.was)) == sorted(list_figures(item.source.text)):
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
