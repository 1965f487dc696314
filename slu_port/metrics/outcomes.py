"""What one hypothesis got right, stripped of everything that no score depends on."""

from collections.abc import Container, Sequence
from functools import lru_cache

import msgspec

from slu_port.core.tokens import normalise
from slu_port.core.utterance import Span, Utterance
from slu_port.metrics.edits import Edits, count_edits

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
    return tuple([span.label for span in utterance.spans])


def outcome(reference: Utterance, hypothesis: Utterance) -> Outcome:
    """Compare one pair. This runs for every utterance, so the easy cases skip the alignment."""
    ours, theirs = reference.spans, hypothesis.spans
    same_text = reference.text == hypothesis.text
    expected = labels(reference) if ours else ()
    hits: Labels
    if not (ours and theirs):
        found, hits = labels(hypothesis) if theirs else (), ()
        edits = Edits(0, len(ours), len(theirs))
    elif same_text and _identical(ours, theirs):
        found, hits, edits = expected, expected, _NO_EDITS
    else:
        found, hits = labels(hypothesis), _slot_hits(ours, theirs)
        edits = count_edits(*concepts_and_values(reference, hypothesis))
    intent, guess = reference.intent, hypothesis.intent
    slot_hits = hits if same_text else None
    return Outcome(
        expected, found, slot_hits, edits, intent is not None, guess is not None, intent == guess
    )


def concepts_and_values(reference: Utterance, hypothesis: Utterance) -> tuple[Valued, Valued]:
    """Both sequences of (label, value). Where the reference gives no value, the words are it."""
    valued = [span.label for span in reference.spans if span.value is not None]
    return _valued(reference, valued), _valued(hypothesis, valued)


def _valued(utterance: Utterance, valued_labels: Container[str]) -> Valued:
    concepts = []
    for span in utterance.spans:
        value = span.value if span.label in valued_labels else None
        concepts.append((span.label, _comparable(value or utterance.text[span.start : span.end])))
    return concepts


@lru_cache(maxsize=1 << 14)
def _comparable(words: str) -> str:
    return " ".join(normalise(words).split())


def _identical(ours: Sequence[Span], theirs: Sequence[Span]) -> bool:
    if len(ours) != len(theirs):
        return False
    for index, a in enumerate(ours):
        b = theirs[index]
        if a.start != b.start or a.end != b.end or a.label != b.label or a.value != b.value:
            return False
    return True


def _slot_hits(ours: Sequence[Span], theirs: Sequence[Span]) -> Labels:
    found = {(span.start, span.end, span.label) for span in theirs}
    return tuple([span.label for span in ours if (span.start, span.end, span.label) in found])
