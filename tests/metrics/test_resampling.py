import numpy as np
import pytest
from scipy import stats

from slu_port.metrics.resampling import Share, interval, p_value

RIGHT, WRONG = Share(1, 1), Share(0, 1)


def test_the_interval_equals_a_bootstrap_over_every_utterance():
    shares = {Share(2, 2): 90, Share(0, 1): 50, Share(-1, 0): 10, Share(1, 3): 50}
    rows = np.repeat(list(shares), list(shares.values()), axis=0)
    samples = rows[np.random.default_rng(1).integers(200, size=(5_000, 200))].sum(axis=1)
    expected = np.percentile(100 * samples[:, 0] / samples[:, 1], [2.5, 97.5])
    ours = interval(shares)
    assert [ours.low, ours.high] == pytest.approx(expected, abs=0.5)


def test_the_interval_does_not_depend_on_the_order_of_rows():
    assert interval({RIGHT: 7, WRONG: 30}) == interval({WRONG: 30, RIGHT: 7})


@pytest.mark.parametrize(("share", "right"), [(RIGHT, 12), (WRONG, 0)])
def test_rows_that_all_agree_get_the_exact_binomial_interval(share, right):
    ours, exact = interval({share: 12}), stats.binomtest(right, 12).proportion_ci()
    assert [ours.low, ours.high] == pytest.approx([100 * exact.low, 100 * exact.high])


def test_the_p_value_of_an_accuracy_equals_the_sign_tests():
    pairs = {(RIGHT, RIGHT): 500, (RIGHT, WRONG): 18, (WRONG, RIGHT): 30}
    assert p_value(pairs) == pytest.approx(stats.binomtest(18, 48).pvalue, abs=0.01)


def test_identical_systems_are_not_significantly_different():
    assert p_value({(RIGHT, RIGHT): 50, (WRONG, WRONG): 50}) == 1
