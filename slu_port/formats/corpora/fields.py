"""A corpus in rows with named fields: spreadsheets, other tools' JSON, and Hugging Face's rows."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Span, Utterance, check_length
from slu_port.formats.corpora.huggingface import class_names, split_files
from slu_port.formats.corpora.tagged import Scheme, is_syntax, looks_like_tag
from slu_port.formats.markup import check_markup_length, parse_markup
from slu_port.formats.sheets import dev
from slu_port.formats.source import Contents, Row, Source
from slu_port.formats.tables.records import holds_objects, read_records
from slu_port.formats.tables.table import Aliases, TableRow, all_names, column_name, find_columns

_ALIASES = {
    "text": ("utterance", "sentence", "example", "phrase", "query", "utt", "rewrite"),
    "tokens": ("words",),
    "intent": (
        *("intents", "intent_name", "intentname", "intent_label", "intent_str", "intention"),
        *("intención", "intencion", "label_text", "label_name", "class"),
    ),
    "label": ("labels",),
    "category": (),
    "id": ("u_id", "uid", "utterance_id"),
    "partition": ("split",),
    "tags": (
        *("ner_tags", "slot_tags", "slot_labels", "slots", "bio", "bio_tags", "iob", "iob_tags"),
        *("ner", "ner_labels", "entity_tags"),
    ),
    "spans": ("entities", "annotations"),
}
_NAMES = all_names(list(_ALIASES), _ALIASES)
_MARKED = re.compile(r'\]\([\w.+-]+(\)|:(?!//))|\]\{\s*\\?"')
"""Inline annotation, and not a link."""

_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\"""")
_INTEGER = re.compile(r"-?\d{1,9}")
_SLOT = re.compile(r"\[[^\s\[\]]++ : ")
_INTENT_FIELDS = ("intent", "label", "category")
_PREDICTED = ("intent_confidence", "intent_ranking", "off_topic")
_JUDGED_ROWS = 500
_NOT_A_LABEL = re.compile(
    r"note|comment|remark|source|lang|locale|speaker|author|user|annotator|review|status|date|time"
    r"|voice|gender|channel|domain|scenario|turn|role|version|origin|file|audio|method|translat"
    r"|confidence|ranking|off_topic|check|(^|_)(u?id|pos|upos|xpos|chunk|lemmas?|deprel|by)(_|$)"
)


def read(source: Source) -> Contents:
    """A file, or a folder with one for each partition."""
    if source.path.is_dir():
        files = ((source.beside(path), name) for path, name in split_files(source.path).items())
        return Contents(
            replace(row, partition=name) for file, name in files for row in read(file).rows
        )
    if holds_objects(source):
        return Contents(Reader(source).rows(_records(source, ())))
    table = list(_records(source, dev.COLUMNS))
    if dev.is_dev_sheet(table):
        return dev.contents(table, source.name)
    if source.needs_labels:
        _check_filled_down(table)
    return Contents(Reader(source, are_cells=True, table=table).rows(table))


def names_for(source: Source) -> Aliases:
    """Every name of each field. The tags are where `--tag-column` says, if it does."""
    return {**_NAMES, "tags": (source.tag_column,)} if source.tag_column else _NAMES


def names_a_text(keys: Iterable[str]) -> bool:
    """Whether an object with these keys can be one utterance."""
    return bool(find_columns(keys, _NAMES).keys() & {"text", "tokens"})


def is_header(line: str) -> bool:
    """Whether a line of a file that is not named as a table holds a table's column names."""
    named = find_columns((cell.strip(' "') for cell in re.split("[\t,;]", line[:1000])), _NAMES)
    return bool(named.keys() & {"text", "tokens"}) and len(named) > 1


def _records(source: Source, more: Sequence[str]) -> Iterator[TableRow]:
    aliases = {**names_for(source), **({"tags": ()} if source.tag_column else {})}
    chosen = [source.tag_column] if source.tag_column else []
    optional = [*(name for name in _ALIASES if not (chosen and name == "tags")), *more]
    for row in read_records(source, [("text", "tokens"), *chosen], optional, aliases):
        yield replace(row, cells={**row.cells, "tags": row.cells.get(chosen[0])}) if chosen else row


