"""What each hypothesis got right, and the scores that this adds up to."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from functools import lru_cache

import msgspec

from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.metrics.edits import Edits, count_edits
from slu_port.metrics.meaning import has_right_values
from slu_port.metrics.resampling import Share
from slu_port.metrics.scores import LabelScores, Totals

_NO_EDITS = Edits()

Labels = tuple[str, ...]
Valued = list[tuple[str, str]]


class Comparison(msgspec.Struct, frozen=True, gc=False):
    """A pair without its words. Most utterances share one, so each is scored only once."""

    expected: Labels
    found: Labels
    slot_hits: Labels | None
    """The labels of the spans that match exactly; None when the texts differ."""
    value_edits: Edits
    intent_expected: bool
    intent_found: bool
    same_intent: bool
    right_values: bool
    off_topic: bool
    has_only_slots: bool
    """Whether the reference has no spans to compare with. The hypothesis's are then left out."""

    @property
    def same_spans(self) -> bool:
        """Offsets mean nothing across texts, so there the concepts and values decide."""
        if self.has_only_slots:
            return self.right_values
        if self.slot_hits is None:
            return not self.value_edits.errors
        return len(self.slot_hits) == len(self.expected) == len(self.found)


def labels(utterance: Utterance) -> Labels:
    """The sequence of concepts."""
    return tuple([span.label for span in utterance.spans])


def compare(reference: Utterance, hypothesis: Utterance, spelling: Spelling) -> Comparison:
    """Compare one pair. This runs for every utterance, so the easy cases skip the alignment."""
    ours, theirs = reference.spans, hypothesis.spans
    same_text, by_slots = reference.text == hypothesis.text, reference.slots is not None
    has_only_slots = by_slots and not ours
    if has_only_slots:
        theirs = ()
    expected = labels(reference) if ours else ()
    hits: Labels
    if not (ours and theirs):
        found, hits = labels(hypothesis) if theirs else (), ()
        edits, right_values = Edits(0, len(ours), len(theirs)), not (ours or theirs)
    elif same_text and _identical(ours, theirs):
        found, hits, edits, right_values = expected, expected, _NO_EDITS, True
    else:
        found, hits = labels(hypothesis), _slot_hits(ours, theirs)
        edits = count_edits(*concepts_and_values(reference, hypothesis, spelling))
        right_values = has_right_values(reference, hypothesis)
    if by_slots:
        right_values = has_right_values(reference, hypothesis)
    intent, guess = reference.intent, hypothesis.intent
    return Comparison(
        expected,
        found,
        hits if same_text else None,
        edits,
        intent is not None,
        guess is not None,
        intent == guess,
        right_values,
        bool(hypothesis.off_topic),
        has_only_slots,
    )


def concepts_and_values(
    reference: Utterance, hypothesis: Utterance, spelling: Spelling
) -> tuple[Valued, Valued]:
    """Both sequences of (label, value). Where the reference gives no value, the words are it."""
    valued = [span.label for span in reference.spans if span.value is not None]
    return _valued(reference, valued, spelling), _valued(hypothesis, valued, spelling)


def _valued(utterance: Utterance, valued_labels: Container[str], spelling: Spelling) -> Valued:
    concepts = []
    for span in utterance.spans:
        value = span.value if span.label in valued_labels else None
        words = utterance.text[span.start : span.end] if value in (None, "") else str(value)
        concepts.append((span.label, _comparable(words, spelling)))
    return concepts


@lru_cache(maxsize=1 << 14)
def _comparable(words: str, spelling: Spelling) -> str:
    caseless = " ".join(spelling.normalise(words).casefold().split())
    # In an unknown language, `I` may be the capital of either.
    return caseless.replace("ı", "i") if spelling.language == "und" else caseless


def _identical(ours: Sequence[Span], theirs: Sequence[Span]) -> bool:
    if len(ours) != len(theirs):
        return False
    for index, a in enumerate(ours):
        b = theirs[index]
        if a.start != b.start or a.end != b.end or a.label != b.label:
            return False
        if a.value != b.value or a.role != b.role:
            return False
    return True


def _slot_hits(ours: Sequence[Span], theirs: Sequence[Span]) -> Labels:
    found = {(span.start, span.end, span.label) for span in theirs}
    return tuple([span.label for span in ours if (span.start, span.end, span.label) in found])


Measure = Callable[[Comparison], Share]


