"""Linear support vector machines, with sparse weights."""

import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from slu_port.models.weights import Floats

NATIVE_RANDOMNESS = threading.Lock()
"""LIBLINEAR and CRFsuite each keep one random state for the whole process."""

_NEGLIGIBLE_WEIGHT = 0.01


def fit_one_vs_rest(
    features: Any, positives: Sequence[Sequence[int]], *, seed: int = 0, cost: float = 1.0
) -> tuple[Any, Floats]:
    """Sparse weights, labels by features, and a bias for each label.

    `features` is a sparse or dense matrix with rows of about unit length.
    `positives` lists each label's rows; a row may have several labels.
    """
    from scipy import sparse

    lines, biases = [], []
    for rows in positives:
        wanted = np.zeros(features.shape[0], bool)
        wanted[list(rows)] = True
        if wanted.all() or not wanted.any() or not features.shape[1]:
            weights, bias = np.zeros((1, features.shape[1])), np.array([2 * wanted.mean() - 1])
        else:
            weights, bias = _fit(features, wanted, C=cost, max_iter=30, random_state=seed)
        lines.append(_pruned(weights))
        biases.append(bias)
    return sparse.vstack(lines, format="csr"), np.concatenate(biases)


def fit_exclusive(
    features: Any, positives: Sequence[Sequence[int]], *, seed: int = 0, cost: float = 1.0
) -> tuple[Any, Floats]:
    """Like `fit_one_vs_rest`, but one machine in which labels compete (Crammer and Singer's)."""
    if len(positives) == 1 or not features.shape[1]:
        return fit_one_vs_rest(features, positives, seed=seed, cost=cost)
    pairs = [(row, label) for label, rows in enumerate(positives) for row in rows]
    rows, labels = np.array(pairs).T
    weights, biases = _fit(
        features[rows], labels, C=cost, multi_class="crammer_singer", random_state=seed
    )
    if len(positives) == 2:  # then scikit-learn gives only the second label's lead
        weights, biases = weights * [[-0.5], [0.5]], biases * [-0.5, 0.5]
    return _pruned(weights), biases


def _fit(features: Any, answers: Any, **options: Any) -> tuple[Floats, Floats]:
    import sklearn
    from sklearn.svm import LinearSVC

    machine = LinearSVC(dual=True, tol=0.4, **options)
    with NATIVE_RANDOMNESS, warnings.catch_warnings(), sklearn.config_context(assume_finite=True):
        # Stopping early is meant, and so are labels with a single row.
        warnings.simplefilter("ignore", UserWarning)
        machine.fit(features, answers)
    return machine.coef_, machine.intercept_


def _pruned(weights: Floats) -> Any:
    from scipy import sparse

    cells = np.nonzero((weights > _NEGLIGIBLE_WEIGHT) | (weights < -_NEGLIGIBLE_WEIGHT))
    return sparse.csr_array((weights[cells], cells), weights.shape)
