"""The scores of one system, as `score --json` and results.json hold them. All are in percent."""

import msgspec

from slu_port.metrics.edits import Edits
from slu_port.metrics.paired import RowCounts
from slu_port.metrics.resampling import Interval


class Totals(msgspec.Struct, frozen=True, kw_only=True):
    """What the scores are ratios of."""

    utterances: int
    reference_concepts: int
    hypothesis_concepts: int
    substitutions: int
    deletions: int
    insertions: int
    value_edits: Edits
    """The same three, over concept and value."""
    correct_slots: int | None
    reference_intents: int
    correct_intents: int
    exact_matches: int
    different_texts: int
    correct_requests: int | None = None


class LabelScores(msgspec.Struct, frozen=True, kw_only=True):
    """Exact span matches of one label."""

    precision: float
    recall: float
    f1: float
    references: int
    hypotheses: int
    correct: int


class Scores(msgspec.Struct, frozen=True, kw_only=True):
    """A score is None where it is undefined: no concepts, no intents, or other texts."""

    request_accuracy: float | None = None
    """The results of release 0.3.0 and earlier lack it."""
    concept_accuracy: float | None
    concept_value_accuracy: float | None
    slot_precision: float | None
    slot_recall: float | None
    slot_f1: float | None
    intent_accuracy: float | None
    exact_match: float | None
    counts: Totals
    labels: dict[str, LabelScores]
    """Commonest first; empty where there are no slot scores."""
    intervals: dict[str, Interval]
    """By the name of a score above."""
    p_values: dict[str, float]
    """By the name of a score above: against the first of the systems that were scored together."""
    signature: str
    rows: RowCounts | None = None
    """What `paired_test` needs."""

    @property
    def measure(self) -> str:
        """The name of the score that leads: concepts, or else intents.

        References that give only slots have neither concepts nor exact matches, so requests lead.
        """
        if self.exact_match is None:
            return "request_accuracy"
        names = ("concept_accuracy", "intent_accuracy")
        return next((name for name in names if getattr(self, name) is not None), "exact_match")