class Comparisons:
    """`times` says how many utterances had each comparison."""

    def __init__(self, times: Mapping[Comparison, int]) -> None:
        self._times = times
        self._edits = {item: count_edits(item.expected, item.found) for item in times}
        self.same_texts = all(item.slot_hits is not None for item in times)
        self.has_intents = any(item.intent_found for item in times) and any(
            item.intent_expected for item in times
        )
        has_concepts = any(item.expected for item in times)
        # References with intents and no span at all were most likely never annotated for spans.
        is_annotated = has_concepts or any(item.has_only_slots for item in times)
        self.judges_spans = is_annotated or not self.has_intents
        self._has_slots = self.same_texts and has_concepts

    def measures(self) -> dict[str, Measure]:
        """By score, what a comparison adds to it. Scores that do not apply are left out."""
        measures: dict[str, Measure] = {
            "request_accuracy": lambda item: Share(self.is_right_request(item), 1),
            "concept_accuracy": lambda item: _accuracy(item, self._edits[item]),
            "concept_value_accuracy": lambda item: _accuracy(item, item.value_edits),
            "exact_match": self._share_exact,
        }
        if self._has_slots:
            measures |= {
                "slot_precision": lambda item: Share(_hits(item), len(item.found)),
                "slot_recall": lambda item: Share(_hits(item), len(item.expected)),
                "slot_f1": lambda item: Share(2 * _hits(item), len(item.expected + item.found)),
            }
        if self.has_intents:
            measures["intent_accuracy"] = lambda item: Share(
                _right_intent(item), item.intent_expected
            )
        return measures

    def pooled(self, by_kind: Sequence[Share]) -> Counter[Share]:
        """How many utterances add each share to a score, given each comparison's share."""
        shares: Counter[Share] = Counter()
        for share, times in zip(by_kind, self._times.values(), strict=True):
            shares[share] += times
        return shares

    def counts(self) -> Totals:
        """The totals behind the scores."""
        edits = self._total_edits(self._edits.__getitem__)
        return Totals(
            utterances=sum(self._times.values()),
            reference_concepts=self._total(lambda item: len(item.expected)),
            hypothesis_concepts=self._total(lambda item: len(item.found)),
            substitutions=edits.substitutions,
            deletions=edits.deletions,
            insertions=edits.insertions,
            value_edits=self._total_edits(lambda item: item.value_edits),
            correct_slots=self._total(_hits) if self.same_texts else None,
            reference_intents=self._total(lambda item: item.intent_expected),
            correct_intents=self._total(_right_intent),
            exact_matches=self._total(lambda item: self._share_exact(item).earned),
            correct_requests=self._total(self.is_right_request),
            different_texts=self._total(lambda item: item.slot_hits is None),
        )

    def labels(self) -> dict[str, LabelScores]:
        """Slot scores by label, the commonest first."""
        if not self._has_slots:
            return {}
        expected = self._by_label(lambda item: item.expected)
        found = self._by_label(lambda item: item.found)
        hits = self._by_label(lambda item: item.slot_hits or ())
        return {
            label: _label_scores(expected[label], found[label], hits[label])
            for label in sorted(expected | found, key=lambda label: (-expected[label], label))
        }

    def is_exact(self, item: Comparison) -> bool:
        """Whether all that is scored is right."""
        return (item.same_spans or not self.judges_spans) and not self.has_wrong_intent(item)

    def is_right_request(self, item: Comparison) -> bool:
        """Whether an assistant would do as it was asked."""
        right_values = item.right_values or not self.judges_spans
        return right_values and not (item.off_topic or self.has_wrong_intent(item))

    def has_wrong_intent(self, item: Comparison) -> bool:
        """Whether intents are scored, and the hypothesis lacks the reference's."""
        return self.has_intents and item.intent_expected and not item.same_intent

    def _share_exact(self, item: Comparison) -> Share:
        return Share(0, 0) if item.has_only_slots else Share(self.is_exact(item), 1)

    def _total(self, count: Callable[[Comparison], int]) -> int:
        return sum(count(item) * times for item, times in self._times.items())

    def _total_edits(self, edits: Callable[[Comparison], Edits]) -> Edits:
        return Edits(
            self._total(lambda item: edits(item).substitutions),
            self._total(lambda item: edits(item).deletions),
            self._total(lambda item: edits(item).insertions),
        )

    def _by_label(self, labels: Callable[[Comparison], Sequence[str]]) -> Counter[str]:
        totals: Counter[str] = Counter()
        for item, times in self._times.items():
            for label in labels(item):
                totals[label] += times
        return totals


def _accuracy(item: Comparison, edits: Edits) -> Share:
    return Share(len(item.expected) - edits.errors, len(item.expected))


def _hits(item: Comparison) -> int:
    return len(item.slot_hits or ())


def _right_intent(item: Comparison) -> bool:
    return item.intent_expected and item.same_intent


def _label_scores(references: int, hypotheses: int, correct: int) -> LabelScores:
    return LabelScores(
        precision=100 * correct / max(hypotheses, 1),
        recall=100 * correct / max(references, 1),
        f1=200 * correct / (references + hypotheses),
        references=references,
        hypotheses=hypotheses,
        correct=correct,
    )
