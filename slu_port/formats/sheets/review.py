"""The review loop: translations go out as a sheet, and corrections come back from it.

Corrections live in the sheets that people edited, and those are never written again.
Fresh translations go to the first free name of `review.xlsx`, `review.2.xlsx` and so on.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_bytes, write_file
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.markup import parse_markup
from slu_port.formats.sheets.cells import as_cell, source_key
from slu_port.formats.source import Row
from slu_port.formats.tables.table import TABLE_SUFFIXES, TableRow, read_table, table_bytes

logger = logging.getLogger(__name__)

_HEADER = ("source", "translation", "correction", "trust", "translator", "check")


class ReviewRow(NamedTuple):
    """One translation to look at. `translation` is None for a row that was dropped."""

    source: Utterance
    translation: Utterance | None
    trust: float
    translator: str


def write_review(path: StrPath, rows: Iterable[ReviewRow]) -> Path:
    """Write the rows that are not yet corrected, least trusted first. Returns the file written."""
    base = Path(path)
    corrected = _corrections(base)
    table: dict[tuple[str, str], tuple[object, ...]] = {}
    for row in sorted(rows, key=lambda row: row.trust):
        if source_key(row.source.text) not in corrected:
            source, draft = as_cell(row.source), as_cell(row.translation)
            cells = source, draft, "", round(row.trust, 2), row.translator, _check(draft)
            table.setdefault((source, draft), cells)
    names = (base.with_stem(f"{base.stem}.{n}") if n > 1 else base for n in count(1))
    return next(
        name
        for name in names
        if not is_edited(name) and write_unless_edited(name, _HEADER, table.values())
    )


def corrected_rows(path: StrPath, corpus: Corpus) -> list[Utterance]:
    """The corrections of this corpus's rows, each with its source row's id and intent.

    They come from every edited sheet of this name, and there may be none.
    """
    corrections = _corrections(Path(path))
    labels = {span.label for source in corpus for span in source.spans}
    keys = [source_key(source.text) for source in corpus] if corrections else []
    if unused := corrections.keys() - set(keys):
        logger.info("%s: %d corrections are of rows no longer in use, and stay", path, len(unused))
    return [
        _completed(correction, source, labels, corpus.resources.closed_labels)
        for source, key in zip(corpus, keys, strict=False)
        for correction in corrections.get(key, {}).values()
    ]


def _check(translation: str) -> str:
    """Shows when the translation cell itself was edited. With a letter, it is never a number."""
    return "c" + fingerprint(translation.split())[:8]


def _edited_sheets(base: Path) -> Iterator[Path]:
    """A sheet may have been saved again as another kind of table."""
    stem = re.compile(rf"{re.escape(base.stem)}(\.\d+)?")
    for path in sorted(base.parent.glob("*")):
        if stem.fullmatch(path.stem) and path.suffix.lower() in TABLE_SUFFIXES and is_edited(path):
            yield path


def _corrections(base: Path) -> dict[str, dict[Utterance, Row]]:
    corrections: dict[str, dict[Utterance, Row]] = defaultdict(dict)
    for sheet in _edited_sheets(base):
        for row in read_table(sheet, ["source", "correction"], ["translation", "check"]):
            overtyped = row["check"] and row["check"] != _check(row["translation"])
            if row["correction"] or (overtyped and row["translation"]):
                column = "correction" if row["correction"] else "translation"
                source, typed = typed_version(row, column)
                corrections[source_key(source.text)].setdefault(typed, Row(typed, row.place))
    return corrections


def _completed(
    correction: Row, source: Utterance, labels: Collection[str], closed: Collection[str]
) -> Utterance:
    for span in correction.utterance.spans:
        if span.label not in labels:
            raise CorpusError(
                f"{correction.place}: the corpus has no label {span.label}; correct its spelling"
            )
    spans = tuple(_inherited(span, source, closed) for span in correction.utterance.spans)
    return replace(correction.utterance, id=source.id, intent=source.intent, spans=spans)


def _inherited(span: Span, source: Utterance, closed: Collection[str]) -> Span:
    """Where the source has one span of this label, a plain `[words](label)` stands for it."""
    originals = [original for original in source.spans if original.label == span.label]
    if len(originals) != 1:
        return span
    (original,) = originals
    value = original.value or (source.surface(original) if span.label in closed else None)
    role, group = span.role or original.role, span.group or original.group
    return replace(span, value=span.value or value, role=role, group=group)


def is_edited(path: Path) -> bool:
    """Whether there is a file here that differs, by as little as a byte, from what we wrote."""
    if not path.exists():
        return False
    receipt = _receipt(path)
    return not receipt.is_file() or read_bytes(receipt) != fingerprint(read_bytes(path)).encode()


def write_unless_edited(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> bool:
    """Write a table and a hidden receipt for it. Says whether it did."""
    content = table_bytes(path.suffix, header, rows)
    if is_edited(path):
        return False
    write_file(path, content)
    write_file(_receipt(path), fingerprint(content))
    return True


def typed_version(row: TableRow, column: str) -> tuple[Utterance, Utterance]:
    """A row's source, and what a person typed for it, which must mark its concepts."""
    source, typed = parse_markup(row["source"], row.place), parse_markup(row[column], row.place)
    if not source.text:
        raise CorpusError(f"{row.place}: this row has no source; restore it, or delete the row")
    if source.spans and not typed.spans:
        raise CorpusError(
            f"{row.place}: the {column} marks none of the source's concepts; put brackets around "
            f"their words, as in [words]({source.spans[0].label}), or empty the cell"
        )
    return source, typed


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.written")
