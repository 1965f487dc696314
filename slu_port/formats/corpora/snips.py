"""Snips NLU's data sets. A slot name is our label, and its entity is kept for writing.

Its JSON is read and written. Its YAML, which has a document for each intent and each entity, and
the JSON of its 2017 benchmark are only read.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import read_bytes, write_file
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.core.written import is_ours, is_output_folder
from slu_port.formats.built_ins import find_kinds
from slu_port.formats.source import Contents, FileRow, SourceFile, check_file_size
from slu_port.formats.values import collect_synonyms, index_values, merge_lists, with_listed_value
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, parse_yaml
from slu_port.lang.tokens import normalise
from slu_port.lang.words import list_slot_values

_BUILT_IN = "snips/"
_BENCHMARK_FILE = re.compile(r"(train|validate)_(.+?)(_full)?\.json")
_BENCHMARK_ROWS = rb'\[\s*\{\s*"data"'
_HALF_AN_EMOJI = re.compile(rb"\xed[\xa0-\xaf]")
_DOCUMENT_START = re.compile(r"^(?:---|\.\.\.)(?=\s|$)", re.MULTILINE)
_SLOT = re.compile(r"\[([^\[\]:]++)(?::([^\[\]]++))?\](?:\(([^()]++)\))?")
_ENTITY_SETTINGS = ("use_synonyms", "automatically_extensible", "matching_strictness")
_YAML_FIELDS = {
    "intent": {"type", "name", "slots", "utterances"},
    "entity": {"type", "name", "values", *_ENTITY_SETTINGS},
}


class _Chunk(msgspec.Struct, omit_defaults=True):
    """A stretch of an utterance, which may fill a slot."""

    text: str
    entity: str | None = None
    slot_name: str | None = None


class _JsonExample(msgspec.Struct):
    data: list[_Chunk]


class _Intent(msgspec.Struct):
    utterances: list[msgspec.Raw]


class _Value(msgspec.Struct):
    """One of an entity's values."""

    value: str
    synonyms: tuple[str, ...] = ()


class _Entity(msgspec.Struct):
    """A list of values, and how Snips matches them."""

    data: tuple[_Value, ...] = ()
    use_synonyms: bool = True
    automatically_extensible: bool = True
    matching_strictness: float = 1.0

    def synonyms(self) -> dict[str, tuple[str, ...]]:
        """Every listed value, with its other wordings if they are used."""
        return {item.value: item.synonyms * self.use_synonyms for item in self.data}


class _Dataset(msgspec.Struct):
    intents: dict[str, _Intent]
    entities: dict[str, _Entity] = {}
    language: str | None = None


class _Kept(msgspec.Struct):
    """The source's entities, and the entity of each intent's slots."""

    entities: dict[str, _Entity] = {}
    slots: dict[str, dict[str, str]] = {}

    def entity_of(self, intent: str | None, label: str) -> str:
        return self.slots.get(intent or "", {}).get(label, label)

    def uses(self) -> list[tuple[str, str]]:
        return [(label, name) for slots in self.slots.values() for label, name in slots.items()]


class _Example(NamedTuple):
    """One example, from any kind of file."""

    intent: str
    chunks: list[_Chunk]
    place: str
    partition: str | None = None


def read(source: SourceFile) -> Contents:
    """Read a file or a folder. Spans get the values that their entity's list gives them."""
    is_folder = source.path.is_dir()
    files = [source.beside(path) for path in find_files(source.path)] if is_folder else [source]
    language, entities, examples = None, dict[str, _Entity](), list[_Example]()
    if not all(map(_is_json, files)):
        examples, entities = _read_yaml(files)
    else:
        for file in files:
            dataset = _decode_dataset(text := read_json_bytes(file), file.name)
            language, entities = dataset.language, dataset.entities
            is_dev = file.path.name.startswith("validate")
            partition = ("dev" if is_dev else "train") if is_folder else None
            examples += (
                _Example(*each, partition) for each in _read_json_examples(dataset, text, file.name)
            )
    kept, rows = _Kept(entities), []
    indexes = {name: index_values(entity.synonyms()) for name, entity in entities.items()}
    for intent, chunks, place, partition in examples:
        named = {c.slot_name: c.entity for c in chunks if c.slot_name and c.entity}
        kept.slots.setdefault(intent, {}).update(named)
        segments = [_make_segment(chunk, indexes) for chunk in chunks]
        rows.append(
            FileRow(Utterance(text="", intent=intent).with_segments(segments), place, partition)
        )
    return Contents(rows, language, _make_resources(kept))


