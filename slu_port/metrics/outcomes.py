"""What one hypothesis got right, stripped of everything that no score depends on."""

from collections.abc import Container
from operator import attrgetter

import msgspec

from slu_port.core.tokens import normalise
from slu_port.core.utterance import Utterance
from slu_port.metrics.edits import Edits, count_edits

_label = attrgetter("label")
_slot = attrgetter("start", "end", "label")
_slot_and_value = attrgetter("start", "end", "label", "value")
_NO_EDITS = Edits()

Labels = tuple[str, ...]
Valued = list[tuple[str, str]]


class Outcome(msgspec.Struct, frozen=True, gc=False):
    """Most utterances share their outcome with others, so scores are worked out once for each."""

    expected: Labels
    found: Labels
    slot_hits: Labels | None
    """The labels of the spans that match exactly; None when the texts differ."""
    value_edits: Edits
    intent_expected: bool
    intent_found: bool
    same_intent: bool

    @property
    def same_spans(self) -> bool:
        """Offsets mean nothing across texts, so there the concepts and values decide."""
        if self.slot_hits is None:
            return not self.value_edits.errors
        return len(self.slot_hits) == len(self.expected) == len(self.found)

    @property
    def wrong_intent(self) -> bool:
        """Whether the reference has an intent, and the hypothesis another or none."""
        return self.intent_expected and not self.same_intent


def labels(utterance: Utterance) -> Labels:
    """The sequence of concepts."""
    return tuple(map(_label, utterance.spans))


def outcome(reference: Utterance, hypothesis: Utterance) -> Outcome:
    """Compare one pair. This runs for every utterance, so the easy cases leave early."""
    ours, theirs = reference.spans, hypothesis.spans
    same_text = reference.text == hypothesis.text
    hits: Labels | None
    if same_text and [*map(_slot_and_value, ours)] == [*map(_slot_and_value, theirs)]:
        expected = found = hits = labels(reference)
        edits = _NO_EDITS
    else:
        expected, found = labels(reference), labels(hypothesis)
        hits = _slot_hits(reference, hypothesis) if same_text else None
        edits = count_edits(*concepts_and_values(reference, hypothesis))
    intent, guess = reference.intent, hypothesis.intent
    return Outcome(
        expected, found, hits, edits, intent is not None, guess is not None, intent == guess
    )


def concepts_and_values(reference: Utterance, hypothesis: Utterance) -> tuple[Valued, Valued]:
    """Both sequences of (label, value). Where the reference gives no value, the words are it."""
    valued = [span.label for span in reference.spans if span.value is not None]
    return _valued(reference, valued), _valued(hypothesis, valued)


def _valued(utterance: Utterance, valued_labels: Container[str]) -> Valued:
    concepts = []
    for span in utterance.spans:
        value = span.value if span.label in valued_labels else None
        words = utterance.text[span.start : span.end] if value is None else value
        concepts.append((span.label, " ".join(normalise(words).split())))
    return concepts


def _slot_hits(reference: Utterance, hypothesis: Utterance) -> Labels:
    found = set(map(_slot, hypothesis.spans))
    return tuple([span.label for span in reference.spans if _slot(span) in found])
