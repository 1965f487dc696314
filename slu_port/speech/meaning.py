"""Whether a parse means what was said, told without a transcript."""

from collections import Counter
from typing import NamedTuple

from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import fold, spoken_words
from slu_port.speech.manifest import Recording, Slot


class Differences(NamedTuple):
    """A slot with a wrong value is missed. An extra one is more than its label was said."""

    wrong_intent: bool
    missed: int
    extra: int


def compare(recording: Recording, parse: Utterance) -> Differences:
    """A span has a slot's value if that is its value or its words, whatever the case and marks."""
    said = recording.reference
    slots: tuple[Slot, ...] | None = recording.slots
    if slots is None:
        slots = tuple((span.label, span.value or said.surface(span)) for span in said.spans)
    left = list(parse.spans)
    for label, value in slots:
        if found := [s for s in left if s.label == label and _plain(value) in _ways(parse, s)]:
            left.remove(found[0])
    extra = Counter(span.label for span in parse.spans) - Counter(label for label, _ in slots)
    missed = len(slots) - len(parse.spans) + len(left)
    return Differences(said.intent not in (None, parse.intent), missed, extra.total())


def _ways(parse: Utterance, span: Span) -> set[str]:
    return {_plain(text) for text in (span.value, parse.surface(span)) if text is not None}


def _plain(value: str) -> str:
    return fold(" ".join(spoken_words(value)) or value)
