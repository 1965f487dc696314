"""Scoring hypotheses against references, in one pass over each."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, repeat

import numpy as np
from rapidfuzz.distance import Levenshtein

from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.metrics.comparing import Comparison, Comparisons, compare, labels
from slu_port.metrics.paired import RowCounts, paired_shares, utterance_keys
from slu_port.metrics.pairing import Named, paired_batches, pairs
from slu_port.metrics.resampling import RESAMPLES, SEED, interval, p_value, percent
from slu_port.metrics.scores import Scores

__all__ = ["Named", "Scores", "concept_accuracy", "score", "score_systems"]

_DEFINITIONS_VERSION = 1


def score(
    references: Iterable[Utterance],
    hypotheses: Iterable[Utterance],
    *,
    intervals: bool = True,
    language: str = "und",
) -> Scores:
    """Every score of one system. Rows are paired by id, or by order where there are no ids.

    `language` says by whose rules the case of values is ignored.
    """
    expected, found = Named("references", references), Named("hypotheses", hypotheses)
    return score_systems(expected, [found], intervals=intervals, language=language)[0]


def score_systems(
    references: Named,
    systems: Sequence[Named],
    *,
    intervals: bool = True,
    language: str = "und",
    keep_rows: bool = True,
) -> list[Scores]:
    """The scores of each system. Those after the first get p-values against the first.

    Without `keep_rows` this is quicker, but there are no p-values and no later `paired_test`.
    """
    numbers: defaultdict[Comparison, int] = defaultdict(count().__next__)
    spelling = repeat(Spelling.of(language))
    keys, rows = array("I"), [array("I") for _ in systems]
    for batch in paired_batches(references, systems):
        keys.extend(utterance_keys(batch.references) if keep_rows else ())
        for own, hypotheses in zip(rows, batch.hypotheses, strict=True):
            compared = map(compare, batch.references, hypotheses, spelling)
            own.extend(map(numbers.__getitem__, compared))
    scores = [_scores(list(numbers), own, keys, intervals) for own in rows]
    for later in scores[1:]:
        for name in later.rows.shares if later.rows else ():
            if shares := paired_shares(scores[0], later, name):
                later.p_values[name] = p_value(shares)
    return scores


def concept_accuracy(references: Iterable[Utterance], hypotheses: Iterable[Utterance]) -> float:
    """Concept accuracy alone, for ranking. References with no concepts count as having one."""
    errors = concepts = 0
    for reference, hypothesis in pairs(references, hypotheses):
        concepts += len(reference.spans)
        errors += Levenshtein.distance(labels(reference), labels(hypothesis))
    concepts = max(concepts, 1)
    return 100 * (concepts - errors) / concepts


def _scores(
    comparisons: Sequence[Comparison], numbers: Sequence[int], keys: Sequence[int], intervals: bool
) -> Scores:
    times = np.bincount(numbers)
    own = {comparisons[number]: int(times[number]) for number in map(int, np.flatnonzero(times))}
    compared = Comparisons(own)
    by_kind = {name: [*map(measure, own)] for name, measure in compared.measures().items()}
    kinds = (np.cumsum(times > 0) - 1)[np.asarray(numbers)]
    shares = {name: compared.pooled(each) for name, each in by_kind.items()}
    values = {name: value for name in shares if (value := percent(shares[name])) is not None}
    return Scores(
        request_accuracy=values.get("request_accuracy"),
        concept_accuracy=values.get("concept_accuracy"),
        concept_value_accuracy=values.get("concept_value_accuracy"),
        # As in conlleval, finding nothing is a precision of 0.
        slot_precision=values.get("slot_precision", 0.0 if "slot_f1" in values else None),
        slot_recall=values.get("slot_recall"),
        slot_f1=values.get("slot_f1"),
        intent_accuracy=values.get("intent_accuracy"),
        exact_match=values.get("exact_match"),
        counts=compared.counts(),
        labels=compared.labels(),
        intervals={name: interval(shares[name]) for name in values if intervals},
        p_values={},
        signature=_signature(compared),
        rows=RowCounts.of(keys, by_kind, kinds) if keys else None,
    )


def _signature(compared: Comparisons) -> str:
    texts = "same" if compared.same_texts else "different"
    intents = "yes" if compared.has_intents else "no"
    return (
        f"align:edit-distance|texts:{texts}|intents:{intents}|values:casefold+nfc"
        f"|resamples:{RESAMPLES}|seed:{SEED}|version:{_DEFINITIONS_VERSION}"
    )
