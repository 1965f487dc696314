"""One system's outcomes, and the scores that they add up to."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from slu_port.metrics.edits import Edits, count_edits
from slu_port.metrics.outcomes import Outcome
from slu_port.metrics.resampling import Share
from slu_port.metrics.scores import Counts, LabelScores

Measure = Callable[[Outcome], Share]


class Tally:
    """`outcomes` says how many utterances had each outcome."""

    def __init__(self, outcomes: Mapping[Outcome, int]) -> None:
        self._outcomes = outcomes
        self._edits = {item: count_edits(item.expected, item.found) for item in outcomes}
        self.same_texts = all(item.slot_hits is not None for item in outcomes)
        self.has_intents = any(item.intent_found for item in outcomes) and any(
            item.intent_expected for item in outcomes
        )

    def measures(self) -> dict[str, Measure]:
        """By score, what an outcome adds to it. Scores that do not apply are left out."""
        measures: dict[str, Measure] = {
            "concept_accuracy": lambda item: _accuracy(item, self._edits[item]),
            "concept_value_accuracy": lambda item: _accuracy(item, item.value_edits),
            "exact_match": lambda item: Share(self._is_exact(item), 1),
        }
        if self.same_texts:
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

    def pooled(self, by_outcome: Sequence[Share]) -> Counter[Share]:
        """How many utterances add each share to a score, given each outcome's share."""
        shares: Counter[Share] = Counter()
        for share, times in zip(by_outcome, self._outcomes.values(), strict=True):
            shares[share] += times
        return shares

    def counts(self) -> Counts:
        """The totals behind the scores."""
        edits = self._total_edits(self._edits.__getitem__)
        return Counts(
            utterances=sum(self._outcomes.values()),
            reference_concepts=self._total(lambda item: len(item.expected)),
            hypothesis_concepts=self._total(lambda item: len(item.found)),
            substitutions=edits.substitutions,
            deletions=edits.deletions,
            insertions=edits.insertions,
            value_edits=self._total_edits(lambda item: item.value_edits),
            correct_slots=self._total(_hits) if self.same_texts else None,
            reference_intents=self._total(lambda item: item.intent_expected),
            correct_intents=self._total(_right_intent),
            exact_matches=self._total(self._is_exact),
            different_texts=self._total(lambda item: item.slot_hits is None),
        )

    def labels(self) -> dict[str, LabelScores]:
        """Slot scores by label, the commonest first."""
        if not self.same_texts:
            return {}
        expected = self._by_label(lambda item: item.expected)
        found = self._by_label(lambda item: item.found)
        hits = self._by_label(lambda item: item.slot_hits or ())
        return {
            label: _label_scores(expected[label], found[label], hits[label])
            for label in sorted(expected | found, key=lambda label: (-expected[label], label))
        }

    def _is_exact(self, item: Outcome) -> bool:
        return item.same_spans and not (self.has_intents and item.wrong_intent)

    def _total(self, count: Callable[[Outcome], int]) -> int:
        return sum(count(item) * times for item, times in self._outcomes.items())

    def _total_edits(self, edits: Callable[[Outcome], Edits]) -> Edits:
        return Edits(
            self._total(lambda item: edits(item).substitutions),
            self._total(lambda item: edits(item).deletions),
            self._total(lambda item: edits(item).insertions),
        )

    def _by_label(self, labels: Callable[[Outcome], Sequence[str]]) -> Counter[str]:
        totals: Counter[str] = Counter()
        for item, times in self._outcomes.items():
            for label in labels(item):
                totals[label] += times
        return totals


def _accuracy(item: Outcome, edits: Edits) -> Share:
    return Share(len(item.expected) - edits.errors, len(item.expected))


def _hits(item: Outcome) -> int:
    return len(item.slot_hits or ())


def _right_intent(item: Outcome) -> bool:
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
