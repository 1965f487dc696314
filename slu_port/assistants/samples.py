"""Samples with placeholders, such as `my colour is {Color}`: filled to be learned, then emptied."""

import json
import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import regex

from slu_port.assistants.project import Entries
from slu_port.core.languages import base_language
from slu_port.core.utterance import Segment, Span, Utterance

# Alexa once had `{an example|Slot}`.
_SLOT = re.compile(r"\{(?:[^{}|]*\|)?\s*([^{}|]+?)\s*\}")
_FILLINGS = 3
# A sample may have letters, abbreviations' full stops, underscores, apostrophes and hyphens.
_ALLOWED = regex.compile(
    r"""\{[^{}]+\} | (?:\p{L}\.){2,} | \d+(?:[.,:]\d+)+
    | [\p{L}\p{M}\d_]+ (?:['-][\p{L}\p{M}\d_]+)* (?:'(?=\{))?""",
    regex.VERBOSE,
)


def slot_values(slot: str, type_name: str, entries: Entries | None, language: str) -> list[str]:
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


def filled(sample: str, intent: str, values: Mapping[str, Sequence[str]]) -> Iterator[Utterance]:
    """The sample with a few choices of values, which depend on no other sample."""
    pieces = _SLOT.split(" ".join(sample.split()))
    first = zlib.crc32(sample.encode())
    count = min(_FILLINGS, max((len(values.get(slot, [0])) for slot in pieces[1::2]), default=1))
    for turn in range(count if any(pieces) else 0):
        segments = [Segment(pieces[0], None)]
        for number, (slot, after) in enumerate(zip(pieces[1::2], pieces[2::2], strict=True)):
            choices = values.get(slot) or [slot]
            step = max(1, len(choices) // count)
            words = choices[(first + number + turn * step) % len(choices)]
            segments += [Segment(words, Span(0, 0, slot)), Segment(after, None)]
        yield Utterance(text="", intent=intent).with_segments(segments)


def as_sample(row: Utterance, slots: Collection[str]) -> str | None:
    """The row with placeholders again. None unless each is one of these slots, and only once."""
    labels = [span.label for span in row.spans]
    if len(set(labels)) < len(labels) or not set(labels).issubset(slots):
        return None
    segments = row.segments()
    marked = (f"{{{span.label}}}" if span else re.sub("[{}]", " ", text) for text, span in segments)
    return tidied("".join(marked)) or None


def tidied(sample: str) -> str:
    """Without the punctuation that a sample may not have, and with spaces around placeholders."""
    return " ".join(_ALLOWED.findall(sample.replace("’", "'")))
