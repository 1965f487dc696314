"""Training by CRFsuite, and taking the weights out of its model."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slu_port.models.crf.chain import Chain
from slu_port.models.crf.settings import CrfSettings
from slu_port.models.linear import NATIVE_RANDOMNESS
from slu_port.models.sentences import Sentences
from slu_port.models.weights import Indices, Keys, Weights

_TRAINER_OPTIONS: dict[str, dict[str, float]] = {"lbfgs": {"c2": 0.1}, "l2sgd": {"c2": 0.1}}


def fit_chain(
    sentences: Sentences,
    features: Keys,
    answers: Indices,
    tags: Sequence[str],
    settings: CrfSettings,
    seed: int,
) -> Chain:
    """Train on features, templates by tokens, and on each token's index in `tags`."""
    from sklearn_crfsuite import CRF

    keys, key_ids = np.unique(features.T, return_inverse=True)
    crf = CRF(
        algorithm=settings.trainer,
        max_iterations=settings.epochs,
        all_possible_transitions=settings.method != "paper",
        **_TRAINER_OPTIONS.get(settings.trainer, {}),
    )
    with NATIVE_RANDOMNESS:
        # The online trainers shuffle with C's rand(), which treats the seeds 0 and 1 alike.
        ctypes.CDLL(None).srand(seed + 1)
        crf.fit(_named(key_ids, sentences), _named(answers, sentences))
    transitions = np.zeros((len(tags), len(tags)), np.float32)
    before, after, weights = _cells(crf.transition_features_)
    transitions[before, after] = weights
    rows, columns, weights = _cells(crf.state_features_)
    return Chain(tuple(tags), Weights.of(keys[rows], columns, weights), transitions)


def _named(numbers: Indices, sentences: Sentences) -> Iterator[list[Any]]:
    """Each sentence's numbers as the strings that CRFsuite wants; users' text never reaches it."""
    names = np.array([b"%d" % number for number in range(numbers.max() + 1)], object)
    for start, length in zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True):
        if length:
            yield names[numbers[start : start + length]].tolist()


def _cells(weights: dict[tuple[str, str], float]) -> tuple[Indices, Indices, NDArray[Any]]:
    places = np.array([(int(row), int(column)) for row, column in weights], np.intp).reshape(-1, 2)
    return places[:, 0], places[:, 1], np.fromiter(weights.values(), float)
