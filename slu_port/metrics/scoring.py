"""Scoring hypotheses against references, in one pass over each."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from rapidfuzz.distance import Levenshtein

from slu_port.core.utterance import Utterance
from slu_port.metrics.outcomes import Outcome, labels, outcome
from slu_port.metrics.pairing import Named, paired_batches, pairs
from slu_port.metrics.resampling import RESAMPLES, SEED, Share, interval, p_value, percent
from slu_port.metrics.scores import Scores
from slu_port.metrics.tally import Tally

__all__ = ["Named", "Scores", "concept_accuracy", "score", "score_systems"]

_DEFINITIONS_VERSION = 1


def score(
    references: Iterable[Utterance], hypotheses: Iterable[Utterance], *, intervals: bool = True
) -> Scores:
    """Every score of one system. Rows are paired by id, or by order where there are no ids."""
    systems = [Named("hypotheses", hypotheses)]
    return score_systems(Named("references", references), systems, intervals=intervals)[0]


def score_systems(
    references: Named, systems: Sequence[Named], *, intervals: bool = True
) -> list[Scores]:
    """The scores of each system. Those after the first get p-values against the first."""
    numbers: defaultdict[Outcome, int] = defaultdict(count().__next__)
    rows = [array("I") for _ in systems]
    for batch in paired_batches(references, systems):
        for own, hypotheses in zip(rows, batch.hypotheses, strict=True):
            own.extend(map(numbers.__getitem__, map(outcome, batch.references, hypotheses)))
    outcomes = list(numbers)
    tallies = [Tally({outcomes[n]: times for n, times in Counter(own).items()}) for own in rows]
    scores = [_scores(tally, intervals) for tally in tallies]
    for own, tally, result in list(zip(rows, tallies, scores, strict=True))[1:]:
        joint = Counter(zip(rows[0], own, strict=True))
        paired = {(outcomes[a], outcomes[b]): times for (a, b), times in joint.items()}
        result.p_values.update(_p_values(tallies[0], tally, paired))
    return scores


def concept_accuracy(references: Iterable[Utterance], hypotheses: Iterable[Utterance]) -> float:
    """Concept accuracy alone, for ranking. References with no concepts count as having one."""
    errors = concepts = 0
    for reference, hypothesis in pairs(references, hypotheses):
        concepts += len(reference.spans)
        errors += Levenshtein.distance(labels(reference), labels(hypothesis))
    concepts = max(concepts, 1)
    return 100 * (concepts - errors) / concepts


def _scores(tally: Tally, intervals: bool) -> Scores:
    shares = {name: tally.shares(measure) for name, measure in tally.measures().items()}
    values = {name: value for name in shares if (value := percent(shares[name])) is not None}
    # As in conlleval, finding nothing is a precision of 0, and likewise for recall.
    otherwise = 0.0 if "slot_f1" in values else None
    return Scores(
        concept_accuracy=values.get("concept_accuracy"),
        concept_value_accuracy=values.get("concept_value_accuracy"),
        slot_precision=values.get("slot_precision", otherwise),
        slot_recall=values.get("slot_recall", otherwise),
        slot_f1=values.get("slot_f1"),
        intent_accuracy=values.get("intent_accuracy"),
        exact_match=values.get("exact_match"),
        counts=tally.counts(),
        labels=tally.labels(),
        intervals={name: interval(shares[name]) for name in values if intervals},
        p_values={},
        signature=_signature(tally),
    )


def _p_values(
    first: Tally, second: Tally, paired: dict[tuple[Outcome, Outcome], int]
) -> dict[str, float]:
    ours, theirs = first.measures(), second.measures()
    p_values = {}
    for name in (name for name in ours if name in theirs):
        shares: Counter[tuple[Share, Share]] = Counter()
        for (one, other), times in paired.items():
            shares[ours[name](one), theirs[name](other)] += times
        if any(one.possible for one, _ in shares):
            p_values[name] = p_value(shares)
    return p_values


def _signature(tally: Tally) -> str:
    texts = "same" if tally.same_texts else "different"
    intents = "yes" if tally.has_intents else "no"
    return (
        f"align:edit-distance|texts:{texts}|intents:{intents}|values:lower+nfc"
        f"|resamples:{RESAMPLES}|seed:{SEED}|version:{_DEFINITIONS_VERSION}"
    )
