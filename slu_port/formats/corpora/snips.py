"""Snips NLU's JSON data sets. A slot name is our label, and its entity is kept for writing."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.tokens import normalise
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.source import Contents, Row, Source
from slu_port.formats.values import closed_labels, distinct, implied, stated_synonyms, value_index

_BUILT_IN = "snips/"


class _Chunk(msgspec.Struct, omit_defaults=True):
    text: str
    entity: str | None = None
    slot_name: str | None = None


class _Example(msgspec.Struct):
    data: list[_Chunk]


class _Intent(msgspec.Struct):
    utterances: list[msgspec.Raw]


class _Value(msgspec.Struct):
    value: str
    synonyms: tuple[str, ...] = ()


class _Entity(msgspec.Struct):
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


def read(source: Source) -> Contents:
    """Spans get the values that their entity's list gives them."""
    text = source.text().encode()
    dataset = _decoded(text, _Dataset, source.name)
    kept, rows = _Kept(dataset.entities), []
    indexes = {name: value_index(entity.synonyms()) for name, entity in dataset.entities.items()}
    for intent, chunks, place in _examples(dataset, text, source.name):
        named = {c.slot_name: c.entity for c in chunks if c.slot_name and c.entity}
        kept.slots.setdefault(intent, {}).update(named)
        segments = [_segment(chunk, indexes) for chunk in chunks]
        rows.append(Row(Utterance(text="", intent=intent).with_segments(segments), place))
    return Contents(rows, dataset.language, _resources(kept, rows))


def fit(utterance: Utterance) -> Utterance | None:
    """Values are held as the synonyms of an entity. Ids, roles and groups are not held."""
    spans = tuple(Span(span.start, span.end, span.label, span.value) for span in utterance.spans)
    fitted = Utterance(text=utterance.text, intent=utterance.intent, spans=spans)
    return fitted if fitted.intent and fitted.text.strip() else None


def write(corpus: Corpus, path: Path) -> list[str]:
    """A label that came from another format gets an entity of its own name."""
    kept = msgspec.convert(corpus.resources.passthrough.get("snips", {}), _Kept)
    intents: dict[str, dict[str, list[_Example]]] = {}
    for row in corpus:
        chunks = [
            _Chunk(text, kept.entity_of(row.intent, span.label), span.label)
            if span
            else _Chunk(text)
            for text, span in row.segments()
        ]
        intents.setdefault(str(row.intent), {"utterances": []})["utterances"].append(
            _Example(chunks)
        )
    dataset = {
        "language": _language(corpus),
        "intents": intents,
        "entities": _entities(corpus, kept),
    }
    write_file(path, msgspec.json.format(msgspec.json.encode(dataset)) + b"\n")
    return [] if corpus.language else ["the language is not known, and Snips needs it; give --lang"]


def _decoded(text: bytes | msgspec.Raw, kind: type[Any], place: str) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise CorpusError(
            f"{place}: not a Snips data set ({error}); correct it, or write JSON lines, "
            "with one utterance on each line"
        ) from None


def _examples(dataset: _Dataset, text: bytes, name: str) -> Iterator[tuple[str, list[_Chunk], str]]:
    """Each example is found again in the text, for its line number."""
    position, line = 0, 1
    for intent, content in dataset.intents.items():
        for raw in content.utterances:
            start = max(text.find(bytes(raw), position), position)
            line += text.count(b"\n", position, start + 1)
            position, place = start + 1, f"{name}:{line}"
            yield intent, _decoded(raw, _Example, place).data, place


def _segment(chunk: _Chunk, indexes: Mapping[str, Mapping[str, str]]) -> Segment:
    if not (label := chunk.slot_name or chunk.entity):
        return Segment(chunk.text, None)
    index = indexes.get(chunk.entity or label, {})
    return Segment(chunk.text, implied(Span(0, 0, label), chunk.text, index))


def _resources(kept: _Kept, rows: list[Row]) -> Resources:
    used = [(label, kept.entities[name]) for label, name in kept.uses() if name in kept.entities]
    fixed = {label for label, entity in used if entity.data or not entity.automatically_extensible}
    built_in = {label for label, name in kept.uses() if name.startswith(_BUILT_IN)}
    return Resources(
        synonyms=distinct(
            p for entity in kept.entities.values() for p in entity.synonyms().items()
        ),
        lookups=distinct((label, entity.synonyms()) for label, entity in used),
        closed_labels=(closed_labels(row.utterance for row in rows) | fixed) - built_in,
        passthrough={"snips": msgspec.to_builtins(kept)},
    )


def _language(corpus: Corpus) -> str | None:
    """Snips names a region only for Portuguese."""
    if corpus.language is None:
        return None
    language, _, region = corpus.language.lower().replace("-", "_").partition("_")
    return f"pt_{region or 'br'}" if language == "pt" else language


def _entities(corpus: Corpus, kept: _Kept) -> dict[str, object]:
    uses = [(s.label, kept.entity_of(row.intent, s.label)) for row in corpus for s in row.spans]
    uses += kept.uses()
    uses += [(label, label) for label in corpus.resources.lookups.keys() - dict(uses).keys()]
    labels = distinct((name, [label]) for label, name in uses)
    return {
        name: {}
        if name.startswith(_BUILT_IN)
        else _entity(kept.entities.get(name, _Entity()), labels.get(name, ()), corpus)
        for name in sorted({*kept.entities, *labels})
    }


def _entity(original: _Entity, labels: tuple[str, ...], corpus: Corpus) -> _Entity:
    """The source's values stay canonical, and new wordings become their synonyms."""
    known = corpus.resources.synonyms
    stated = distinct(pair for label in labels for pair in stated_synonyms(corpus, label).items())
    listed = [item for label in labels for item in corpus.resources.lookups.get(label, ())]
    canonical = [*original.synonyms(), *stated, *(item for item in listed if item in known)]
    ways = {value: (*known.get(value, ()), *stated.get(value, ())) for value in canonical}
    index = value_index(ways)
    ways |= {item: () for item in listed if normalise(item) not in index}
    data = tuple(_Value(value, _other_wordings(value, others)) for value, others in ways.items())
    use_synonyms = original.use_synonyms or any(item.synonyms for item in data)
    return msgspec.structs.replace(original, data=data, use_synonyms=use_synonyms)


def _other_wordings(value: str, ways: tuple[str, ...]) -> tuple[str, ...]:
    """Snips ignores case, so each wording is listed once."""
    firsts: dict[str, str] = {}
    for way in (value, *ways):
        firsts.setdefault(normalise(way), way)
    return tuple(firsts.values())[1:]