def find_files(folder: Path) -> list[Path]:
    """A folder's YAML data set, or its benchmark files. Of two sizes, the full one is taken."""
    inside = [each for each in folder.glob("[!.]*/") if not is_output_folder(each)]
    paths = sorted(p for each in (folder, *inside) for p in each.glob("[!.]*.*") if p.is_file())
    found = [
        path
        for path in paths
        if path.suffix in (".yml", ".yaml")
        and _head_matches(path, rb"(?m)^type *: *.?(intent|entity)\b")
    ]
    benchmark = {
        (name[1], name[2]): path
        for path in paths
        if (name := _BENCHMARK_FILE.fullmatch(path.name)) and _head_matches(path, _BENCHMARK_ROWS)
    }
    return [path for path in found or benchmark.values() if not is_ours(path)]


def is_dataset(top: Mapping[str, msgspec.Raw]) -> bool:
    """Whether a JSON file's keys are those of a data set, or the intents of a benchmark file."""
    if "intents" in top:
        return bytes(top["intents"]).startswith(b"{")
    return bool(top) and all(re.match(_BENCHMARK_ROWS, bytes(rows)) for rows in top.values())


def read_json_bytes(source: SourceFile) -> bytes:
    """A JSON file as UTF-8. An emoji may be spelt as UTF-16's two halves, as in the benchmark."""
    check_file_size(source.path)
    if source.path.is_file() and _HALF_AN_EMOJI.search(data := read_bytes(source.path)):
        with suppress(UnicodeError):
            halves = data.decode("utf-8-sig", "surrogatepass")
            return halves.encode("utf-16", "surrogatepass").decode("utf-16").encode()
    return source.text().encode()


def fit(utterance: Utterance) -> Utterance | None:
    """Leave out an utterance that has no intent or no words."""
    return utterance if utterance.intent and utterance.text.strip() else None


def write(corpus: Corpus, path: Path) -> list[str]:
    """Write JSON. A label that came from another format gets an entity of its own name."""
    kept = msgspec.convert(corpus.resources.passthrough.get("snips", {}), _Kept)
    examples: dict[str, list[_JsonExample]] = defaultdict(list)
    for row in corpus:
        chunks = [
            _Chunk(text, kept.entity_of(row.intent, span.label), span.label)
            if span
            else _Chunk(text)
            for text, span in row.segments()
        ]
        examples[str(row.intent)].append(_JsonExample(chunks))
    dataset = {
        "language": _format_language(corpus),
        "intents": {intent: {"utterances": own} for intent, own in examples.items()},
        "entities": _make_entities(corpus, kept),
    }
    write_file(path, msgspec.json.format(msgspec.json.encode(dataset)) + b"\n")
    return [] if corpus.language else ["the language is not known, and Snips needs it; give --lang"]


def _is_json(file: SourceFile) -> bool:
    return file.path.suffix.lower() == ".json" or file.first_line().startswith("{")


