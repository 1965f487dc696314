"""Finds in a text what Duckling would, with the `value` that its JSON has for each dimension."""

from collections.abc import Collection, Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import regex

from slu_port.core.utterance import overlap
from slu_port.lang.addresses import EMAIL, NAME_PART, URL
from slu_port.lang.numbers import is_padded_code
from slu_port.values.finding import find_quantities
from slu_port.values.pieces import SECONDS
from slu_port.values.resolving import Quantity

_DOMAIN = rf"{NAME_PART}(?:\.{NAME_PART})++"
_PATTERNS = {
    # Duckling gives only the addresses that have a domain, so `me@home` is none.
    "email": regex.compile(rf"{EMAIL}(?<=\.[\w-]+)", regex.V1),
    "url": regex.compile(
        rf"(?<![.@])(?=(?i:[a-z]{{2,10}}://(?:www\.)?|www\.)(?P<domain>{_DOMAIN})){URL}", regex.V1
    ),
    # Without a `+`, fewer than nine digits are as often a date or an amount.
    "phone-number": regex.compile(
        r"(?<![\w+])(?:\+\d(?:[ ().-]{0,2}\d){6,14}|\(?\d(?:[ ()-]{0,2}\d){8,14})(?!\w|[.,:]\d)"
    ),
}
_KINDS = {"amount-of-money": "amount", "time": "time", "duration": "duration"}
DIMENSIONS = (*_PATTERNS, *_KINDS, "number", "ordinal")
"""Those that can be given."""
# Duckling names these by their signs, and other currencies by their codes.
_SIGNS = {"USD": "$", "GBP": "£", None: "unknown"}


class DimensionValue(NamedTuple):
    """A dimension's value at `text[start:end]`."""

    start: int
    end: int
    dimension: str
    value: dict[str, Any]


def find_matches(
    text: str, dimensions: Collection[str], language: str, now: datetime
) -> list[DimensionValue]:
    """Find the matches in the text's order. As in Duckling, one inside a longer one is dropped."""
    found = (m for name in dimensions for m in _find_dimension(text, name, language, now))
    kept: list[DimensionValue] = []
    for match in sorted(found, key=lambda each: (each.start, -each.end)):
        if not (kept and overlap(kept[-1], match)) or match[:2] == kept[-1][:2]:
            kept.append(match)
    return kept


def _find_dimension(text: str, name: str, language: str, now: datetime) -> Iterator[DimensionValue]:
    if name in _PATTERNS:
        for found in _PATTERNS[name].finditer(text):
            value = regex.sub(r"[^\d+]", "", found[0]) if name == "phone-number" else found[0]
            yield DimensionValue(
                *found.span(), name, {"value": value, "type": "value", **found.groupdict()}
            )
        return
    kind = _KINDS.get(name, "number")
    for quantity in find_quantities(text, kind, language, now):
        if kind != "number" or (quantity.unit == "ordinal") == (name == "ordinal"):
            described = _describe(quantity, kind, now)
            if kind == "number" and is_padded_code(words := text[quantity.start : quantity.end]):
                described["value"] = words  # though Duckling would drop the zeros
            yield DimensionValue(quantity.start, quantity.end, name, described)


def _describe(quantity: Quantity, kind: str, now: datetime) -> dict[str, Any]:
    if kind == "time":
        start = datetime.fromisoformat(quantity.value)
        start = start.replace(tzinfo=now.tzinfo or datetime.now().astimezone().tzinfo)
        written = start.isoformat(timespec="milliseconds")
        time = {"value": written, "grain": quantity.unit, "type": "value"}
        return {"values": [time], **time}
    value = Decimal(quantity.value)
    described = {"value": _to_json(value), "type": "value"}
    if kind == "amount":
        return {**described, "unit": _SIGNS.get(quantity.unit, quantity.unit)}
    if kind == "duration":  # an hour and a half is 90 minutes
        units = list(SECONDS)[list(SECONDS).index(quantity.unit or "") :]
        unit = next((each for each in units if value % SECONDS[each] == 0), "second")
        count = _to_json(value / SECONDS[unit])
        seconds = {"value": _to_json(value), "unit": "second"}
        return {**described, "value": count, unit: count, "unit": unit, "normalized": seconds}
    return described


def _to_json(value: Decimal) -> int | float:
    return int(value) if value == value.to_integral_value() else float(value)
