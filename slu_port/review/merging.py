"""Taking the work in returned sheets into the catalogue.

Sheets stay in the folder, and people go on typing in them. So each remark is taken once, and the
catalogue remembers it. What is new in a run counts, and no file's time does.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.formats.cells import Faults
from slu_port.formats.po import REJECTED
from slu_port.review.catalogue import Entry, parse_source
from slu_port.review.items import KINDS, Item, quote_some
from slu_port.review.sheets import Remark, split_variants

_log = logging.getLogger(__name__)

_BySheet = dict[str, Remark]


def merge_sheets(
    entries: Mapping[object, Entry],
    sheets: Mapping[str, Sequence[Remark]],
    items: Iterable[Item],
    last_states: Collection[str],
    faults: Faults,
) -> tuple[dict[object, Entry], list[str]]:
    """Give the entries with the sheets' new work, and a checksum of each sheet's state.

    Work on a text that is unknown gets an entry, which is marked as gone.
    """
    # Once its sheet and its work are both gone, a remark may be made anew.
    merged = {
        key: replace(e, merged={s: c for s, c in e.merged.items() if s in sheets or e.has_work})
        for key, e in entries.items()
    }
    taken = {pair for entry in merged.values() for pair in entry.merged.items()}
    known, said = defaultdict[object, dict[object, Item]](dict), defaultdict[object, _BySheet](dict)
    for item in (*(entry.item for entry in entries.values()), *items):
        known[item.meaning][item.identity] = item
    for sheet, remarks in sheets.items():
        for remark in remarks:
            for item in _find_subjects(remark, known):
                entry = merged.get(item.identity, Entry(item, is_gone=True))
                merged[item.identity] = replace(entry, drafts=entry.drafts | remark.drafts)
                said[item.identity][sheet] = _join(item, said[item.identity].get(sheet), remark)
    states, undoing = [], set()
    for sheet in sheets:
        rows = [
            (_sum_up(s[sheet]), merged[k].merged.get(sheet)) for k, s in said.items() if sheet in s
        ]
        states.append(fingerprint(sheet, {now for now, _ in rows if now}))
        # Another reviewer's copy may come back under the same name. So empty cells undo only in a
        # sheet that, with their work put back, is as the last port found it.
        if fingerprint(sheet, {now or old for now, old in rows if now or old}) in last_states:
            undoing.add(sheet)
    sums = {checksum for _, checksum in taken}
    for key, own in said.items():
        new = {
            s: r for s, r in own.items() if r.wordings is not None and (s, _sum_up(r)) not in taken
        }
        with faults.gather():
            merged[key] = _take_back(_merge(merged[key], own, new, sums), own, undoing)
    return merged, states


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


def _sum_up(remark: Remark) -> str:
    """A checksum of what a remark says of its source, or nothing for a row that was left alone."""
    said = (remark.source, remark.context, *(remark.wordings or [REJECTED]))
    return "" if remark.wordings is None else fingerprint([text.split() for text in said])[:16]


def _list_authors(entry: Entry, remarks: _BySheet) -> set[str]:
    """List the sheets that the entry's work came from, which may change it or take it back."""
    sums = {sheet: _sum_up(r._replace(wordings=entry.wordings)) for sheet, r in remarks.items()}
    return {sheet for sheet, _ in sums.items() & entry.merged.items()}


def _merge(entry: Entry, remarks: _BySheet, new: _BySheet, taken: Collection[str]) -> Entry:
    """Take the `new` remarks, but for those that were overtaken while their sheet was away."""
    authors, counted = _list_authors(entry, remarks), []
    for sheet, remark in new.items():
        is_corrected = entry.is_decided and entry.wordings[:1] not in ((), (remark.draft,))
        approves_old_draft = is_corrected and remark.wordings == (remark.draft,)
        is_repeat = _sum_up(remark) in taken and (entry.has_work or entry.is_gone)
        if sheet in authors or not (is_repeat or approves_old_draft):
            counted.append(remark)
        elif entry.has_work and remark.wordings != entry.wordings:
            _log.warning("%s: this was corrected since, and the catalogue stands", remark.place)
    if counted:
        entry = _replace_work(entry, _agree(entry.item, counted))
    same = (remark.place for remark in remarks.values() if remark.wordings == entry.wordings)
    merged = {**entry.merged, **{sheet: _sum_up(remark) for sheet, remark in new.items()}}
    return replace(entry, merged=merged, place=next(same, entry.place))


def _take_back(entry: Entry, remarks: _BySheet, undoing: Collection[str]) -> Entry:
    """Undo the work whose cells were emptied, unless another sheet says the same."""
    for sheet in [s for s in entry.merged if s in remarks and remarks[s].wordings is None]:
        authors, merged = _list_authors(entry, remarks), dict(entry.merged)
        checksum = merged.pop(sheet)
        if sheet not in undoing:
            merged[f"an earlier {sheet}"] = checksum
        if authors == {sheet} and sheet in undoing:
            entry = _replace_work(entry, remarks[sheet])
        elif authors == {sheet}:
            _log.warning(
                "%s: this row is empty now, in what may be another copy, so its work stands; "
                "to undo it, empty its entry in the catalogue",
                remarks[sheet].place,
            )
        entry = replace(entry, merged=merged)
    return entry


def _agree(item: Item, remarks: Sequence[Remark]) -> Remark:
    """Give what the sheets say together, and refuse them if they disagree."""
    if item.kind == "response" and any(r.wordings and r.wordings[0] != r.draft for r in remarks):
        # A rejected response is asked for again, so a correction answers its rejection.
        remarks = [remark for remark in remarks if remark.wordings]
    by_wording = {(remark.wordings or [REJECTED])[0]: remark for remark in remarks}
    first, *others = by_wording.values()
    if others:
        raise CorpusError(
            f"{first.place} and {others[0].place} disagree about {quote_some([first.source])}: "
            f"{quote_some(by_wording)}; empty the one that should not count"
        )
    wordings = (text for remark in remarks for text in remark.wordings or ())
    return first._replace(wordings=tuple(dict.fromkeys(wordings)))


def _replace_work(entry: Entry, remark: Remark) -> Entry:
    """Put a remark in the place of what an entry holds. Any work there is named, and noted."""
    wordings = remark.wordings or ()
    comment, is_decided = entry.comment, remark.wordings is not None
    if entry.was and wordings == entry.wordings[:1]:  # the sheet showed no variants
        wordings = entry.wordings
    is_kept = (
        is_decided and {*entry.wordings} <= {*wordings} and bool(wordings) == bool(entry.wordings)
    )
    if entry.has_work and not is_kept:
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
