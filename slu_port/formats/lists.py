"""Reading the lists that a user gives a saved model: entries by label, in JSON or YAML."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_text

_MAX_BYTES = 50_000_000
_EXAMPLE = '{"area": {"Salón": ["sala de estar"]}, "city": ["Lugo", "Vigo"]}'

GivenLists = StrPath | Mapping[str, Any]
"""A file, or what it would hold."""


def read_lists(given: GivenLists) -> dict[str, dict[str, str | None]]:
    """Read, by label, the value of each wording. A wording of several entries has none."""
    place, lists = ("lists", given) if isinstance(given, Mapping) else (given, _load(Path(given)))
    if not isinstance(lists, Mapping):
        raise CorpusError(f"{place}: expected a list for each label, as in {_EXAMPLE}")
    return {label: _index(entries, f"{place}: {label}") for label, entries in lists.items()}


def _load(path: Path) -> object:
    from slu_port.formats.source import check_file_size

    check_file_size(path, _MAX_BYTES)
    text = read_text(path)
    if path.suffix.lower() == ".json" or text.lstrip().startswith('{"'):
        try:
            return msgspec.json.Decoder(float_hook=str).decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise CorpusError(f"{path}: not valid JSON ({error}); write {_EXAMPLE}") from None
    from slu_port.formats.yaml_nodes import parse_yaml

    if not (nodes := parse_yaml(text, str(path))) and "{}" not in text:
        raise CorpusError(f"{path}: the file is empty; write {_EXAMPLE}, or {{}} for no lists")
    return {label: node.to_builtins() for label, node in nodes.items()}


def _index(entries: object, place: str) -> dict[str, str | None]:
    items = entries if isinstance(entries, list | tuple) else [entries]
    mappings = [each for each in items if isinstance(each, Mapping)]
    if items is entries and _are_records(mappings):
        raise CorpusError(f"{place}: its items are records with fields; write {_EXAMPLE}")
    if isinstance(entries, str) and " " in entries.strip() and "\n" not in entries.strip():
        # YAML joins indented lines that have no dashes.
        raise CorpusError(f"{place}: {entries!r} may be one entry or several; write {_EXAMPLE}")
    plain = [each for each in items if not isinstance(each, Mapping)] if mappings else entries
    named = _list_texts(plain, place) + _list_texts([*chain(*mappings)], place)
    values: dict[str, str | None] = dict(zip(_join_lines(named), named, strict=True))
    others: dict[str, str | None] = {}
    for value, ways in chain.from_iterable(each.items() for each in mappings):
        for way in _join_lines(_list_texts(ways, f"{place}: {value}")) if ways else ():
            others[way] = str(value) if others.get(way, str(value)) == str(value) else None
    return others | values


def _are_records(items: list[Mapping[str, Any]]) -> bool:
    """Whether the keys are fields, such as `name`. As entries, each item would have its own."""
    return any(len(each) > 1 for each in items) or len({*chain(*items)}) < len(items)


def _list_texts(items: object, place: str) -> list[str]:
    if items is None or isinstance(items, str):
        return _split_block(items or "", place)
    try:
        entries = msgspec.convert(items, list[str | int | float | None])
    except msgspec.ValidationError as error:
        raise CorpusError(f"{place}: not a list of texts ({error}); write {_EXAMPLE}") from None
    return [str(each) for each in entries if each is not None]


def _split_block(text: str, place: str) -> list[str]:
    """Read a text that stands for a list. It has an entry on each line, as Rasa's tables do."""
    if "," in text and "\n" not in text:
        raise CorpusError(f"{place}: {text!r} may be one entry or several; write {_EXAMPLE}")
    return [line.strip().removeprefix("- ").strip() for line in text.splitlines() if line.strip()]


def _join_lines(texts: list[str]) -> list[str]:
    return [text.replace("\n", " ") for text in texts]
