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
    plain, mappings = _sort_items(entries, place)
    # YAML joins indented lines that have no dashes, so among entries a space is in doubt too.
    named = _list_texts(plain, place, doubtful=", ") + _list_texts([*chain(*mappings)], place)
    values: dict[str, str | None] = dict(zip(_join_lines(named), named, strict=True))
    others: dict[str, str | None] = {}
    for value, ways in chain.from_iterable(each.items() for each in mappings):
        for way in _join_lines(_list_texts(ways, f"{place}: {value}")) if ways else ():
            others[way] = str(value) if others.get(way, str(value)) == str(value) else None
    return others | values


def _sort_items(entries: object, place: str) -> tuple[object, list[Mapping[str, Any]]]:
    """Set a label's plain entries apart from those that come with other wordings."""
    if isinstance(entries, Mapping):
        return None, [entries]
    if not isinstance(entries, list | tuple):
        return entries, []
    mappings = [each for each in entries if isinstance(each, Mapping)]
    # An entry is the one key of its item, while a field such as `name` is in many.
    if any(len(each) > 1 for each in mappings) or len({*chain(*mappings)}) < len(mappings):
        raise CorpusError(f"{place}: its items are records with fields; write {_EXAMPLE}")
    return [each for each in entries if not isinstance(each, Mapping)], mappings


def _list_texts(items: object, place: str, doubtful: str = ",") -> list[str]:
    if items is None or isinstance(items, str):
        return _split_block(items or "", place, doubtful)
    try:
        entries = msgspec.convert(items, list[str | int | float | None])
    except msgspec.ValidationError as error:
        raise CorpusError(f"{place}: not a list of texts ({error}); write {_EXAMPLE}") from None
    return [str(each) for each in entries if each is not None]


def _split_block(text: str, place: str, doubtful: str) -> list[str]:
    """Read a text that stands for a list. It has an entry on each line, as Rasa's tables do.

    A lone line with no dash is refused if it has a `doubtful` character, which may part entries.
    """
    text = text.strip()
    is_block = "\n" in text or text.startswith("- ")
    if not is_block and not set(doubtful).isdisjoint(text):
        raise CorpusError(f"{place}: {text!r} may be one entry or several; write {_EXAMPLE}")
    return [line.strip().removeprefix("- ").strip() for line in text.splitlines() if line.strip()]


def _join_lines(texts: list[str]) -> list[str]:
    return [text.replace("\n", " ") for text in texts]
