"""Reading a Rasa project's examples, value lists and categorical slots."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.errors import CorpusError
from slu_port.formats.corpora.rasa.examples import Typed, parse_example, typed_attributes
from slu_port.formats.corpora.rasa.older import Item, Tables, json_items, markdown_items
from slu_port.formats.source import Contents, Row, Source
from slu_port.formats.values import merge_lists, stated_synonyms, value_index, with_listed_value
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, top_fields

logger = logging.getLogger(__name__)

Fields = Mapping[str, Node]

_KINDS = ("intent", "synonym", "lookup", "regex")
MARKDOWN = re.compile(r"^##\s*(intent|synonym|lookup|regex)\s*:", re.MULTILINE | re.IGNORECASE)
_FIRST_LINE = re.compile(r"^( *)(?!---)[^\s#%]", re.MULTILINE)
JSON = re.compile(r'"rasa_nlu_data"\s*:')


class Kept(NamedTuple):
    """What we do not interpret and write out again. The first two are YAML text."""

    responses: tuple[str, ...] = ()
    intent_metadata: tuple[tuple[str, str], ...] = ()
    typed: Typed = ()
    has_example_metadata: bool = False


def read(source: Source) -> Contents:
    """Read one file of training data."""
    return read_files({source.name: source.text(MAX_YAML_BYTES)}, (), source.name)


def has_section(text: str, keys: str) -> bool:
    """Whether YAML has one of these keys at its top, told without parsing it."""
    indent = first[1] if (first := _FIRST_LINE.search(text)) else ""
    return re.search(rf"""^{indent}["']?({keys})["']? *:""", text, re.MULTILINE) is not None


def is_older(text: str) -> bool:
    """Whether training data is in Markdown or JSON."""
    return not has_section(text, "nlu|responses") and bool(
        JSON.search(text) or MARKDOWN.search(text)
    )


def read_files(
    texts: Mapping[str, str], domains: Iterable[Fields], place: str, tables: Tables = lambda _: None
) -> Contents:
    """Training files by their names. Spans get the values that Rasa's synonym mapper would give."""
    items: list[Item] = []
    responses, metadata, has_example_metadata = [], [], False
    for name, text in texts.items():
        if is_older(text):
            items += (markdown_items if MARKDOWN.search(text) else json_items)(text, name, tables)
            continue
        top = top_fields(text, name)
        responses += [top["responses"].source()] if "responses" in top else []
        for node in top["nlu"].items() if "nlu" in top else ():
            items.append(item := yaml_item(node))
            listed = node.fields().get("examples")
            examples = () if listed is None or listed.is_text else listed.items()
            has_example_metadata |= any(
                not e.is_text and "metadata" in e.fields() for e in examples
            )
            if item.kind == "intent" and "metadata" in node.fields():
                metadata.append((item.name, node.fields()["metadata"].source()))
    if not items:
        remedy = "name a Rasa NLU file or project, a folder with seq.in, or one corpus file"
        raise CorpusError(f"{place}: no YAML with an `nlu:` section; {remedy}")
    intents = [item for item in items if item.kind == "intent"]
    synonyms, lookups = _lists(items, "synonym"), _lists(items, "lookup")
    rows = _with_values([row for item in intents for row in _rows(item)], synonyms)
    typed = {
        each for item in intents for text, _ in item.examples for each in typed_attributes(text)
    }
    closed = frozenset[str]().union(*map(_categorical, domains))
    kept = Kept(tuple(responses), tuple(metadata), tuple(sorted(typed)), has_example_metadata)
    resources = Resources(synonyms, lookups, _lists(items, "regex"), closed, {"rasa": kept})
    return Contents(rows, resources=resources)


def yaml_item(node: Node) -> Item:
    """One item of the `nlu:` list."""
    fields = node.fields()
    kind = next((kind for kind in _KINDS if kind in fields), None)
    if kind is None or not fields[kind].text() or fields.keys() - {kind, "examples", "metadata"}:
        raise CorpusError(
            f"{node.place}: an item needs a named intent, synonym, lookup or regex, then "
            "`examples: |`; check the spelling and the indentation"
        )
    return Item(kind, fields[kind].text(), list(_examples(fields.get("examples"))))


def _examples(examples: Node | None) -> Iterator[tuple[str, str]]:
    """Each example with its place, from a block of lines or from a list."""
    if examples is None:
        return
    if examples.is_text:
        yield from _block_lines(examples)
        return
    for example in examples.items():
        fields = {"text": example} if example.is_text else example.fields()
        if "text" not in fields:
            raise CorpusError(f"{example.place}: no `text`; write `examples: |` above plain lines")
        yield fields["text"].text().strip(), example.place


def _block_lines(block: Node) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(map(str.strip, block.text().split("\n")), block.line + 1):
        if line.startswith("-") and line[1:]:
            yield line[1:].strip(), f"{block.file}:{number}"
        elif line and not line.startswith("#"):
            logger.warning(
                "%s:%d: not '- ' and an example; skipped, as in Rasa", block.file, number
            )


def _lists(items: Sequence[Item], kind: str) -> dict[str, tuple[str, ...]]:
    of_kind = (item for item in items if item.kind == kind)
    return merge_lists((item.name, (text for text, _ in item.examples)) for item in of_kind)


def _rows(item: Item) -> Iterator[Row]:
    for text, place in item.examples:
        utterance, several = parse_example(text, place)
        if several:
            logger.warning("%s: several entities on the same words; the first is kept", place)
        yield Row(replace(utterance, intent=item.name or None), place)


def _with_values(rows: Sequence[Row], synonyms: Mapping[str, Sequence[str]]) -> list[Row]:
    stated = stated_synonyms(row.utterance for row in rows)
    index = value_index(merge_lists([*stated.items(), *synonyms.items()]))
    return [
        Row(
            said.with_spans(
                with_listed_value(span, said.surface(span), index) for span in said.spans
            ),
            place,
        )
        for said, place in ((row.utterance, row.place) for row in rows)
    ]


def _categorical(domain: Fields) -> Iterator[str]:
    """The entities that fill a domain's categorical slots."""
    for name, slot in domain["slots"].fields().items() if "slots" in domain else ():
        fields = slot.fields()
        if "type" in fields and fields["type"].text() == "categorical":
            mappings = (
                [m.fields() for m in fields["mappings"].items()] if "mappings" in fields else []
            )
            yield from [m["entity"].text() for m in mappings if "entity" in m] or [name]
