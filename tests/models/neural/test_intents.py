import numpy as np
import pytest

from slu_port.models.neural.intents import Kernel, count_usage, weigh_concepts
from tests.models.toy import row

CENTRES = np.array([[1, 0.2, 0, 0], [1, -0.2, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], np.float32)
INTENTS = np.arange(4).repeat(20)


def fitted(is_ported=True):
    noise = np.random.default_rng(0).normal(0, 0.03, (len(INTENTS), 4)).astype(np.float32)
    trusts = np.ones(len(INTENTS))
    return Kernel.fit(CENTRES[INTENTS] + noise, INTENTS, trusts, 4, is_ported=is_ported)


def test_the_kernel_tells_each_intent_and_alike_once_saved():
    kernel = fitted()
    assert kernel.score(CENTRES).argmax(1).tolist() == [0, 1, 2, 3]
    assert np.allclose(Kernel.load(kernel.files()).score(CENTRES), kernel.score(CENTRES))


def test_only_a_ported_model_doubts_its_lead_over_a_near_intent():
    near = Kernel.fit(CENTRES * [1, 0.02, 1, 1], np.arange(4), np.ones(4), 4, is_ported=True)
    scores, best = np.array([[5.0, 0, 0, 0]]), np.array([0])
    _, opposite, *unrelated = near.temper(scores, best)[0]
    assert -1 < opposite < 0 and unrelated == [-5, -5]
    assert fitted(is_ported=False).temper(scores, best).tolist() == [[0, -5, -5, -5]]


@pytest.mark.parametrize(("presence", "wanted"), [(0.99, 0), (0.01, 1)])
def test_a_concept_speaks_for_the_intent_that_has_it(presence, wanted):
    rows = [row("dim to [5](level)", "dim"), row("switch off", "off")] * 5
    usage = count_usage(rows, ["dim", "off"], ["level"])
    assert weigh_concepts(np.array([[presence]]), usage).argmax() == wanted
