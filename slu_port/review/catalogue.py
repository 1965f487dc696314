"""The catalogue, `OUT/es.po`: each text with its translation and state, which is the record.

A draft is fuzzy, and an approved text is not. A stale one is fuzzy again, and has the source that
it was approved for as its previous one. Our own memory of an entry is in its comments.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.utterance import Utterance
from slu_port.formats.cells import Languages, hash_cell, read_typed
from slu_port.formats.markup import parse_markup, to_printable
from slu_port.formats.po import BETWEEN_RESPONSES, REJECTED, encode_po
from slu_port.review.items import KINDS, PARTS, Item, pair_changed, quote_some

FORMAT_KEY, FORMAT_VERSION = "X-Slu-Port-Format", 1

_GUIDE = f"""\
A fuzzy text is a draft. Correct it if need be, and clear the flag to approve it.
Keep placeholders such as {{name}}, and marks such as [words](label). To reject, write {REJECTED}.
Further wordings go on lines of their own; in a response, after a line that holds only a |."""
_OURS = re.compile(r"^slu-port (\w+): (.*)\n?", re.MULTILINE)


class Entry(msgspec.Struct, frozen=True):
    """A text and what stands for it in the new language."""

    item: Item
    wordings: tuple[str, ...] = ()
    """The translation and then its variants, as people type them."""
    is_decided: bool = False
    """Whether a person approved the wordings or, if there are none, rejected the text."""
    was: str = ""
    """For a stale entry, the source that its wordings were written for."""
    approved: str = ""
    """For a stale entry, the checksum of its work then, so that it counts again if that returns."""
    note: str = ""
    """Why it is urgent, such as `new`, until it is decided."""
    hint: str = ""
    """Who made the draft, and why it is not in use."""
    drafts: frozenset[str] = frozenset()
    """The checksum of each draft that it has had. Any other wording is a person's."""
    seen: str = ""
    """The draft that a reviewer corrected, if it has concepts. It shows how values are said."""
    merged: Mapping[str, str] = {}
    """By sheet, the checksum of the remark that was taken from it, so that none is taken twice."""
    comment: str = ""
    flags: tuple[str, ...] = ()
    """These two are people's and their tools', and are only kept."""
    is_gone: bool = False
    place: str = ""

    @property
    def has_work(self) -> bool:
        """Whether it holds anything of a person's, finished or not."""
        is_typed = self.wordings and (self.was or hash_cell(self.work) not in self.drafts)
        return self.is_decided or bool(is_typed)

    @property
    def is_draft(self) -> bool:
        """Whether its translation is one that a machine made."""
        return any(hash_cell(first) in self.drafts for first in self.wordings[:1])

    @property
    def state(self) -> str:
        """Its state, as `port --check` names it."""
        if self.is_decided:
            return "approved" if self.wordings else "rejected"
        return "stale" if self.was else "draft" if self.wordings else "untranslated"

    @property
    def work(self) -> str:
        """Its wordings as one text."""
        between = BETWEEN_RESPONSES if self.item.kind == "response" else "\n"
        return between.join(self.wordings) or REJECTED * self.is_decided


def parse_source(kind: str, cell: str, context: str) -> Item:
    """The item that a catalogue or a sheet shows. `kind` may also be a response's part."""
    if kind in PARTS:
        return Item("response", Utterance(text=cell), context, part=kind)
    source = Utterance(text=cell)
    with suppress(CorpusError):
        source = parse_markup(cell) if kind == "utterance" else source
    return Item(next((each for each in KINDS if each == kind), "utterance"), source, context)


def read_entries(file: Any, path: Path) -> dict[object, Entry]:
    """Read a PO file's entries, by their items' identity."""
    version = file.metadata.get(FORMAT_KEY, "")
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise OutputError(f"{path}: written by a newer release; upgrade slu_port")
    entries: dict[object, Entry] = {}
    for entry in (_read_entry(each, path) for each in file):
        # A merge in git may leave a text twice.
        other = entries.setdefault(entry.item.identity, entry)
        if other.has_work and entry.has_work and other.work != entry.work:
            raise CorpusError(f"{entry.place}: this text is there twice; keep one translation")
        if entry.has_work and not other.is_decided:
            entries[entry.item.identity] = entry
    return entries


