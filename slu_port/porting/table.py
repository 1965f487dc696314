"""What ports of assistants and of characters both do to their table of rows."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from slu_port.core.held_out import HeldOut
from slu_port.core.rows import STALE, Origin, Row, Use, group_rows, rows_for
from slu_port.core.utterance import Utterance
from slu_port.lang.plurals import find_placeholder_fault
from slu_port.lang.tokens import spoken_words
from slu_port.review.items import Item, Verdict
from slu_port.transfer.outcomes import make_blank
from slu_port.translators.engine import Translator
from slu_port.translators.file import translate_covered
from slu_port.translators.shield.translator import Shielded

_Key = tuple[str, str | int | None, str]

_CLEAR_LEAD = 0.1


def _make_key(kind: str, source: Utterance) -> _Key:
    """Make the key that an item of the review has in common with its rows."""
    return kind, source.id, source.text


def make_text_rows(items: Iterable[Item], language: str) -> list[Row]:
    """Make a source row for each distinct response or synonym."""
    return [
        Row(source, language, Origin.SOURCE, source, kind=kind, use=Use.EXPORT)
        for kind, source in dict.fromkeys((item.kind, item.source) for item in items)
    ]


def translate_texts(
    sources: Sequence[Row], translator: Translator, language: str, placeholder: str
) -> list[Row]:
    """Translate texts that users say, such as synonyms. One that lost a `placeholder` gets no row.

    A row's trust is how much of its source is gone from it, since nothing else vouches for it.
    """
    replies, rows = translate_covered(translator, [source.text.strip() for source in sources]), []
    for source in sources:
        if not (reply := replies.get(text := source.text.strip())):
            continue
        row, words = make_blank(source, translator, language), text
        if source.kind == "response":
            if find_placeholder_fault(placeholder, text, reply):
                continue
            words, reply = re.sub(placeholder, " ", text), source.text.replace(text, reply)
        old = set(spoken_words(words))
        trust = len(old.difference(spoken_words(reply))) / (len(old) or 1)
        rows.append(replace(row, utterance=Utterance(text=reply), trust=trust))
    return rows


def list_approved(verdicts: Mapping[Item, Verdict]) -> dict[str, str]:
    """Give the reviewers' wording of each response that has one, by its source."""
    return {
        item.source.text.strip(): verdict.rows[0].text
        for item, verdict in verdicts.items()
        if item.kind == "response" and verdict.rows and verdict.decision != "stale"
    }


def withhold_repeats(table: Iterable[Row], held_out: HeldOut) -> list[Row]:
    """Keep from the models each row of a person or a table that repeats a dev or test row.

    A machine that happens on a test sentence has earned it, but these may be copies.
    """
    return [
        replace(row, use=row.use & Use.EXPORT)
        if row.origin in (Origin.TABLE, Origin.PERSON)
        and row.kind in ("utterance", "sentence")
        and row.text in held_out
        else row
        for row in table
    ]


def apply_verdicts(
    table: Sequence[Row], verdicts: Mapping[Item, Verdict], language: str
) -> list[Row]:
    """Add the reviewers' rows, and take every use from the translations that they judged.

    A rejection is a row with no use. A rejected response stands, since users need some answer.
    """
    judged = {
        _make_key(item.kind, item.source): (item, verdict)
        for item, verdict in verdicts.items()
        if verdict.rows or item.kind != "response"
    }
    sources = {
        _make_key(row.kind, row.original): row for row in table if row.origin == Origin.SOURCE
    }
    added = []
    for key, (item, verdict) in judged.items():
        source = sources.get(key) if item.kind == "utterance" else None
        blank = Row(item.source, language, source=item.source, kind=item.kind)
        blank = replace(blank, source=source.source, use=source.use) if source else blank
        blank = replace(blank, method=STALE) if verdict.decision == "stale" else blank
        added += [replace(blank, utterance=each) for each in verdict.rows]
        if not verdict.rows:
            added.append(replace(blank, use=Use.NONE, fault="rejected"))

    def is_judged(row: Row) -> bool:
        kind = "utterance" if row.kind == "sentence" else row.kind
        return row.is_translation and _make_key(kind, row.original) in judged

    return [replace(row, use=Use.NONE) if is_judged(row) else row for row in table] + added


def hold_drafts(table: Sequence[Row], earlier: Mapping[object, Utterance]) -> list[Row]:
    """Keep each example's `earlier` draft in the lead, by source id, unless another is far better.

    An edit trains the teacher anew, which moves every trust and some edges a little. Drafts that
    followed those would change all over the project and the catalogue.
    """
    changed: dict[Row, Row] = {}
    for source, rows in group_rows(r for r in rows_for(Use.EXPORT, table) if r.is_translation):
        if not (source and (old := earlier.get(source.id))):
            continue
        best, labels = max(rows, key=lambda row: row.trust), [span.label for span in old.spans]
        alike = (
            r for r in rows if r.text == old.text and [s.label for s in r.utterance.spans] == labels
        )
        held = max(alike, key=lambda row: row.trust, default=None)
        if held and best.trust - held.trust <= _CLEAR_LEAD:
            pairs = zip(held.utterance.spans, old.spans, strict=True)
            said = held.utterance.with_spans(replace(s, start=o.start, end=o.end) for s, o in pairs)
            if held is not best:
                changed |= {
                    r: replace(r, trust=best.trust - 1e-6) for r in rows if r.trust == best.trust
                }
            changed[held] = replace(held, utterance=said, trust=best.trust)
    return [changed.get(row, row) for row in table]


def rank_translators(rows: Iterable[Row], translators: Sequence[Shielded]) -> list[str]:
    """Name the translators, from the best kind, and then by the total trust of their best rows."""
    grades = {each.name: each.route.grade for each in translators}
    totals = dict.fromkeys(grades, 0.0)
    for group in group_rows(rows):
        best = {row.translator: row.trust for row in reversed(group.rows)}
        for name in totals:
            totals[name] += best.get(name, 0.0)
    return sorted(totals, key=lambda name: (grades[name], -totals[name]))


def keep_fit(drafts: Mapping[Item, Row | None]) -> dict[Item, Row | None]:
    """Give None for each draft that has a fault, and so is for a reviewer's eyes alone."""
    return {item: None if draft and draft.fault else draft for item, draft in drafts.items()}


def choose_drafts(
    items: Iterable[Item], table: Iterable[Row], ranking: Sequence[str], language: str
) -> dict[Item, Row | None]:
    """Choose the row in `language` that stands for each item, if it has any.

    An utterance gets its most trusted row. Any other text gets a person's, or else that of the
    first translator in the `ranking`, so that the wording is consistent, unless that one's has a
    fault. A translator that is not ranked gives none.
    """
    places = {name: place for place, name in enumerate([None, *ranking])}

    def rank(row: Row) -> tuple[float, ...]:
        if row.kind == "utterance":
            return (-row.trust,)
        return row.fault is not None, places[row.translator]

    found: dict[_Key, list[Row]] = {}
    for row in table:
        if Use.EXPORT in row.use and row.language == language and row.translator in places:
            found.setdefault(_make_key(row.kind, row.original), []).append(row)
    return {
        item: min(found.get(_make_key(item.kind, item.source), ()), key=rank, default=None)
        for item in items
    }
