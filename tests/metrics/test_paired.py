import random

import msgspec
import pytest
from scipy import stats

from slu_port.core.utterance import Span, Utterance
from slu_port.metrics.paired import paired_test
from slu_port.metrics.scores import Scores
from slu_port.metrics.scoring import score

ROWS = [Utterance(text=f"row {number}", intent="a") for number in range(600)]


def wrong_on(numbers, rows=ROWS):
    texts = {f"row {number}" for number in numbers}
    guesses = [Utterance(text=row.text, intent="b" if row.text in texts else "a") for row in rows]
    return score(rows, guesses)


def test_a_gain_in_intents_gets_the_sign_tests_p_value_and_an_interval():
    first, second = wrong_on(range(100)), wrong_on(range(30, 118))
    difference = paired_test(first, second, first.measure)
    assert (first.measure, difference.gain) == ("intent_accuracy", pytest.approx(2))
    assert difference.p_value == pytest.approx(stats.binomtest(18, 48).pvalue, abs=0.01)
    # The normal approximation: 2 ± 1.96 × √48 / 6.
    assert msgspec.structs.astuple(difference.interval) == pytest.approx((-0.26, 4.26), abs=0.2)
    assert not difference.significant
    assert paired_test(first, wrong_on(range(90)), first.measure).significant


def test_saved_counts_are_small_and_pair_the_same_rows_in_any_order():
    first = wrong_on(range(100))
    saved = msgspec.json.encode(wrong_on(range(90), random.Random(0).sample(ROWS, len(ROWS))))
    second = msgspec.json.decode(saved, type=Scores)
    assert len(msgspec.json.encode(second.rows)) < 1.5 * len(ROWS)
    expected = paired_test(first, wrong_on(range(90)), "exact_match")
    assert paired_test(first, second, "exact_match") == expected


def test_other_rows_other_labels_and_missing_counts_are_not_compared():
    first = wrong_on([1])
    relabelled = [ROWS[0].with_spans([Span(0, 3, "thing")]), *ROWS[1:]]
    bare = msgspec.structs.replace(first, rows=None)
    for other in (wrong_on([1], ROWS[1:]), wrong_on([1], relabelled), bare):
        assert paired_test(first, other, "intent_accuracy") is None
    assert paired_test(first, first, "concept_accuracy") is None
