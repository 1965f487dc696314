"""Taking the work in returned sheets into the catalogue.

Sheets stay in the folder, and people go on typing in them. So each remark is taken once, and the
catalogue remembers it. What is new in a run counts, and no file's time does.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.formats.cells import Faults, hash_cell
from slu_port.review.catalogue import REJECTED, Entry, parse_source, split_variants
from slu_port.review.items import KINDS, Item, quote_some
from slu_port.review.sheets import Drafts, Remark

_log = logging.getLogger(__name__)

_BySheet = dict[str, Remark]


def merge_sheets(
    entries: Mapping[object, Entry],
    sheets: Mapping[str, Sequence[Remark]],
    items: Iterable[Item],
    drafts: Drafts,
    faults: Faults,
) -> dict[object, Entry]:
    """Give the entries with the sheets' new work. That on a text which is unknown gets an entry."""
    merged, said = dict(entries), defaultdict[object, _BySheet](dict)
    known: dict[object, dict[object, Item]] = defaultdict(dict)
    for item in (*(entry.item for entry in entries.values()), *items):
        known[item.meaning][item.identity] = item
    for sheet, remarks in sheets.items():
        for remark in remarks:
            for item in _find_subjects(remark, known):
                entry = merged.get(item.identity, Entry(item, is_gone=True))
                shown = {*drafts(remark.source), *map(hash_cell, filter(None, [remark.draft]))}
                merged[item.identity] = replace(entry, drafts=entry.drafts | shown)
                own = said[item.identity]
                own[sheet] = _join(item, own.get(sheet), remark)
    taken = {check for entry in entries.values() for check in entry.merged.values()} | {""}
    edited = {sheet for sheet in sheets if _was_edited(sheet, merged, said, taken)}
    for key, remarks_by_sheet in said.items():
        with faults.gather():
            merged[key] = _merge(merged[key], remarks_by_sheet, taken, edited)
    return merged


def _find_subjects(remark: Remark, known: Mapping[object, Mapping[object, Item]]) -> list[Item]:
    """Find the items that a row is about. Without its kind or intent, it is about all that fit."""
    kinds = [remark.kind] if remark.kind else KINDS
    shown = [parse_source(kind, remark.source, remark.context) for kind in kinds]
    found = [
        item
        for seen in shown
        for item in known.get(seen.meaning, {}).values()
        if item.identity == seen.identity or not seen.context
    ]
    return found or shown[-1:]


def _join(item: Item, earlier: Remark | None, remark: Remark) -> Remark:
    """Join one sheet's rows for an item. A copied row adds a variant, and so does a second line."""
    if remark.wordings and item.kind != "response":
        remark = remark._replace(wordings=tuple(split_variants("\n".join(remark.wordings))))
    if earlier is None or earlier.wordings is None:
        return remark
    return earlier._replace(wordings=(*earlier.wordings, *(remark.wordings or ())))


def _check(remark: Remark) -> str:
    """A checksum of what a remark says of its source, or nothing for a row that was left alone."""
    said = (remark.source, remark.context, *(remark.wordings or [REJECTED]))
    return "" if remark.wordings is None else fingerprint([text.split() for text in said])[:16]


def _was_edited(
    sheet: str, entries: Mapping[object, Entry], said: Mapping[object, _BySheet], taken: set[str]
) -> bool:
    """Whether a sheet is one that was merged before, and not another copy under its name.

    Only then does an empty cell take back what stood in it.
    """
    rows = [(entries[k].merged.get(sheet), _check(s[sheet])) for k, s in said.items() if sheet in s]
    emptied, worked = sum(bool(old and not new) for old, new in rows), {n for _, n in rows if n}
    return bool(worked & taken) or (emptied == 1 and not worked)


def _merge(entry: Entry, remarks: _BySheet, taken: set[str], edited: set[str]) -> Entry:
    new = {sheet: each for sheet, each in remarks.items() if _check(each) not in taken}
    # The entry's work came from these sheets, so they may change it or take it back.
    authors = {
        sheet
        for sheet, remark in remarks.items()
        if entry.merged.get(sheet) == _check(remark._replace(wordings=entry.wordings))
    }
    merged = dict(entry.merged)
    for sheet, remark in remarks.items():
        if sheet in new or _check(remark) in merged.values():
            merged[sheet] = _check(remark)
        elif remark.wordings is None and (check := merged.pop(sheet, "")) and sheet not in edited:
            merged[f"an earlier {sheet}"] = check
    if new:
        remark = _agree(entry.item, list(new.values()))
        is_corrected = entry.is_decided and entry.wordings[:1] not in ((), (remark.draft,))
        if is_corrected and remark.wordings == (remark.draft,) and authors.isdisjoint(new):
            _log.warning("%s: this draft was corrected since, and that stands", remark.place)
        else:
            entry = _replace_work(entry, remark)
    elif authors and authors <= edited and authors.isdisjoint(merged):
        entry = _replace_work(entry, remarks[min(authors)])
    same = (remark.place for remark in remarks.values() if remark.wordings == entry.wordings)
    return replace(entry, merged=merged, place=next(same, entry.place))


def _agree(item: Item, remarks: Sequence[Remark]) -> Remark:
    """Give what the sheets say together, and refuse them if they disagree."""
    if item.kind == "response" and any(r.wordings and r.wordings[0] != r.draft for r in remarks):
        # A rejected response is asked for again, so a correction answers its rejection.
        remarks = [remark for remark in remarks if remark.wordings]
    (said, first), *others = {(r.wordings or [REJECTED])[0]: r for r in remarks}.items()
    for other, second in others:
        raise CorpusError(
            f"{first.place} and {second.place} disagree about {quote_some([first.source])}: "
            f"{quote_some([said, other])}; empty the one that should not count"
        )
    wordings = (text for remark in remarks for text in remark.wordings or ())
    return first._replace(wordings=tuple(dict.fromkeys(wordings)))


def _replace_work(entry: Entry, remark: Remark) -> Entry:
    """Put a remark in the place of what an entry holds. Any work there is named, and noted."""
    wordings = remark.wordings or ()
    comment, is_decided = entry.comment, remark.wordings is not None
    if entry.has_work and not (is_decided and wordings[:1] == entry.wordings[:1]):
        what = quote_some(entry.wordings) or "the rejection"
        _log.warning("%s: this replaces %s of %s", remark.place, what, quote_some([remark.source]))
        comment = f"{comment}\nReplaced: {' '.join(entry.work.split())}".strip()
    is_corrected = entry.item.source.spans and wordings and wordings[0] != remark.draft
    return replace(
        entry,
        wordings=wordings,
        is_decided=is_decided,
        was="",
        seen=remark.draft if is_corrected else "",
        comment=comment,
        is_gone=False,
        place=remark.place,
    )
