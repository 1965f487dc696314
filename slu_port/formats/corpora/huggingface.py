"""What lies beside a Hugging Face data set's rows: its other splits, and the names of its tags."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import read_text
from slu_port.core.written import is_ours, is_output_folder
from slu_port.formats.source import ROLES, normalise_partition
from slu_port.formats.table import RECORD_SUFFIXES, UNDECODABLE, normalise_column, read_parquet_card

_SHARD = re.compile(r"-\d+-of-\d+.*")
_NAME_FILES = ("labels.txt", "tags.txt", "label.json", "labels.json", "config.json")


def find_split_files(folder: Path) -> dict[Path, str]:
    """The files, here or under `data/`, that are named for a partition and are not our output."""
    folders = [folder] + [folder / "data"] * (not is_output_folder(folder / "data"))
    files, kinds = {}, set()
    for path in sorted(path for each in folders for path in each.glob("[!.~]*")):
        parts = [
            normalise_partition(part) for part in re.split(r"[\W_]", _SHARD.sub("", path.stem))
        ]
        role = next((part for part in parts if part in ROLES), None)
        if role and path.suffix.lower() in RECORD_SUFFIXES and path.is_file() and not is_ours(path):
            files[path] = role
            kinds.add((*(part for part in parts if part != role), path.suffix))
    if len(kinds) > 1:
        names = ", ".join(path.name for path in list(files)[:4])
        raise CorpusError(f"{folder}: {names} may be several corpora; name the file to read")
    return files


def read_class_names(path: Path) -> dict[str, list[str]]:
    """The names of each column's numbers. Those under `*` are for whichever column holds tags."""
    names: dict[str, list[str]] = {}
    for features in _read_features(path):
        for column, feature in features.items():
            if found := _find_names(feature):
                names.setdefault(normalise_column(str(column)), found)
    listed = (path.with_name(name) for name in _NAME_FILES if path.with_name(name).is_file())
    return names | next(({"*": found} for found in map(_read_names, listed) if found), {})


def _read_features(path: Path) -> Iterator[dict[str, Any]]:
    """Descriptions of the columns: from the file itself, `dataset_info.json` and the card."""
    cards = [read_parquet_card(path)] if path.suffix.lower() == ".parquet" else []
    folders = path.absolute().parents[:2]
    cards += [read_text(f).encode() for each in folders for f in each.glob("dataset_info*.json")]
    for card in cards:
        with suppress(*UNDECODABLE):
            yield from _find_shared_config(list(_find_under("features", msgspec.json.decode(card))))
    for readme in (each / "README.md" for each in folders if (each / "README.md").is_file()):
        with suppress(CorpusError, KeyError, TypeError):
            if front := re.match(r"---\n(.*?)\n---", read_text(readme), re.DOTALL):
                from slu_port.formats.yaml_nodes import parse_yaml  # JSON lines need no PyYAML

                info = parse_yaml(front[1], str(readme))["dataset_info"].to_builtins()
                configs = _find_under("features", info)
                yield from _find_shared_config(
                    [{item["name"]: item for item in config} for config in configs]
                )


def _find_shared_config(configs: list[Any]) -> list[dict[str, Any]]:
    """The one description that all configurations share. If they differ, none can be trusted."""
    return configs[:1] if all(isinstance(c, dict) and c == configs[0] for c in configs) else []


def _find_under(key: str, value: Any) -> Iterator[Any]:
    """The values of a key, at any depth."""
    if isinstance(value, dict) and key in value:
        yield value[key]
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _find_under(key, inner)


def _find_names(feature: Any) -> list[str]:
    return _order_names(next(_find_under("names", feature), None))


def _read_names(path: Path) -> list[str]:
    text = read_text(path)
    if path.suffix == ".txt":
        return [line.strip() for line in text.strip().split("\n")]
    try:
        value = msgspec.json.decode(text)
    except UNDECODABLE:
        return []
    return _order_names(next(_find_under("id2label", value), value))


def _order_names(names: Any) -> list[str]:
    """List names by their numbers, from a list or from a mapping in either direction."""
    if not isinstance(names, dict):
        return list(map(str, names)) if isinstance(names, list) else []
    for numbered in ({str(k): v for k, v in names.items()}, {str(v): k for k, v in names.items()}):
        if numbered.keys() == set(map(str, range(len(names)))):
            return [str(numbered[str(number)]) for number in range(len(names))]
    return []
