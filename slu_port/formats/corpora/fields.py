"""A corpus in rows with named fields: spreadsheets, other tools' JSON, and Hugging Face's rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.cells import DEV_COLUMNS, find_target_language, read_rewrites
from slu_port.formats.corpora import labels
from slu_port.formats.corpora.huggingface import find_split_files, read_class_names
from slu_port.formats.corpora.labels import (
    SlotColumns,
    holds_spans,
    holds_tags,
    is_list,
    split_items,
)
from slu_port.formats.corpora.tagged import TagScheme
from slu_port.formats.markup import check_markup_length, parse_markup, to_markup, to_one_line
from slu_port.formats.slots import read_slots
from slu_port.formats.source import Contents, FileRow, SourceFile
from slu_port.formats.table import (
    Aliases,
    Required,
    TableRow,
    expand_aliases,
    find_columns,
    holds_objects,
    normalise_column,
    read_records,
    write_table,
)

_ALIASES = {
    "text": (
        *("utterance", "sentence", "example", "phrase", "query", "utt", "rewrite"),
        *("utterances", "sentences", "examples", "phrases", "training_phrase"),
    ),
    "tokens": ("words",),
    "intent": ("intents", "intent_label", "intention", "intención", "intencion", "class"),
    "intent name": ("intentname", "intent_str", "label_text", "label_name"),
    "label": ("labels",),
    "category": ("cats",),
    "id": ("u_id", "uid", "utterance_id"),
    "partition": ("split",),
    "tags": (
        *("ner_tags", "slot_tags", "slot_labels", "slots", "bio", "bio_tags", "iob", "iob_tags"),
        *("ner", "ner_labels", "entity_tags"),
    ),
    "spans": ("entities", "annotations"),
}
_NAMES = expand_aliases(list(_ALIASES), _ALIASES)
_PREDICTED = ("intent_confidence", "intent_ranking", "off_topic")
_INTEGER = re.compile(r"-?\d{1,9}")


def read(source: SourceFile) -> Contents:
    """Read a file, or a folder with one for each partition. A dev sheet gives its rewrites."""
    if source.path.is_dir():
        files = (
            (source.beside(path), name) for path, name in find_split_files(source.path).items()
        )
        return Contents(
            replace(row, partition=name) for file, name in files for row in read(file).rows
        )
    required: Required = [("text", "tokens"), *filter(None, [source.tag_column])]
    if holds_objects(source):
        records = read_records(source, required, list(_NAMES), list_field_names(source))
        return Contents(RowReader(source).read_rows(records))
    table = list(read_records(source, required, [*_NAMES, *DEV_COLUMNS], list_field_names(source)))
    if table and "rewrite" in table[0].cells:
        rewrites = [row for _, row in read_rewrites(table, source.name)]
        return Contents(rewrites, find_target_language(table))
    if source.needs_labels:
        labels.check_filled_down(table)
    return Contents(RowReader(source, table).read_rows(table))


def fit(utterance: Utterance) -> Utterance | None:
    """Make the text one trimmed line."""
    fitted = to_one_line(utterance)
    return fitted if fitted.text else None


def write(corpus: Corpus, path: Path) -> None:
    """Write a table. The `id` and `intent` columns are left out when no row has one."""
    columns: dict[str, list[object]] = {
        "id": [row.id for row in corpus],
        "text": [to_markup(row) for row in corpus],
        "intent": [row.intent for row in corpus],
    }
    used = {name: cells for name, cells in columns.items() if any(cells)}
    rows = zip(*used.values(), strict=True)
    write_table(path, list(used), rows, f".{corpus.format}")


def list_field_names(source: SourceFile) -> Aliases:
    """Every name of each field. The tags are where `--tag-column` says, if it does."""
    return {**_NAMES, "tags": (source.tag_column, "tags")} if source.tag_column else _NAMES


def names_a_text(keys: Iterable[str]) -> bool:
    """Whether an object with these keys can be one utterance."""
    return bool(find_columns(keys, _NAMES).keys() & {"text", "tokens"})


def is_header(line: str) -> bool:
    """Whether a line of a file that is not named as a table holds a table's column names."""
    cells = [cell.strip(' "') for cell in re.split("[\t,;]", line[:1000])]
    return names_a_text(cells) and len(find_columns(cells, _NAMES)) > 1


