"""Reading a Rasa project's examples, value lists and categorical slots."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.errors import CorpusError
from slu_port.formats.corpora.rasa.examples import parse_example
from slu_port.formats.source import Contents, Row, Source
from slu_port.formats.values import closed_labels, distinct, implied, stated_synonyms, value_index
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, top_fields

logger = logging.getLogger(__name__)

Fields = Mapping[str, Node]

_KINDS = ("intent", "synonym", "lookup", "regex")
_WANTED_KEY = re.compile(r"""^["']?(nlu|responses|slots)["']? *:""", re.MULTILINE)


class Kept(NamedTuple):
    """What we do not interpret and write out again, as YAML text."""

    responses: tuple[str, ...] = ()
    intent_metadata: tuple[tuple[str, str], ...] = ()


class _Item(NamedTuple):
    kind: str
    name: str
    fields: Fields


def read(source: Source) -> Contents:
    """Spans get the values that Rasa's synonym mapper would give them."""
    files, domains = _files(source)
    if not any("nlu" in file for file in files):
        remedy = "name a Rasa NLU file or project, a folder with seq.in, or one corpus file"
        raise CorpusError(f"{source.name}: no YAML with an `nlu:` section; {remedy}")
    items = [_item(node) for file in files if "nlu" in file for node in file["nlu"].items()]
    synonyms, lookups = _lists(items, "synonym"), _lists(items, "lookup")
    rows = [row for item in items if item.kind == "intent" for row in _rows(item)]
    rows = _with_values(rows, synonyms)
    closed = closed_labels(row.utterance for row in rows).union(
        lookups, *map(_categorical, domains)
    )
    passthrough = {"rasa": _kept(files, items)}
    resources = Resources(synonyms, lookups, _lists(items, "regex"), closed, passthrough)
    return Contents(rows, resources=resources)


def _files(source: Source) -> tuple[list[Fields], list[Fields]]:
    """The training files and the domain files. A project's `tests/` are neither."""
    root = source.path
    if not root.is_dir():
        return [top_fields(source.text(MAX_YAML_BYTES), source.name)], []
    domains = [*root.glob("domain.y*ml"), *_yaml_under(root / "domain")]
    data = _yaml_under(root / "data" if (root / "data").is_dir() else root)
    return _parsed([path for path in data if path not in domains]), _parsed(domains)


def _yaml_under(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".yml", ".yaml"))
    return [p for p in paths if not any(n.startswith(".") for n in p.relative_to(folder).parts)]


def _parsed(paths: Sequence[Path]) -> list[Fields]:
    texts = ((Source(path).text(MAX_YAML_BYTES), str(path)) for path in paths)
    return [top_fields(text, name) for text, name in texts if _WANTED_KEY.search(text)]


def _item(node: Node) -> _Item:
    fields = node.fields()
    kind = next((kind for kind in _KINDS if kind in fields), None)
    if kind is None or not fields[kind].text() or fields.keys() - {kind, "examples", "metadata"}:
        raise CorpusError(
            f"{node.place}: an item needs a named intent, synonym, lookup or regex, then "
            "`examples: |`; check the spelling and the indentation"
        )
    return _Item(kind, fields[kind].text(), fields)


def _examples(item: _Item) -> Iterator[tuple[str, str]]:
    """Each example with its place, from a block of lines or from a list."""
    examples = item.fields.get("examples")
    if examples is None:
        return
    if examples.is_text:
        yield from _block_lines(examples)
        return
    for example in examples.items():
        fields = {"text": example} if example.is_text else example.fields()
        if "text" not in fields:
            raise CorpusError(f"{example.place}: no `text`; write `examples: |` above plain lines")
        if "metadata" in fields:
            logger.warning("%s: this example's metadata is not kept", example.place)
        yield fields["text"].text().strip(), example.place


def _block_lines(block: Node) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(map(str.strip, block.text().split("\n")), block.line + 1):
        if line.startswith("-") and line[1:]:
            yield line[1:].strip(), f"{block.file}:{number}"
        elif line and not line.startswith("#"):
            logger.warning(
                "%s:%d: not '- ' and an example; skipped, as in Rasa", block.file, number
            )


def _lists(items: Sequence[_Item], kind: str) -> dict[str, tuple[str, ...]]:
    of_kind = (item for item in items if item.kind == kind)
    return distinct((item.name, (text for text, _ in _examples(item))) for item in of_kind)


def _rows(item: _Item) -> Iterator[Row]:
    for text, place in _examples(item):
        utterance, several = parse_example(text, place)
        if several:
            logger.warning("%s: several entities on the same words; the first is kept", place)
        yield Row(replace(utterance, intent=item.name), place)


def _with_values(rows: Sequence[Row], synonyms: Mapping[str, Sequence[str]]) -> list[Row]:
    stated = stated_synonyms(row.utterance for row in rows)
    index = value_index(distinct([*stated.items(), *synonyms.items()]))
    return [
        Row(said.with_spans(implied(span, said.surface(span), index) for span in said.spans), place)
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


def _kept(files: Sequence[Fields], items: Sequence[_Item]) -> Kept:
    return Kept(
        tuple(file["responses"].source() for file in files if "responses" in file),
        tuple(
            (item.name, item.fields["metadata"].source())
            for item in items
            if item.kind == "intent" and "metadata" in item.fields
        ),
    )
