from collections import Counter
from itertools import product

import numpy as np
import pytest

from slu_port.core.bio import chunks_of_tags
from slu_port.models.trellis import Trellis, to_odds

TAGS = ["O", "B-0", "B-1", "I-0", "I-1"]
LENGTHS = np.array([2, 0, 4, 1, 4, 3])
STARTS = LENGTHS.cumsum() - LENGTHS
CHANCE = np.random.default_rng(0)
EMISSIONS, TRANSITIONS = CHANCE.normal(0, 2, (14, 5)), -CHANCE.exponential(1, (5, 5))
TRANSITIONS[[1, 2, 3, 4], [3, 4, 3, 4]] = 3  # so that some spans are long


def all_paths(emissions):
    """Every path through one sentence, and its probability."""
    places = np.arange(len(emissions))
    paths = np.array(list(product(range(len(TAGS)), repeat=len(places))))
    scores = emissions[places, paths].sum(1) + TRANSITIONS[paths[:, :-1], paths[:, 1:]].sum(1)
    return paths, np.exp(scores) / np.exp(scores).sum()


LISTED = {
    int(s): all_paths(EMISSIONS[s : s + n]) for s, n in zip(STARTS, LENGTHS, strict=True) if n
}


def test_best_paths_and_marginals_equal_enumeration():
    trellis = Trellis(EMISSIONS, LENGTHS)
    best = [tag for paths, chances in LISTED.values() for tag in paths[chances.argmax()]]
    marginals = [
        np.bincount(tags, chances) for paths, chances in LISTED.values() for tags in paths.T
    ]
    assert trellis.find_best_paths(TRANSITIONS).tolist() == best
    assert trellis.find_marginals(to_odds(TRANSITIONS)) == pytest.approx(np.array(marginals))


def test_a_spans_probability_is_that_of_the_paths_that_hold_it():
    expected = Counter()
    for start, (paths, chances) in LISTED.items():
        for path, chance in zip(paths, chances, strict=True):
            for first, stop, label in chunks_of_tags([TAGS[tag] for tag in path]):
                if TAGS[path[first]][0] == "B":
                    expected[start + first, start + stop - 1, int(label)] += chance
    trellis = Trellis(EMISSIONS, LENGTHS)
    found = trellis.find_likely_spans(
        to_odds(TRANSITIONS), np.array([1, 2]), np.array([3, 4]), 0.05
    )
    assert [span.probability for span in found] == pytest.approx([expected[s[:3]] for s in found])
    assert expected.most_common(1)[0][0] in [span[:3] for span in found]
    assert any(span.last > span.first for span in found)
