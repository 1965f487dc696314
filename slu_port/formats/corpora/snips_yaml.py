"""Snips NLU's YAML: a document for each intent and each entity."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count

from slu_port.core.errors import CorpusError
from slu_port.formats.corpora.snips import BUILT_IN, Chunk, Entity, Said, Value
from slu_port.formats.source import Source
from slu_port.formats.values import merge_lists
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, top_fields
from slu_port.lang.example_values import slot_values

_FIELDS = {
    "intent": {"type", "name", "slots", "utterances"},
    "entity": {
        "type",
        "name",
        "values",
        "use_synonyms",
        "automatically_extensible",
        "matching_strictness",
    },
}
_DOCUMENT_START = re.compile(r"^(?:---|\.\.\.)(?=\s|$)", re.MULTILINE)
_SLOT = re.compile(r"\[([^\[\]:]++)(?::([^\[\]]++))?\](?:\(([^()]++)\))?")


def read_yaml(files: Iterable[Source]) -> tuple[list[Said], dict[str, Entity]]:
    """The examples of all these files, and the entities that they define."""
    examples, entities = list[Said](), dict[str, Entity]()
    for kind, name, fields in (document for file in files for document in _documents(file)):
        if kind == "entity":
            entities[name] = _entity(fields)
            continue
        slots = [slot.fields() for slot in fields["slots"].items()] if "slots" in fields else []
        types = {
            s["name"].text(): s["entity"].text() for s in slots if s.keys() >= {"name", "entity"}
        }
        nodes = fields["utterances"].items() if "utterances" in fields else []
        stated = {s[1]: s[2] for node in nodes for s in _SLOT.finditer(node.text()) if s[2]}
        examples += [Said(name, _chunks(node, stated | types), node.place) for node in nodes]
    _fill_slots(examples, entities)
    return examples, entities


def _documents(file: Source) -> Iterator[tuple[str, str, dict[str, Node]]]:
    """Each document's type, name and fields."""
    lines = 0
    for text in _DOCUMENT_START.split(file.text(MAX_YAML_BYTES)):
        if fields := top_fields("\n" * lines + text, file.name):
            kind, name = (fields[key].text() if key in fields else "" for key in ("type", "name"))
            if not name or fields.keys() - _FIELDS.get(kind, set()):
                raise CorpusError(
                    f"{next(iter(fields.values())).place}: a document needs a name, and `type: "
                    "intent` with utterances or `type: entity` with values; check the spelling"
                )
            yield kind, name, fields
        lines += text.count("\n")


def _entity(fields: Mapping[str, Node]) -> Entity:
    items = fields["values"].items() if "values" in fields else []
    lists = [[each.text() for each in ([item] if item.is_text else item.items())] for item in items]
    values = tuple(Value(ways[0], tuple(ways[1:])) for ways in lists if ways)
    use_synonyms, is_extensible = (
        name not in fields or fields[name].text().lower() not in ("false", "no", "off")
        for name in ("use_synonyms", "automatically_extensible")
    )
    strictness = 1.0
    with suppress(KeyError, ValueError):
        strictness = float(fields["matching_strictness"].text())
    return Entity(values, use_synonyms, is_extensible, strictness)


def _chunks(node: Node, types: Mapping[str, str]) -> list[Chunk]:
    """Snips writes `[slot:entity](words)`, and the entity and the words may be left out."""
    pieces = _SLOT.split(node.text().strip())
    chunks = [Chunk(pieces[0])]
    for slot, entity, words, after in zip(*(pieces[n::4] for n in (1, 2, 3, 4)), strict=True):
        chunks += [Chunk(words or "", entity or types.get(slot, slot), slot), Chunk(after)]
    if any("[" in text for text in pieces[::4]) or any(text[:1] == "(" for text in pieces[4::4]):
        raise CorpusError(f"{node.place}: broken slot; write it as [slot](words), or [slot]")
    return chunks


def _fill_slots(examples: Iterable[Said], entities: Mapping[str, Entity]) -> None:
    """A slot without words takes its entity's values in turn, or those of other examples."""
    slots = [(chunk, said.place) for said in examples for chunk in said.chunks if chunk.entity]
    listed = [(name, (v.value, *v.synonyms)) for name, each in entities.items() for v in each.data]
    known = merge_lists([*listed, *((str(c.entity), [c.text]) for c, _ in slots if c.text)])
    turns: dict[str, Iterator[int]] = defaultdict(count)
    for chunk, place in slots:
        if chunk.text:
            continue
        name = str(chunk.entity)
        if name not in known and not name.startswith(BUILT_IN):
            raise CorpusError(
                f"{place}: no words are known for [{chunk.slot_name}]; write them as "
                f"[{chunk.slot_name}](words), or name the folder that has the entity {name} too"
            )
        # The YAML does not say its language, so built-in types get examples that have none.
        choices = known.get(name) or slot_values(str(chunk.slot_name), name, None, "und")
        chunk.text = choices[next(turns[name]) % len(choices)]
