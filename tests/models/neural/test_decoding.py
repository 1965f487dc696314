from collections import Counter
from itertools import product

import numpy as np
import pytest

from slu_port.core.bio import chunks_of_tags
from slu_port.models.neural.decoding import MIN_PROBABILITY, likely_spans
from slu_port.models.neural.labels import Labels

TAGS = ["O", "B-0", "I-0", "B-1", "I-1"]
ALLOWED = Labels((None,), ("0", "1")).allowed_transitions()


def probabilities_by_enumeration(emissions, transitions):
    weights, total = Counter(), 0
    for path in product(range(len(TAGS)), repeat=len(emissions)):
        weight = (transitions[(0, *path[:-1]), path] * emissions[range(len(path)), path]).prod()
        total += weight
        for first, stop, label in chunks_of_tags([TAGS[tag] for tag in path]):
            weights[first, stop, int(label)] += weight
    return {span: weight / total for span, weight in weights.items()}


@pytest.mark.parametrize("seed", range(8))
def test_probabilities_are_sums_over_all_paths(seed):
    random = np.random.default_rng(seed)
    emissions, transitions = random.lognormal(0, 2, (4, 5)), random.lognormal(size=(5, 5)) * ALLOWED
    exact = probabilities_by_enumeration(emissions, transitions)
    found = {span[:3]: span.probability for span in likely_spans(emissions, transitions)}
    assert found == pytest.approx({span: exact[span] for span in found})
    covered = [token for first, stop, _ in found for token in range(first, stop)]
    assert covered == sorted(set(covered))
    for (first, stop, _), probability in exact.items():
        assert probability < MIN_PROBABILITY or set(covered) & set(range(first, stop))


def test_a_concept_of_uncertain_extent_is_kept_although_the_best_path_lacks_it():
    emissions = np.array([[0.4, 0.33, 0, 0, 0], [1, 0, 0.9, 0, 0]])
    assert [span[:3] for span in likely_spans(emissions, ALLOWED * 1.0)] == [(0, 1, 0)]
