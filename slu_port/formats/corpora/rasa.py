"""Rasa's NLU training data: YAML is read and written, and the older Markdown and JSON are read."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml
from msgspec.structs import replace

from slu_port.core.corpus import NO_QUANTITY, Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.utterance import Span, Utterance, checked
from slu_port.formats.corpora.rasa_markup import (
    TypedValues,
    disambiguate_brackets,
    find_typed_values,
    format_example,
    parse_example,
    widen_to_tokens,
)
from slu_port.formats.markup import format_scalar, to_one_line, to_printable
from slu_port.formats.source import Contents, FileRow, SourceFile
from slu_port.formats.values import (
    collect_synonyms,
    index_values,
    merge_lists,
    settle_rival_values,
    with_listed_value,
)
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, get_items, parse_yaml

logger = logging.getLogger(__name__)

Fields = Mapping[str, Node]
LookupReader = Callable[[str], str | None]
"""Gives the text of a lookup table that is in a file of its own, if there is such a file."""

IN_MARKDOWN = re.compile(r"^##\s*(intent|synonym|lookup|regex)\s*:", re.MULTILINE | re.IGNORECASE)
IN_JSON = re.compile(r'"rasa_nlu_data"\s*:')

_SLOT_KINDS = {"float": "number", "categorical": NO_QUANTITY}
_KINDS = ("intent", "synonym", "lookup", "regex")
_FIRST_LINE = re.compile(r"^( *)(?!---)[^\s#%]", re.MULTILINE)
_HEADING = re.compile(r"##\s*(intent|synonym|lookup|regex)\s*:\s*(.+)", re.IGNORECASE)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)

_TEXT, _MAPPING = "tag:yaml.org,2002:str", "tag:yaml.org,2002:map"


class NluItem(NamedTuple):
    """An intent, synonym, lookup or regex, and each of its examples with its place."""

    kind: str
    name: str
    examples: list[tuple[str, str]]
    tables: tuple[str, ...] = ()
    """The files that a lookup in an older format takes its examples from."""


class TrainingFile(NamedTuple):
    """A parsed file. `sections` are the top keys of YAML, and None for Markdown and JSON."""

    items: list[NluItem]
    sections: Fields | None = None


class Passthrough(NamedTuple):
    """What we do not interpret, and write out again. The first two are YAML text."""

    responses: tuple[str, ...] = ()
    intent_metadata: tuple[tuple[str, str], ...] = ()
    typed: TypedValues = ()
    has_example_metadata: bool = False


def read(source: SourceFile) -> Contents:
    """Read one file of training data."""
    return join_files([parse_file(source.text(MAX_YAML_BYTES), source.name)], (), source.name)


def has_section(text: str, keys: str) -> bool:
    """Whether YAML has one of these keys at its top, told without parsing it."""
    indent = first[1] if (first := _FIRST_LINE.search(text)) else ""
    return re.search(rf"""^{indent}["']?({keys})["']? *:""", text, re.MULTILINE) is not None


def parse_file(text: str, file: str, tables: LookupReader = lambda _: None) -> TrainingFile:
    """Parse training data in any of the three formats."""
    if not has_section(text, "nlu|responses"):
        if IN_MARKDOWN.search(text):
            return TrainingFile(_parse_markdown(text, file, tables))
        if IN_JSON.search(text):
            return TrainingFile([*_parse_json(text, file, tables)])
    sections = parse_yaml(text, file)
    return TrainingFile([*map(_parse_yaml_item, get_items(sections, "nlu"))], sections)


def join_files(files: Sequence[TrainingFile], domains: Iterable[Fields], place: str) -> Contents:
    """Join parsed files. Spans get the values that Rasa's synonym mapper would give."""
    if not (items := [item for file in files for item in file.items]):
        remedy = "name a Rasa NLU file or project, a folder with seq.in, or one corpus file"
        raise CorpusError(f"{place}: no YAML with an `nlu:` section; {remedy}")
    synonyms, lookups, regexes = (_collect_lists(items, kind) for kind in _KINDS[1:])
    rows = [row for item in items if item.kind == "intent" for row in _parse_rows(item)]
    types = [pair for domain in domains for pair in _find_slot_types(domain)]
    closed = frozenset(entity for entity, slot_type in types if slot_type == "categorical")
    kinds = {entity: _SLOT_KINDS[slot_type] for entity, slot_type in types}
    kept = {"rasa": _collect_passthrough(files)}
    resources = Resources(synonyms, lookups, regexes, closed, kept, kinds=kinds)
    return Contents(_with_values(rows, synonyms), resources=resources)


def _collect_passthrough(files: Sequence[TrainingFile]) -> Passthrough:
    tops = [file.sections for file in files if file.sections]
    nodes = [node.fields() for top in tops for node in get_items(top, "nlu")]
    listed = (n["examples"] for n in nodes if "examples" in n and not n["examples"].is_text)
    intents = (item for file in files for item in file.items if item.kind == "intent")
    typed = {t for item in intents for text, _ in item.examples for t in find_typed_values(text)}
    return Passthrough(
        tuple(top["responses"].serialise() for top in tops if "responses" in top),
        tuple(
            (n["intent"].text(), n["metadata"].serialise())
            for n in nodes
            if n.keys() >= {"intent", "metadata"}
        ),
        tuple(sorted(typed)),
        any(not e.is_text and "metadata" in e.fields() for each in listed for e in each.items()),
    )


def _collect_lists(items: Sequence[NluItem], kind: str) -> dict[str, tuple[str, ...]]:
    of_kind = (item for item in items if item.kind == kind)
    return merge_lists((item.name, (text for text, _ in item.examples)) for item in of_kind)


def _parse_rows(item: NluItem) -> Iterator[FileRow]:
    for text, place in item.examples:
        utterance, several = parse_example(text, place)
        if several:
            logger.warning("%s: several entities on the same words; the first is kept", place)
        yield FileRow(replace(utterance, intent=item.name or None), place)


def _with_values(rows: Sequence[FileRow], synonyms: Mapping[str, Sequence[str]]) -> list[FileRow]:
    stated = collect_synonyms(row.utterance for row in rows)
    index = index_values(merge_lists([*stated.items(), *synonyms.items()]))

    def add_values(row: Utterance) -> Utterance:
        return row.with_spans(with_listed_value(s, row.surface(s), index) for s in row.spans)

    return [FileRow(add_values(row.utterance), row.place) for row in rows]


def _find_slot_types(domain: Fields) -> Iterator[tuple[str, str]]:
    """The entities that fill a domain's slots, each with its slot's type."""
    for name, slot in domain["slots"].fields().items() if "slots" in domain else ():
        fields = slot.fields()
        if "type" in fields and (slot_type := fields["type"].text()) in _SLOT_KINDS:
            mappings = [mapping.fields() for mapping in get_items(fields, "mappings")]
            entities = [m["entity"].text() for m in mappings if "entity" in m] or [name]
            yield from ((entity, slot_type) for entity in entities)


def _parse_yaml_item(node: Node) -> NluItem:
    """One item of the `nlu:` list."""
    fields = node.fields()
    kind = next((kind for kind in _KINDS if kind in fields), None)
    if kind is None or not fields[kind].text() or fields.keys() - {kind, "examples", "metadata"}:
        raise CorpusError(
            f"{node.place}: an item needs a named intent, synonym, lookup or regex, then "
            "`examples: |`; check the spelling and the indentation"
        )
    return NluItem(kind, fields[kind].text(), list(_parse_yaml_examples(fields.get("examples"))))


def _parse_yaml_examples(examples: Node | None) -> Iterator[tuple[str, str]]:
    """Each example with its place, from a block of lines or from a list."""
    if examples is None:
        return
    if examples.is_text:
        yield from _parse_block(examples)
        return
    for example in examples.items():
        fields = {"text": example} if example.is_text else example.fields()
        if "text" not in fields:
            raise CorpusError(f"{example.place}: no `text`; write `examples: |` above plain lines")
        yield fields["text"].text().strip(), example.place


def _parse_block(block: Node) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(map(str.strip, block.text().split("\n")), block.line + 1):
        if line.startswith("-") and line[1:]:
            yield line[1:].strip(), f"{block.file}:{number}"
        elif line and not line.startswith("#"):
            logger.warning(
                "%s:%d: not '- ' and an example; skipped, as in Rasa", block.file, number
            )


def _parse_markdown(text: str, file: str, tables: LookupReader) -> list[NluItem]:
    """Each `## kind:name` heading with the list under it."""
    items: list[NluItem] = []
    uncommented = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    for number, line in enumerate(map(str.strip, uncommented.split("\n")), 1):
        place = f"{file}:{number}"
        if heading := _HEADING.fullmatch(line):
            items.append(NluItem(heading[1].lower(), heading[2], []))
        elif line.startswith("##"):
            raise CorpusError(f"{place}: write ## intent:NAME, or synonym, lookup or regex")
        elif items and line.startswith(("-", "*", "+")) and line[1:].strip():
            items[-1].examples.append((line[1:].strip(), place))
        elif items and items[-1].kind == "lookup" and line and not line.startswith("#"):
            items[-1].examples.extend(_read_table(line, place, tables))
            items[-1] = items[-1]._replace(tables=(*items[-1].tables, line))
        elif items and line and not line.startswith("#"):
            logger.warning("%s: not '- ' and an example; skipped", place)
    return items


_Scalar = str | int | float | bool | None


class _JsonEntity(msgspec.Struct):
    start: int
    end: int
    entity: str
    value: _Scalar = None
    role: _Scalar = None
    group: _Scalar = None


class _JsonExample(msgspec.Struct):
    text: str
    intent: str | None = None
    entities: list[_JsonEntity] | None = None


class _JsonList(msgspec.Struct):
    name: str = ""
    value: _Scalar = None
    synonyms: list[str] = []
    elements: list[str] | str = []
    pattern: str = ""


class _JsonData(msgspec.Struct):
    common_examples: list[_JsonExample] = []
    entity_synonyms: list[_JsonList] = []
    lookup_tables: list[_JsonList] = []
    regex_features: list[_JsonList] = []


class _JsonFile(msgspec.Struct):
    rasa_nlu_data: _JsonData


def _parse_json(text: str, file: str, tables: LookupReader) -> Iterator[NluItem]:
    """What `rasa_nlu_data` holds, with its examples in the markup of the other two formats."""
    try:
        data = msgspec.json.decode(text, type=_JsonFile).rasa_nlu_data
    except (msgspec.DecodeError, RecursionError) as error:
        raise CorpusError(f"{file}: not Rasa's JSON ({error}); correct it") from None
    for number, example in enumerate(data.common_examples, 1):
        place = f"{file}, example {number}"
        yield NluItem("intent", example.intent or "", [(_mark_up_example(example, place), place)])
    for each in data.entity_synonyms:
        yield NluItem(
            "synonym", format_scalar(each.value) or "", [(way, file) for way in each.synonyms]
        )
    for each in data.lookup_tables:
        if isinstance(each.elements, str):
            values = _read_table(each.elements, file, tables)
            yield NluItem("lookup", each.name, values, (each.elements,))
        else:
            yield NluItem("lookup", each.name, [(value, file) for value in each.elements])
    for each in data.regex_features:
        yield NluItem("regex", each.name, [(each.pattern, file)])


def _read_table(path: str, place: str, tables: LookupReader) -> list[tuple[str, str]]:
    if (text := tables(path)) is None:
        logger.warning(
            "%s: the lookup table in %s is not read; name a project's folder that has this file",
            place,
            path,
        )
    return [(value, path) for value in map(str.strip, (text or "").split("\n")) if value]


def _mark_up_example(example: _JsonExample, place: str) -> str:
    entities = example.entities or ()
    spans = []
    for entity in entities:
        value, role, group = map(format_scalar, (entity.value, entity.role, entity.group))
        spans.append(Span(entity.start, entity.end, entity.entity, value, role, group))
    typed = {
        (entity.entity, key, str(format_scalar(value)))
        for entity in entities
        for key, value in msgspec.structs.asdict(entity).items()
        if not isinstance(value, str | None)
    }
    return format_example(checked(Utterance(text=example.text).with_spans(spans), place), typed)


def fit(utterance: Utterance) -> Utterance | None:
    """Make the utterance one line, with its spans on Rasa's tokens."""
    fitted = widen_to_tokens(to_one_line(utterance))
    return disambiguate_brackets(fitted) if fitted.text and fitted.intent else None


def write(corpus: Corpus, path: Path) -> list[str]:
    """Write YAML. Rasa maps a wording to one value everywhere, so rivals are settled first."""
    settled, contested = settle_rival_values(corpus)
    write_file(path, "\n".join(_format_yaml(settled)) + "\n")
    kept, notes = Passthrough(*corpus.resources.passthrough.get("rasa", ())), []
    if kept.has_example_metadata:
        notes.append(f"the metadata of single examples is not kept in {path.name}")
    if kept.responses:
        notes.append(f"the responses in {path.name} are copied as they were")
    if contested:
        notes.append(
            f"{len(contested):,} wordings had several values, and Rasa allows one. Each keeps "
            "the one that is twice as common as any other, or else has none: "
            + ", ".join(contested[:5])
        )
    return notes


def _format_yaml(corpus: Corpus) -> list[str]:
    resources = corpus.resources
    kept = Passthrough(*resources.passthrough.get("rasa", ()))
    metadata, lines = dict(kept.intent_metadata), ['version: "3.1"', "", "nlu:"]
    examples: dict[str, list[str]] = {}
    for utterance in corpus:
        examples.setdefault(str(utterance.intent), []).append(format_example(utterance, kept.typed))
    for intent, texts in examples.items():
        lines += format_item("intent", intent, texts, metadata.get(intent))
    lists = {"synonym": resources.synonyms, "lookup": resources.lookups, "regex": resources.regexes}
    for kind, named in lists.items():
        cleaned = merge_lists(
            (n, filter(None, map(to_printable, texts))) for n, texts in named.items()
        )
        lines += [
            line for name, texts in cleaned.items() for line in format_item(kind, name, texts)
        ]
    return [*lines, *_format_responses(kept.responses)]


def format_item(
    kind: str, name: str, texts: Iterable[str], metadata: str | None = None
) -> Iterator[str]:
    """The YAML lines of one item of the `nlu:` list."""
    # A name that starts with a digit may be a number in Rasa's YAML 1.2, though not in PyYAML's.
    style = None if name[:1].isalpha() else '"'
    yield "- " + _format_field(kind, yaml.ScalarNode(_TEXT, to_printable(name), style=style))[0]
    if metadata is not None:
        yield from ("  " + line for line in _format_field("metadata", _parse_node(metadata)))
    yield "  examples: |"
    yield from (f"    - {text}" for text in texts)


def _format_responses(sections: Iterable[str]) -> list[str]:
    nodes = [node for node in map(_parse_node, sections) if isinstance(node, yaml.MappingNode)]
    merged = [pair for node in nodes for pair in node.value]
    return ["", *_format_field("responses", yaml.MappingNode(_MAPPING, merged))] if merged else []


def _parse_node(text: str) -> yaml.Node:
    return yaml.compose(text, yaml.CSafeLoader) or yaml.ScalarNode(_TEXT, "")


def _format_field(key: str, value: yaml.Node) -> list[str]:
    field = yaml.MappingNode(_MAPPING, [(yaml.ScalarNode(_TEXT, key), value)], flow_style=False)
    text = yaml.serialize(field, allow_unicode=True, width=MAX_YAML_BYTES)
    return text.removesuffix("...\n").removesuffix("\n").split("\n")
