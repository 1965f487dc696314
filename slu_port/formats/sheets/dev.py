"""A dev set for a team that has none: rows of their corpus for a speaker to rewrite."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from slu_port.core.cache import fingerprint
from slu_port.core.corpus import Corpus
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.spreadsheet import rewritten_sources
from slu_port.formats.registry import FORMATS, input_format
from slu_port.formats.sheets.cells import as_cell, source_key, write_unless_edited
from slu_port.formats.source import Source

DEV_ROWS = 200
_CORPUS_ROWS_PER_DEV_ROW = 5


def pick_dev_rows(corpus: Iterable[Utterance]) -> list[Utterance]:
    """Up to 200 rows, and at most a fifth: one of each intent, then intents in proportion.

    Sentence patterns do not repeat while there are new ones. No intent or label loses its
    last example. The choice does not depend on the corpus's order.
    """
    by_text = {source_key(row.text): row for row in corpus if row.text.strip()}
    rows = [by_text[key] for key in sorted(by_text, key=fingerprint)]
    left = Counter(name for row in rows for name in _names(row))
    picked: list[Utterance] = []
    for row in _in_turns(rows):
        if len(picked) == min(DEV_ROWS, len(rows) // _CORPUS_ROWS_PER_DEV_ROW):
            break
        if all(left[name] > 1 for name in _names(row)):
            left.subtract(_names(row))
            picked.append(row)
    return picked


def write_dev_sheet(path: StrPath, corpus: Corpus, drafts: Iterable[Utterance] = ()) -> bool:
    """Write the sheet, unless an edited one is there or the corpus is too small. Says if it did.

    `drafts` are translations to show as hints, paired with the corpus by id; the first is used.
    """
    draft_of = {_text(draft.id): draft for draft in reversed(list(drafts)) if draft.id is not None}
    table = [
        (as_cell(row), as_cell(draft_of.get(_text(row.id))), "", row.intent, _text(row.id))
        for row in pick_dev_rows(corpus)
    ]
    header = ("source", "machine translation", "rewrite", "intent", "id")
    return bool(table) and write_unless_edited(Path(path), header, table)


def dev_sheet_sources(path: StrPath) -> list[Utterance]:
    """The source rows that a filled sheet rewrote, with its ids. Empty for any other corpus."""
    source = Source(path)
    is_table = FORMATS[input_format(source)].module == "spreadsheet"
    return rewritten_sources(source) if is_table else []


def without_dev_sources(corpus: Corpus, dev_path: StrPath) -> Corpus:
    """The corpus without the rows, and repeats of them, that the sheet at `dev_path` rewrote."""
    used = {source_key(row.text) for row in dev_sheet_sources(dev_path)}
    if not used:
        return corpus
    kept = [index for index, row in enumerate(corpus) if source_key(row.text) not in used]
    places = tuple(map(corpus.place, kept))
    return replace(corpus, utterances=tuple(corpus[index] for index in kept), places=places)


def _text(identifier: str | int | None) -> str:
    return "" if identifier is None else str(identifier)


def _names(row: Utterance) -> set[tuple[str, str | None]]:
    return {("intent", row.intent), *(("label", span.label) for span in row.spans)}


def _pattern(row: Utterance) -> tuple[str, ...]:
    return tuple(span.label if span else source_key(text) for text, span in row.segments())


def _in_turns(rows: list[Utterance]) -> Iterator[Utterance]:
    """Rows ordered by how far through their group they are; without intents, by first label."""
    groups: dict[str, list[tuple[int, Utterance]]] = defaultdict(list)
    repeats: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        repeats[pattern := _pattern(row)] += 1
        group = row.intent or (row.spans[0].label if row.spans else "")
        groups[group].append((repeats[pattern], row))
    turns = [
        (rank / len(members), -len(members), row)
        for members in groups.values()
        for rank, (_, row) in enumerate(sorted(members, key=lambda member: member[0]))
    ]
    return (row for *_, row in sorted(turns, key=lambda turn: turn[:2]))
