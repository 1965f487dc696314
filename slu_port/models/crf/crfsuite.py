"""Training by CRFsuite, and taking the weights out of its model."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from slu_port.core.bio import OUTSIDE
from slu_port.models.crf.chain import FACTORED, WHOLE, Chain
from slu_port.models.crf.settings import CrfSettings
from slu_port.models.linear import NATIVE_RANDOMNESS
from slu_port.models.sentences import Sentences
from slu_port.models.weights import Floats, Indices, Keys, Weights

_OPTIONS = {"lbfgs": {"c2": 0.1}}
# Margin trainers leave the scale of their weights open. These make marginals about right.
_SCALES = {"pa": 16.0, "ap": 0.4}


def fit_chain(
    sentences: Sentences, features: Keys, tags: Sequence[str], settings: CrfSettings, seed: int
) -> Chain:
    """Train on features, tokens by templates, and on each token's BIO tag."""
    keys, key_ids = np.unique(features, return_inverse=True)
    numbers = {tag: number for number, tag in enumerate(dict.fromkeys([OUTSIDE, *tags]))}
    answers = np.array([numbers[tag] for tag in tags])
    chains = []
    for view, share in FACTORED if settings.factored else WHOLE:
        own_tags = {tag: number for number, tag in enumerate(sorted(set(map(view, numbers))))}
        own_answers = np.array([own_tags[view(tag)] for tag in numbers])[answers]
        crf = _fit(_named(key_ids, sentences), _named(own_answers, sentences), settings, seed)
        scale = share * _SCALES.get(settings.trainer, 1.0)
        chains.append(_exported(crf, keys, tuple(own_tags), scale))
    return Chain.pooled(chains, mean=False)


def _fit(features: Any, answers: Any, settings: CrfSettings, seed: int) -> Any:
    from sklearn_crfsuite import CRF

    crf = CRF(
        algorithm=settings.trainer,
        max_iterations=settings.epochs,
        all_possible_transitions=settings.factored,
        **_OPTIONS.get(settings.trainer, {}),
    )
    with NATIVE_RANDOMNESS:
        # The online trainers shuffle with C's rand(), which treats the seeds 0 and 1 alike.
        ctypes.CDLL(None).srand(seed + 1)
        return crf.fit(features, answers)


def _named(numbers: Indices, sentences: Sentences) -> Iterator[list[Any]]:
    """Each sentence's numbers as the strings that CRFsuite wants; users' text never reaches it."""
    names = np.array([b"%d" % number for number in range(numbers.max() + 1)], object)
    for start, length in zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True):
        if length:
            yield names[numbers[start : start + length]].tolist()


def _exported(crf: Any, keys: Keys, tags: tuple[str, ...], scale: float) -> Chain:
    transitions = np.zeros((len(tags), len(tags)), np.float32)
    before, after, weights = _cells(crf.transition_features_)
    transitions[before, after] = scale * weights
    rows, columns, weights = _cells(crf.state_features_)
    return Chain(Weights.of(tags, keys[rows], columns, scale * weights), transitions)


def _cells(weights: Mapping[tuple[str, str], float]) -> tuple[Indices, Indices, Floats]:
    names = np.fromiter(map(int, chain.from_iterable(weights)), np.intp)
    return names[::2], names[1::2], np.fromiter(weights.values(), float)
