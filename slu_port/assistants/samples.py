"""Samples with placeholders, such as `my colour is {Color}`: filled to be learned, then emptied."""

import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence

import regex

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