def _read_entry(message: Any, path: Path) -> Entry:
    kind, _, context = (message.msgctxt or "").partition(": ")
    place = f"{path} at {quote_some([message.msgid])}"
    if kind not in (*KINDS, *PARTS):
        raise CorpusError(f"{place}: its msgctxt is lost or changed; put it back")
    item, text = parse_source(kind, message.msgid, context), message.msgstr.strip()
    wordings = text.split(BETWEEN_RESPONSES if item.kind == "response" else "\n")
    is_fuzzy = "fuzzy" in message.flags
    ours = _OURS.findall(f"{message.comment}\n{message.tcomment}")
    fields = dict(ours)
    merged = (value.partition(" ") for name, value in ours if name == "merged")
    is_typed_here = text and not is_fuzzy and "merged" not in fields and text != message.msgid
    if is_typed_here and (text == "delete" or not read_typed(text, place)):
        raise CorpusError(f"{place}: {text!r} is no translation; empty it, or write {REJECTED}")
    return Entry(
        item,
        () if text.lower() == REJECTED else tuple(filter(None, map(str.strip, wordings))),
        is_decided=bool(text) and not is_fuzzy,
        was=(message.previous_msgid or "") if is_fuzzy and text else "",
        approved=fields.get("approved", ""),
        note=fields.get("note", ""),
        hint=fields.get("draft", ""),
        drafts=frozenset(fields.get("checks", "").split()),
        seen=fields.get("corrects", ""),
        merged={sheet: checksum for checksum, _, sheet in merged},
        comment=_OURS.sub("", message.tcomment).strip(),
        flags=tuple(flag for flag in message.flags if flag != "fuzzy"),
        is_gone=bool(message.obsolete),
        place=place,
    )


def encode_entries(
    entries: Iterable[Entry], languages: Languages, header: Mapping[str, str]
) -> bytes:
    """Write the entries in their order, and those that are gone last."""
    header = {**header, FORMAT_KEY: str(FORMAT_VERSION)}
    return encode_po(map(_to_message, entries), languages, _GUIDE, header)


def _to_message(entry: Entry) -> Any:
    from polib import POEntry

    item, is_open = entry.item, not entry.is_decided
    fields = [
        ("note", entry.note if is_open else ""),
        ("draft", entry.hint if is_open else ""),
        ("checks", " ".join(sorted(entry.drafts))),
        ("approved", entry.approved if entry.was else ""),
        ("corrects", entry.seen),
        *(("merged", f"{check} {sheet}") for sheet, check in sorted(entry.merged.items())),
    ]
    ours = "\n".join(f"slu-port {name}: {to_printable(value)}" for name, value in fields if value)
    return POEntry(
        msgctxt=": ".join(filter(None, (item.part or item.kind, item.context))),
        msgid=item.cell(item.source),
        msgstr=entry.work,
        flags=["fuzzy"] * (is_open and bool(entry.wordings)) + [*entry.flags],
        previous_msgid=entry.was or None,
        comment=ours,
        # An obsolete entry has no place for a program's comments.
        tcomment="\n".join(filter(None, (entry.comment, ours * entry.is_gone))),
        obsolete=entry.is_gone,
    )


def follow_source(
    entries: Mapping[object, Entry], items: Sequence[Item], in_file: Collection[object]
) -> dict[object, Entry]:
    """Move the entries to the items as they are now, as gettext's `msgmerge` does.

    An entry with no item is marked as gone. One that was not `in_file` is a sheet's.
    """
    current = {item.identity: item for item in reversed(items)}
    found = {key: entry for key, entry in entries.items() if key in current}
    left = {_retire(e).item: e for key, e in entries.items() if key not in current}
    for is_late in (False, True):
        old = [
            i for i, e in left.items() if not e.is_gone and is_late != (e.item.identity in in_file)
        ]
        meanings = {item.meaning for item in old}
        # An item that stood beside another, however alike, is not what that one has become. But a
        # sheet may come back after the port that saw the change.
        free = [
            item
            for key, item in reversed(current.items())
            if (own := found.get(key)) is None
            or (not own.has_work and (item.meaning in meanings or (is_late and own.note)))
        ]
        for was, item in pair_changed(sorted(old, key=lambda i: not left[i].has_work), free):
            entry = _retire(left.pop(was))
            drafts = entry.drafts | found.get(item.identity, entry).drafts
            found[item.identity] = replace(_move(entry, item), drafts=drafts)
    # Of several responses with one text, one may change while the others stay.
    shared = {e.item.source.text.lower(): e for e in found.values() if e.is_decided and e.wordings}
    for key, item in current.items():
        twin = shared.get(item.source.text.lower())
        if twin and key not in found and item.kind == twin.item.kind == "response":
            found[key] = replace(_move(twin, item), merged={}, comment="")
    return {
        **{item.identity: _retire(entry) for item, entry in left.items()},
        **{key: replace(entry, item=current[key], is_gone=False) for key, entry in found.items()},
    }


def _move(entry: Entry, item: Item) -> Entry:
    """Give an entry the item that its own has become."""
    old, is_approved = entry.item, entry.is_decided and bool(entry.wordings)
    if old.meaning != item.meaning:
        was, approved = old.cell(old.source) if is_approved else "", hash_cell(entry.work)
        return replace(entry, is_decided=False, was=was, approved=approved, note="changed")
    # A translation holds under any intent, but the old intent may be why a text was rejected.
    return replace(entry, is_decided=is_approved, note=f"moved from {old.context}")


def _retire(entry: Entry) -> Entry:
    """Mark an entry as gone. A stale one that nobody retyped is again its old source's."""
    if not (entry.was and entry.approved == hash_cell(entry.work)):
        return replace(entry, is_gone=True, was="")
    item = parse_source(entry.item.part or entry.item.kind, entry.was, entry.item.context)
    return replace(entry, item=item, is_gone=True, is_decided=True, was="")
