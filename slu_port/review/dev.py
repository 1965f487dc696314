"""A dev set for a team that has none: rows of their corpus for a speaker to rewrite."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from slu_port.core.cache import fingerprint
from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.formats.cells import (
    DEV_COLUMNS,
    Faults,
    Languages,
    as_cell,
    find_target_language,
    get_rewrite,
    hash_cell,
    read_rewrites,
)
from slu_port.formats.source import FileRow
from slu_port.formats.table import NoHeaderError, TableRow, read_table
from slu_port.formats.values import with_canonical_values
from slu_port.review.folder import SHEET_SUFFIXES, find_edited_tables, is_free, stage_sheet
from slu_port.review.inheritance import INHERITED_HINT, describe_inherited, without_inherited
from slu_port.review.items import check_labels, file_under_source, list_concepts, to_source_key

DEV_SHEET_NAME = "dev.xlsx"
DEV_ROWS = 200
_CORPUS_ROWS_PER_DEV_ROW = 5
_HINTS = {
    "rewrite": "Write what you would really say for the source, and mark its concepts as "
    "[words](label). Leave the cell empty to skip the row.",
    "values": INHERITED_HINT,
}


class Rewrites(NamedTuple):
    """A filled dev sheet, matched with the corpus as it is now."""

    dev: Corpus
    """The speaker's rows, each with its source's present id and intent."""
    train: Corpus
    """The corpus without the rows that they rewrote, and repeats of those."""
    notes: list[str]
    sources: dict[str, Utterance]
    """The row of the corpus that each rewrite is of, by the rewrite's place."""


def pick_dev_rows(corpus: Iterable[Utterance]) -> list[Utterance]:
    """Pick up to 200 rows, and at most a fifth: one of each intent, then intents in proportion.

    Sentence patterns do not repeat while there are new ones. No intent or label loses its
    last example. The choice does not depend on the corpus's order.
    """
    by_text = {to_source_key(row.text): row for row in corpus if row.text.strip()}
    rows = [by_text[key] for key in sorted(by_text, key=fingerprint)]
    left = Counter(name for row in rows for name in _collect_names(row))
    picked: list[Utterance] = []
    for row in _interleave(rows):
        if len(picked) == min(DEV_ROWS, len(rows) // _CORPUS_ROWS_PER_DEV_ROW):
            break
        if all(left[name] > 1 for name in _collect_names(row)):
            left.subtract(_collect_names(row))
            picked.append(row)
    return picked


def stage_dev_sheet(
    staged: Path, out: Path, corpus: Corpus, languages: Languages, drafts: Iterable[Utterance] = ()
) -> bool:
    """Write the sheet, unless `out` has an edited one or the corpus is too small. Says if it did.

    `drafts` are translations to show as hints, paired with the corpus by id; the first is used.
    """
    draft_of = {
        _format_id(draft.id): draft for draft in reversed(list(drafts)) if draft.id is not None
    }
    valued = dict(zip(corpus, with_canonical_values(corpus, corpus.resources), strict=True))
    rows = []
    for row in pick_dev_rows(corpus):
        draft = draft_of.get(_format_id(row.id))
        hint = as_cell(draft and without_inherited(draft, row))
        values = describe_inherited(draft or valued[row])
        cells = as_cell(row), hint, "", values, row.intent, _format_id(row.id), str(languages)
        rows.append(dict(zip(DEV_COLUMNS, (*cells, hash_cell(hint)), strict=True)))
    if not rows or not is_free(out / DEV_SHEET_NAME):
        return False
    unused = [] if draft_of else ["machine translation", "check"]
    unused += [] if any(row["values"] for row in rows) else ["values"]
    stage_sheet(staged, out / DEV_SHEET_NAME, rows, unused, languages, _HINTS)
    return True


def find_filled_dev_sheets(out: Path) -> list[Path]:
    """The sheets in a folder of results, under any name, in which a speaker has written."""
    found = []
    for path in find_edited_tables(out):
        with suppress(CorpusError):
            found += [path] if any(map(get_rewrite, _read_rows(path))) else []
    return found


def read_dev_sheet(path: StrPath, corpus: Corpus) -> Rewrites | None:
    """Match a filled dev sheet with the corpus. Any other kind of file gives None.

    A rewrite whose source has other labels now is left out.
    """
    if not (table := _read_rows(Path(path))):
        return None
    by_text: dict[str, list[Utterance]] = defaultdict(list)
    for row in corpus:
        by_text[to_source_key(row.text)].append(row)
    # An id is trusted only where the source column is gone: 0.2.0's ids were row numbers.
    by_id = {_format_id(row.id): row for row in corpus if row.id is not None}
    labels = {span.label for row in corpus for span in row.spans}
    rows, rewritten, stale, faults = [], dict[str, Utterance](), [], Faults()
    for shown, rewrite in read_rewrites(table, path):
        typed, place = rewrite.utterance, rewrite.place
        seen = shown or by_id.get(_format_id(typed.id))
        if seen and (sources := by_text.get(to_source_key(seen.text))):
            same = [row for row in sources if list_concepts(row) == list_concepts(seen)]
            if not same:
                stale.append(place)
                continue
            rewritten[place] = source = max(same, key=lambda row: row.intent == typed.intent)
            with faults.gather():
                check_labels(typed, labels, place)
            typed = file_under_source(typed, source)
        rows.append(FileRow(typed, place))
    faults.refuse()
    notes = [_describe_stale(stale)] if stale else []
    if not rows:
        raise CorpusError(notes[0])
    places = tuple(row.place for row in rows)
    dev = Corpus(tuple(row.utterance for row in rows), find_target_language(table), places=places)
    used = {to_source_key(row.text) for row in rewritten.values()}
    kept = [index for index, row in enumerate(corpus) if to_source_key(row.text) not in used]
    return Rewrites(dev, corpus.only(kept), notes, rewritten)


def _describe_stale(places: Sequence[str]) -> str:
    return (
        f"{', '.join(places)}: the source has other labels now, so the rewrite is not used; "
        "mark the source and the rewrite as the corpus does."
    )


def _read_rows(path: Path) -> list[TableRow]:
    if path.suffix.lower() not in SHEET_SUFFIXES or not path.is_file():
        return []
    try:
        return read_table(path, ["rewrite"], DEV_COLUMNS, every_sheet=False)
    except NoHeaderError:
        return []


def _format_id(identifier: str | int | None) -> str:
    return "" if identifier is None else str(identifier)


def _collect_names(row: Utterance) -> set[tuple[str, str | None]]:
    return {("intent", row.intent), *(("label", span.label) for span in row.spans)}


def _to_pattern(row: Utterance) -> tuple[str, ...]:
    return tuple(span.label if span else to_source_key(text) for text, span in row.segments())


def _interleave(rows: list[Utterance]) -> Iterator[Utterance]:
    """Order the rows so that intents take turns in proportion, and new patterns come first.

    Rows without an intent are grouped by their first label.
    """
    groups: dict[str, list[tuple[int, Utterance]]] = defaultdict(list)
    repeats: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        repeats[pattern := _to_pattern(row)] += 1
        group = row.intent or (row.spans[0].label if row.spans else "")
        groups[group].append((repeats[pattern], row))
    turns = [
        (rank / len(members), -len(members), row)
        for members in groups.values()
        for rank, (_, row) in enumerate(sorted(members, key=lambda member: member[0]))
    ]
    return (row for *_, row in sorted(turns, key=lambda turn: turn[:2]))