class RowReader:
    """Makes utterances of one file's rows: those of `table`, or else JSON objects."""

    def __init__(self, source: SourceFile, table: Sequence[TableRow] | None = None) -> None:
        self._source, self._is_table = source, table is not None
        self._tags_seen = {tag for row in table or () for tag in split_items(row.cells.get("tags"))}
        self._tags_seen -= {tag for tag in self._tags_seen if _INTEGER.fullmatch(tag)}
        self._scheme = TagScheme.of(self._tags_seen, source.null_label)
        self._unread, self._slot_columns = labels.UnreadLabels(source), SlotColumns(source.name)

    def read_rows(self, records: Iterable[TableRow]) -> Iterator[FileRow]:
        """Convert each record when it is asked for, and check the file after the last."""
        for record in records:
            yield FileRow(self.read_utterance(record), record.place, record.partition)
        self.finish()

    def finish(self) -> None:
        """After the last row, refuse a file with a column of labels that was not read."""
        self._slot_columns.finish()
        self._unread.finish()

    def read_utterance(self, row: TableRow) -> Utterance:
        """Convert one row. A field named `label` holds an intent, tags or spans, by its value."""
        slots, given = None, row.cells.get("tags")
        if isinstance(given, dict) or (isinstance(given, str) and given.startswith("{")):
            row = replace(row, cells={**row.cells, "tags": None})  # `slots` may name either
            if self._source.needs_labels:
                slots = read_slots(given, row.place, list_is_choice=True)
        text, words = self._read_text_and_words(row)
        label = row.cells.get("label")
        tags = self._read_tags(row, "tags")
        if label is not None and _label_is_tags(
            label, words or text.split(), bool(words and not tags)
        ):
            label, tags = None, tags or self._read_tags(row, "label")
        utterance = (
            self._parse_tagged(row, text, words, tags) if tags else self._parse_marked(row, text)
        )
        if self._source.needs_labels:
            self._unread.watch(row, utterance)
        identifier = row.cells.get("id")
        utterance = replace(
            utterance,
            id=identifier if isinstance(identifier, int) else row["id"] or None,
            intent=self._read_intent(row, None if holds_spans(label) else label),
            slots=slots,
            **({} if self._is_table else _read_prediction(row)),
        )
        # A row with tags, slots or a list of spans, even an empty one, has said what it holds.
        has_said = tags or slots is not None or isinstance(row.cells.get("spans"), list)
        if self._source.needs_labels and not has_said:
            self._slot_columns.watch(row, utterance)
        return utterance

    def _read_text_and_words(self, row: TableRow) -> tuple[str, list[str]]:
        """The row's text, and its words if it lists them."""
        text, tokens = row.cells.get("text"), row.cells.get("tokens")
        if isinstance(text, list) or (is_list(text) and row.cells.get("tags")):
            text, tokens = None, text
        # Beside a text, a column named `words` may be a count.
        words = split_items(tokens) if tokens and (is_list(tokens) or not text) else []
        if not words and tokens != [] and (text is None or (self._is_table and not text)):
            raise CorpusError(f"{row.place}: this row has no text; fill it in, or delete the row")
        given = text if isinstance(text, str | None) else row["text"]
        text = given or " ".join(filter(None, map(str.strip, words)))
        check_markup_length(text, row.place)
        return text, words

    @cached_property
    def _class_names(self) -> dict[str, list[str]]:
        return read_class_names(self._source.path)

    def _find_names(self, field: str, *others: str) -> list[str]:
        columns = map(normalise_column, (*list_field_names(self._source)[field], *others))
        return next((self._class_names[name] for name in columns if name in self._class_names), [])

    def _read_tags(self, row: TableRow, field: str) -> list[str]:
        if not (cell := row.cells.get(field)) or holds_spans(cell):
            return []
        if not (tags := split_items(cell)) or not all(map(_INTEGER.fullmatch, tags)):
            return tags
        names = self._find_names(field, "*")
        if all(0 <= int(tag) < len(names) for tag in tags):
            return [names[int(tag)] for tag in tags]
        if not self._source.needs_labels or not any(map(int, tags)):
            return []
        known = f"the data set names only {len(names)}" if names else "nothing gives their names"
        raise CorpusError(
            f"{row.place}: the tags are numbers, and {known}; put a labels.txt beside this file, "
            "with one name on each line from number 0 on, such as O, B-city and I-city"
        )

    def _parse_tagged(
        self, row: TableRow, text: str, words: list[str], tags: list[str]
    ) -> Utterance:
        if not self._tags_seen.issuperset(tags):
            self._tags_seen.update(tags)
            self._scheme = TagScheme.of(self._tags_seen, self._source.null_label)
        return self._scheme.make_utterance(
            words or text.split(), tags, row.place, text if words else None
        )

    def _parse_marked(self, row: TableRow, text: str) -> Utterance:
        spans = row.cells.get("spans")
        may_be_marked = spans is None and self._source.needs_labels and labels.MARKED.search(text)
        utterance = (
            parse_markup(text, row.place)
            if self._is_table or may_be_marked
            else Utterance(text=text)
        )
        if spans and not utterance.spans:  # those in another shape are refused as unread
            with suppress(CorpusError, msgspec.ValidationError):
                return replace(utterance, spans=_read_spans(row))
        return utterance

    def _read_intent(self, row: TableRow, label: Any) -> str | None:
        """The intent in the first intent field that the row has. A number gets its name."""
        cells = {**row.cells, "label": label}
        for field in labels.INTENT_FIELDS:
            if (cell := cells.get(field)) is not None:
                break
        else:
            return None
        if isinstance(cell, dict):
            cell = cell["name"] if "name" in cell else self._pick_categories(cell, row.place)
        if is_list(cell):
            cell, *more = split_items(cell) or [""]
            if more and self._source.needs_labels:
                raise CorpusError(f"{row.place}: this row has several intents; give it one")
        name = "" if cell is None else str(cell).strip()
        if not _INTEGER.fullmatch(name):
            return name or None
        if names := self._find_names(field):
            if int(name) >= len(names) and self._source.needs_labels:
                raise CorpusError(
                    f"{row.place}: the intent is number {name}, and the data set names only "
                    f"{len(names)}, from 0 on; correct the row or the list of names"
                )
            return names[int(name)] if 0 <= int(name) < len(names) else None  # -1 is no intent
        return row["intent name"] or name

    def _pick_categories(self, scores: dict[str, Any], place: str) -> list[str]:
        """The categories that apply, where spaCy gives each a number from 0 to 1."""
        if all(isinstance(score, int | float) and score <= 1 for score in scores.values()):
            return [name for name, score in scores.items() if score >= 0.5]
        if self._source.needs_labels:
            raise CorpusError(f'{place}: the intent has no "name"; write it as "intent": "book"')
        return []


def _read_spans(row: TableRow) -> tuple[Span, ...]:
    """The row's list of spans. A label may be under `entity`, as in Rasa."""
    given = row.parsed("spans", list[dict[str, Any]]) or ()
    spans = [{"label": span.get("entity"), **span} for span in given]
    return msgspec.convert(spans, tuple[Span, ...], strict=False)


def _label_is_tags(label: Any, words: Sequence[str], lacks_tags: bool) -> bool:
    """Whether `label` has a tag for each word, and is not a one-word row's one intent."""
    is_listed = isinstance(label, list) or (isinstance(label, str) and label.startswith("["))
    if is_listed and not holds_spans(label) and len(split_items(label)) == len(words):
        return len(words) > 1 or lacks_tags or holds_tags(label, words)
    return holds_tags(label, words)


def _read_prediction(row: TableRow) -> dict[str, Any]:
    """Read the confidence, the ranking and the off-topic flag, which `parse` writes."""
    if not (given := {name: row.others[name] for name in _PREDICTED if name in row.others}):
        return {}
    parsed = TableRow({"row": {**given, "text": ""}}, row.place).parsed("row", Utterance)
    return {name: getattr(parsed, name) for name in given}