def _head_matches(path: Path, pattern: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return re.search(pattern, file.read(4096).removeprefix(b"\xef\xbb\xbf")) is not None
    return False


def _decode_dataset(text: bytes, name: str) -> _Dataset:
    if "intents" in _decode(text, dict[str, msgspec.Raw], name):
        return _decode(text, _Dataset, name)
    lists = _decode(text, dict[str, list[msgspec.Raw]], name)
    return _Dataset({intent: _Intent(utterances) for intent, utterances in lists.items()})


def _decode(text: bytes | msgspec.Raw, kind: type[Any], place: str) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise CorpusError(
            f"{place}: not a Snips data set ({error}); correct it, or write JSON lines, "
            "with one utterance on each line"
        ) from None


def _read_json_examples(
    dataset: _Dataset, text: bytes, name: str
) -> Iterator[tuple[str, list[_Chunk], str]]:
    """Each example's intent, chunks and place. Its line is found by searching the text for it."""
    position, line = 0, 1
    for intent, content in dataset.intents.items():
        for raw in content.utterances:
            start = max(text.find(bytes(raw), position), position)
            line += text.count(b"\n", position, start + 1)
            position, place = start + 1, f"{name}:{line}"
            yield intent, _decode(raw, _JsonExample, place).data, place


def _make_segment(chunk: _Chunk, indexes: Mapping[str, Mapping[str, str]]) -> Segment:
    if not (label := chunk.slot_name or chunk.entity):
        return Segment(chunk.text, None)
    index = indexes.get(chunk.entity or label, {})
    return Segment(chunk.text, with_listed_value(Span(0, 0, label), chunk.text, index))


def _make_resources(kept: _Kept) -> Resources:
    used = [(label, kept.entities[name]) for label, name in kept.uses() if name in kept.entities]
    fixed = {label for label, entity in used if entity.data or not entity.automatically_extensible}
    built_in = {label for label, name in kept.uses() if name.startswith(_BUILT_IN)}
    return Resources(
        synonyms=merge_lists(
            p for entity in kept.entities.values() for p in entity.synonyms().items()
        ),
        lookups=merge_lists((label, entity.synonyms()) for label, entity in used),
        closed_labels=frozenset(fixed),
        open_labels=frozenset(built_in),
        kinds=find_kinds(kept.uses()),
        passthrough={"snips": msgspec.to_builtins(kept)},
    )


def _format_language(corpus: Corpus) -> str | None:
    """The corpus's language as Snips writes it, with a region only for Portuguese."""
    if corpus.language is None:
        return None
    language, _, region = corpus.language.lower().replace("-", "_").partition("_")
    return f"pt_{region or 'br'}" if language == "pt" else language


def _make_entities(corpus: Corpus, kept: _Kept) -> dict[str, object]:
    uses = [(s.label, kept.entity_of(row.intent, s.label)) for row in corpus for s in row.spans]
    uses += kept.uses()
    uses += [(label, label) for label in corpus.resources.lookups.keys() - dict(uses).keys()]
    labels = merge_lists((name, [label]) for label, name in uses)
    return {
        name: {}
        if name.startswith(_BUILT_IN)
        else _extend_entity(kept.entities.get(name, _Entity()), labels.get(name, ()), corpus)
        for name in sorted({*kept.entities, *labels})
    }


def _extend_entity(original: _Entity, labels: tuple[str, ...], corpus: Corpus) -> _Entity:
    """Add the corpus's wordings to an entity, as synonyms of the values that it has."""
    known = corpus.resources.synonyms
    stated = merge_lists(
        pair for label in labels for pair in collect_synonyms(corpus, label).items()
    )
    listed = [item for label in labels for item in corpus.resources.lookups.get(label, ())]
    canonical = [*original.synonyms(), *stated, *(item for item in listed if item in known)]
    ways = {value: (*known.get(value, ()), *stated.get(value, ())) for value in canonical}
    index = index_values(ways)
    ways |= {item: () for item in listed if normalise(item) not in index}
    data = tuple(
        _Value(value, _list_other_wordings(value, others)) for value, others in ways.items()
    )
    use_synonyms = original.use_synonyms or any(item.synonyms for item in data)
    return msgspec.structs.replace(original, data=data, use_synonyms=use_synonyms)


def _list_other_wordings(value: str, ways: tuple[str, ...]) -> tuple[str, ...]:
    """The wordings that differ from the value and each other by more than case."""
    firsts: dict[str, str] = {}
    for way in (value, *ways):
        firsts.setdefault(normalise(way), way)
    return tuple(firsts.values())[1:]


def _read_yaml(files: Iterable[SourceFile]) -> tuple[list[_Example], dict[str, _Entity]]:
    """The examples of all these files, and the entities that they define."""
    examples, entities = list[_Example](), dict[str, _Entity]()
    for kind, name, fields in chain.from_iterable(map(_read_yaml_documents, files)):
        if kind == "entity":
            entities[name] = _parse_yaml_entity(fields)
            continue
        slots = [slot.fields() for slot in fields["slots"].items()] if "slots" in fields else []
        types = {
            s["name"].text(): s["entity"].text() for s in slots if s.keys() >= {"name", "entity"}
        }
        nodes = fields["utterances"].items() if "utterances" in fields else []
        stated = {s[1]: s[2] for node in nodes for s in _SLOT.finditer(node.text()) if s[2]}
        examples += [
            _Example(name, _parse_chunks(node, stated | types), node.place) for node in nodes
        ]
    _fill_slots(examples, entities)
    return examples, entities


def _read_yaml_documents(file: SourceFile) -> Iterator[tuple[str, str, dict[str, Node]]]:
    """Each document's type, name and fields."""
    lines = 0
    for text in _DOCUMENT_START.split(file.text(MAX_YAML_BYTES)):
        if fields := parse_yaml("\n" * lines + text, file.name):
            kind, name = (fields[key].text() if key in fields else "" for key in ("type", "name"))
            if not name or fields.keys() - _YAML_FIELDS.get(kind, set()):
                raise CorpusError(
                    f"{next(iter(fields.values())).place}: a document needs a name, and `type: "
                    "intent` with utterances or `type: entity` with values; check the spelling"
                )
            yield kind, name, fields
        lines += text.count("\n")


def _parse_yaml_entity(fields: Mapping[str, Node]) -> _Entity:
    items = fields["values"].items() if "values" in fields else []
    lists = [[each.text() for each in ([item] if item.is_text else item.items())] for item in items]
    values = tuple(_Value(ways[0], tuple(ways[1:])) for ways in lists if ways)
    use_synonyms, is_extensible = (
        name not in fields or fields[name].text().lower() not in ("false", "no", "off")
        for name in ("use_synonyms", "automatically_extensible")
    )
    strictness = 1.0
    with suppress(KeyError, ValueError):
        strictness = float(fields["matching_strictness"].text())
    return _Entity(values, use_synonyms, is_extensible, strictness)


def _parse_chunks(node: Node, types: Mapping[str, str]) -> list[_Chunk]:
    """Cut an example at each `[slot:entity](words)`. The entity and the words may be left out."""
    pieces = _SLOT.split(node.text().strip())
    chunks = [_Chunk(pieces[0])]
    for slot, entity, words, after in zip(*(pieces[n::4] for n in (1, 2, 3, 4)), strict=True):
        chunks += [_Chunk(words or "", entity or types.get(slot, slot), slot), _Chunk(after)]
    if any("[" in text for text in pieces[::4]) or any(text[:1] == "(" for text in pieces[4::4]):
        raise CorpusError(f"{node.place}: broken slot; write it as [slot](words), or [slot]")
    return chunks


def _fill_slots(examples: Iterable[_Example], entities: Mapping[str, _Entity]) -> None:
    """Give slots without words their entity's values in turn, or those of other examples."""
    slots = [
        (chunk, example.place) for example in examples for chunk in example.chunks if chunk.entity
    ]
    listed = [(name, (v.value, *v.synonyms)) for name, each in entities.items() for v in each.data]
    known = merge_lists([*listed, *((str(c.entity), [c.text]) for c, _ in slots if c.text)])
    turns: dict[str, Iterator[int]] = defaultdict(count)
    for chunk, place in slots:
        if chunk.text:
            continue
        name = str(chunk.entity)
        if name not in known and not name.startswith(_BUILT_IN):
            raise CorpusError(
                f"{place}: no words are known for [{chunk.slot_name}]; write them as "
                f"[{chunk.slot_name}](words), or name the folder that has the entity {name} too"
            )
        # The YAML does not say its language, so built-in types get examples that have none.
        choices = known.get(name) or list_slot_values(str(chunk.slot_name), name, None, "und")
        chunk.text = choices[next(turns[name]) % len(choices)]
