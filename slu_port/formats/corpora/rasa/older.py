"""Rasa's training data from before YAML: Markdown and JSON. Both are only read."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Span, Utterance, checked
from slu_port.formats.corpora.rasa.examples import example_text

logger = logging.getLogger(__name__)

_HEADING = re.compile(r"##\s*(intent|synonym|lookup|regex)\s*:\s*(.+)", re.IGNORECASE)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)

_Scalar = str | int | float | bool | None

Tables = Callable[[str], str | None]
"""Gives the text of a lookup table that is in a file of its own, if there is such a file."""


class Item(NamedTuple):
    """An intent, synonym, lookup or regex, and each of its examples with its place."""

    kind: str
    name: str
    examples: list[tuple[str, str]]


class _Entity(msgspec.Struct):
    start: int
    end: int
    entity: str
    value: _Scalar = None
    role: _Scalar = None
    group: _Scalar = None


class _Example(msgspec.Struct):
    text: str
    intent: str | None = None
    entities: list[_Entity] | None = None


class _List(msgspec.Struct):
    name: str = ""
    value: _Scalar = None
    synonyms: list[str] = []
    elements: list[str] | str = []
    pattern: str = ""


class _Data(msgspec.Struct):
    common_examples: list[_Example] = []
    entity_synonyms: list[_List] = []
    lookup_tables: list[_List] = []
    regex_features: list[_List] = []


class _File(msgspec.Struct):
    rasa_nlu_data: _Data


def markdown_items(text: str, file: str, tables: Tables) -> list[Item]:
    """Each `## kind:name` heading with the list under it."""
    items: list[Item] = []
    uncommented = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    for number, line in enumerate(map(str.strip, uncommented.split("\n")), 1):
        place = f"{file}:{number}"
        if heading := _HEADING.fullmatch(line):
            items.append(Item(heading[1].lower(), heading[2], []))
        elif line.startswith("##"):
            raise CorpusError(f"{place}: write ## intent:NAME, or synonym, lookup or regex")
        elif items and line.startswith(("-", "*", "+")) and line[1:].strip():
            items[-1].examples.append((line[1:].strip(), place))
        elif items and items[-1].kind == "lookup" and line and not line.startswith("#"):
            items[-1].examples.extend(_table(line, place, tables))
        elif items and line and not line.startswith("#"):
            logger.warning("%s: not '- ' and an example; skipped", place)
    return items


def json_items(text: str, file: str, tables: Tables) -> Iterator[Item]:
    """What `rasa_nlu_data` holds, with its examples in the markup of the other two formats."""
    try:
        data = msgspec.json.decode(text, type=_File).rasa_nlu_data
    except (msgspec.DecodeError, RecursionError) as error:
        raise CorpusError(f"{file}: not Rasa's JSON ({error}); correct it") from None
    for number, example in enumerate(data.common_examples, 1):
        place = f"{file}, example {number}"
        yield Item("intent", example.intent or "", [(_markup(example, place), place)])
    for each in data.entity_synonyms:
        yield Item("synonym", _text(each.value) or "", [(way, file) for way in each.synonyms])
    for each in data.lookup_tables:
        if isinstance(each.elements, str):
            yield Item("lookup", each.name, _table(each.elements, file, tables))
        else:
            yield Item("lookup", each.name, [(value, file) for value in each.elements])
    for each in data.regex_features:
        yield Item("regex", each.name, [(each.pattern, file)])


def _table(path: str, place: str, tables: Tables) -> list[tuple[str, str]]:
    if (text := tables(path)) is None:
        logger.warning(
            "%s: the lookup table in %s is not read; name a project's folder that has this file",
            place,
            path,
        )
    return [(value, path) for value in map(str.strip, (text or "").split("\n")) if value]


def _markup(example: _Example, place: str) -> str:
    entities = example.entities or ()
    spans = (
        Span(e.start, e.end, e.entity, _text(e.value), _text(e.role), _text(e.group))
        for e in entities
    )
    typed = {
        (entity.entity, key, str(_text(value)))
        for entity in entities
        for key, value in msgspec.structs.asdict(entity).items()
        if not isinstance(value, str | None)
    }
    return example_text(checked(Utterance(text=example.text).with_spans(spans), place), typed)


def _text(value: _Scalar) -> str | None:
    return value if isinstance(value, str | None) else msgspec.json.encode(value).decode()