class Reader:
    """Makes utterances of one file's rows, and refuses a file whose labels it would pass over."""

    def __init__(
        self, source: Source, *, are_cells: bool = False, table: Sequence[TableRow] = ()
    ) -> None:
        self._source, self._are_cells = source, are_cells
        self._tags_seen = {tag for row in table for tag in _items(row.cells.get("tags"))}
        self._scheme = Scheme.of(self._tags_seen, source.null_label)
        self._judged: Counter[str] = Counter()
        self._unread: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def rows(self, records: Iterable[TableRow]) -> Iterator[Row]:
        """Lazily, so a column of intents under an unknown name is refused only after some rows."""
        for record in records:
            yield Row(self.utterance(record), record.place, record.partition)
        self.finish()

    def finish(self) -> None:
        """Call this after the last row."""
        self._check_unread()
        named = [s for s in self._judged if not re.search(r"\d|(?i:train|dev|val|test)", s)]
        if len(named) > 1:
            raise CorpusError(
                f"{self._source.name}: the worksheets' names, such as {named[0]}, may be intents; "
                "give each sheet an intent column, and leave it empty if they are not"
            )

    def utterance(self, row: TableRow) -> Utterance:
        """A field named `label` holds an intent, tags or spans, as its value shows."""
        words = _items(row.cells["tokens"]) if self._is_list(row.cells.get("tokens")) else None
        text = row.cells.get("text")
        if isinstance(text, list) or (self._is_list(row.cells.get("tags")) and _is_printed(text)):
            words, text = _items(text), None
        elif not (self._are_cells or isinstance(text, str)):
            text = None if text is None else row["text"]
        if not (text or words or row["tokens"]) and (self._are_cells or text is None):
            raise CorpusError(f"{row.place}: this row has no text; fill it in, or delete the row")
        text = text or ("" if words else row["tokens"])
        check_markup_length(text, row.place)
        words = words or text.split()
        label, tags = row.cells.get("label"), self._tags(row, "tags")
        if _are_tags(label, words, "tokens" in row.cells and "tags" not in row.cells):
            label, tags = None, tags or self._tags(row, "label")
        said = (
            self._tagged(words, tags, text, row)
            if tags
            else self._marked(text or " ".join(words), row)
        )
        if self._source.needs_labels:
            self._check_spans_read(row, said, words)
            self._count_unread(row)
        identifier = row.cells.get("id")
        return replace(
            said,
            id=identifier if isinstance(identifier, int) else row["id"] or None,
            intent=self._intent(row, label),
            **({} if self._are_cells else _predicted(row)),
        )

    def _is_list(self, cell: Any) -> bool:
        """`words` may also be a count, and then `text` has the words."""
        return isinstance(cell, list) or (isinstance(cell, str) and not _INTEGER.fullmatch(cell))

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return class_names(self._source.path)

    def _names_of(self, field: str, *, are_tags: bool = False) -> list[str] | None:
        choices = map(column_name, (*names_for(self._source)[field], *["*"] * are_tags))
        return next((self._names[name] for name in choices if name in self._names), None)

    def _tags(self, row: TableRow, field: str) -> list[str]:
        cell = row.cells.get(field)
        if _holds_spans(cell):
            return []
        tags = _items(cell)
        if not (tags and all(map(_INTEGER.fullmatch, tags))):
            return tags
        names = self._names_of(field, are_tags=True)
        if names and all(0 <= int(tag) < len(names) for tag in tags):
            return [names[int(tag)] for tag in tags]
        if not self._source.needs_labels or not any(map(int, tags)):
            return []
        known = f"the data set names only {len(names)}" if names else "nothing gives their names"
        raise CorpusError(
            f"{row.place}: the tags are numbers, and {known}; put a labels.txt beside this file, "
            "with one name on each line from number 0 on, such as O, B-city and I-city"
        )

    def _tagged(self, words: list[str], tags: list[str], text: str, row: TableRow) -> Utterance:
        if not self._tags_seen.issuperset(tags):
            self._tags_seen.update(tags)
            self._scheme = Scheme.of(self._tags_seen, self._source.null_label)
        return self._scheme.utterance(
            words, tags, row.place, None if words == text.split() else text
        )

    def _marked(self, text: str, row: TableRow) -> Utterance:
        spans = row.cells.get("spans")
        if not self._are_cells and (
            spans is not None or not self._source.needs_labels or not _MARKED.search(text)
        ):
            check_length(text, row.place)
            said = Utterance(text=text)
        else:
            said = parse_markup(text, row.place)
        if said.spans or not _holds_spans(spans):
            return said
        try:
            return replace(said, spans=row.parsed("spans", tuple[Span, ...]) or ())
        except CorpusError:
            return said

    def _check_spans_read(self, row: TableRow, said: Utterance, words: list[str]) -> None:
        for name, cell in (*row.cells.items(), *row.others.items()):
            if name == "spans" and not said.spans and _items(cell):
                raise _unread_spans(row, "the column of spans or entities")
            if name in ("text", "tokens", "id", "source") or not cell:
                continue
            is_other = name not in row.cells and not _NOT_A_LABEL.search(column_name(name))
            if not said.spans and (is_other or name in ("tags", "label")) and _holds_spans(cell):
                raise _unread_spans(row, f'"{name}"')
            if is_other and _marks_concepts(cell, words) and not self._source.tag_column:
                raise CorpusError(
                    f'{row.place}: the tags in "{name}" would be ignored; name the field to read '
                    f'with `slu-port convert {self._source.name} out.jsonl --tag-column "{name}"`'
                )

    def _intent(self, row: TableRow, label: Any) -> str | None:
        """The first field that the file has decides. A number takes its name, if it has one."""
        fields = {**row.cells, "label": label}
        field = next((f for f in _INTENT_FIELDS if fields.get(f) is not None), None)
        cell = fields.get(field or "")
        if field is None or (field == "label" and _holds_spans(cell)):
            return None
        if isinstance(cell, dict):
            cell = cell.get("name", cell)
        if isinstance(cell, list) or _is_printed(cell):
            cell, *more = _items(cell) or [""]
            if more and self._source.needs_labels:
                raise CorpusError(f"{row.place}: this row has several intents; give it one")
        name = str(cell).strip()
        if _INTEGER.fullmatch(name):
            worded = next(
                (
                    v
                    for k, v in row.others.items()
                    if k in ("label_text", "intent_name", "intent_str")
                ),
                None,
            )
            names = self._names_of(field) or ()
            if worded or names:
                return str(worded or "") or (
                    names[int(name)] if 0 <= int(name) < len(names) else None
                )
        return name or None

    def _count_unread(self, row: TableRow) -> None:
        if (
            not row.cells.keys().isdisjoint(_INTENT_FIELDS)
            or self._judged[row.sheet] > _JUDGED_ROWS
        ):
            return
        self._judged[row.sheet] += 1
        if self._judged[row.sheet] > _JUDGED_ROWS:
            self._check_unread()
        for name, cell in row.others.items():
            if isinstance(cell, str) and cell and not _NOT_A_LABEL.search(column_name(name)):
                self._unread[row.place.rpartition(":")[0], name][cell] += 1

    def _check_unread(self) -> None:
        """Intents are a few short names that come back again and again."""
        for (place, name), counts in self._unread.items():
            are_names = all(
                len(cell.split()) < 4 and any(map(str.isalpha, cell)) for cell in counts
            )
            repeat = 1 < len(counts) <= 0.75 * counts.total()
            if "intent" in name.lower() or (are_names and repeat):
                raise CorpusError(
                    f'{place}: "{name}" seems to hold intents, such as {next(iter(counts))}, and '
                    'would be ignored; rename it to "intent", or add an empty "intent" beside it'
                )


