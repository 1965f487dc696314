"""Words to fill a slot that an example leaves empty, as in Alexa's `my colour is {Color}`."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from slu_port.core.languages import base_language


def slot_values(
    slot: str, type_name: str, entries: Mapping[str, Sequence[str]] | None, language: str
) -> list[str]:
    """Words that may fill a slot: from its list, or examples of its built-in type.

    For free text, and for a type of which nothing is known, the slot's own name stands in.
    """
    if listed := [way.strip() for ways in (entries or {}).values() for way in ways if way.strip()]:
        return listed
    name = re.sub(r"[^a-z]", "", type_name.lower().rpartition(".")[2])
    for pattern, examples in _examples().items():
        values = examples.get(base_language(language)) or examples.get("any")
        if values and re.search(pattern, name):
            return values
    return [re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", slot).lower().strip() or slot]


@cache
def _examples() -> dict[str, dict[str, list[str]]]:
    """Values by a pattern for a built-in type's name, then by language."""
    return json.loads(Path(__file__).with_name("example_values.json").read_bytes())