def _predicted(row: TableRow) -> dict[str, Any]:
    """What `parse` writes besides an intent and spans."""
    if not (given := {name: row.others[name] for name in _PREDICTED if name in row.others}):
        return {}
    parsed = TableRow({"row": {**given, "text": ""}}, row.place).parsed("row", Utterance)
    return {name: getattr(parsed, name) for name in given}


def _is_printed(cell: Any) -> bool:
    """Whether a cell holds a list as JSON, Python or NumPy prints it."""
    return isinstance(cell, str) and cell[:2] in ("['", '["') and cell[-2:] in ("']", '"]')


def _items(cell: Any) -> list[str]:
    """The words or tags in a list, or in a cell, where spaces part them unless they are quoted."""
    if isinstance(cell, list):
        return ["" if item is None else str(item) for item in cell]
    text = "" if cell is None else str(cell)
    if _is_printed(text):
        try:
            return msgspec.json.decode(text, type=list[str])
        except msgspec.DecodeError:
            return [_unquoted(item) for item in _QUOTED.findall(text)]
    return (
        re.findall(r"[^\s,\[\]]+", text)
        if re.fullmatch(r"\[[\d\s,-]*\]|\{\}", text)
        else text.split()
    )


def _unquoted(item: str) -> str:
    try:
        return str(ast.literal_eval(item)) if "\\" in item else item[1:-1]
    except (SyntaxError, ValueError):
        return item[1:-1]


def _holds_spans(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(
            re.match(r"""\[\s*[\[({]|\{\s*["']""", cell)
            or _MARKED.search(cell)
            or _SLOT.search(cell)
        )
    if isinstance(cell, dict):
        return bool(cell) and "name" not in cell
    return isinstance(cell, list) and any(isinstance(item, list | dict) for item in cell)


def _are_tags(cell: Any, words: Sequence[str], tags_are_due: bool) -> bool:
    if (
        not isinstance(cell, list | str)
        or _holds_spans(cell)
        or len(items := _items(cell)) != len(words)
    ):
        return False
    is_list = isinstance(cell, list) or cell.startswith("[")
    return all(map(looks_like_tag, items)) or (is_list and (len(words) > 1 or tags_are_due))


def _marks_concepts(cell: Any, words: Sequence[str]) -> bool:
    tags = _items(cell) if isinstance(cell, list | str) else []
    marks = [tag for tag in tags if tag != "O"]
    return (
        len(tags) == len(words)
        and bool(marks)
        and all(map(looks_like_tag, marks))
        and not is_syntax(marks)
    )


def _unread_spans(row: TableRow, field: str) -> CorpusError:
    return CorpusError(
        f"{row.place}: {field} would be ignored; mark them in the text, as in [Lyon](city), or "
        'write "spans": [{"start": 3, "end": 7, "label": "city"}]'
    )


def _check_filled_down(table: Sequence[TableRow]) -> None:
    """A merged cell that is saved as CSV leaves its intent on its first row only."""
    intents = [row["intent"] or row["label"] or row["category"] for row in table]
    named = list(filter(None, intents))
    if intents and intents[0] and 1 < len(set(named)) == len(named) < len(intents) - len(named):
        raise CorpusError(
            f"{table[intents.index('')].place}: no intent here, and each intent stands only on "
            "the first row of a group; fill it in on every row"
        )
