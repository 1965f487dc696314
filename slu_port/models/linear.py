"""Linear support vector machines, one for each label against the rest."""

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
        weights, bias = _fit_label(features, wanted, seed, cost)
        lines.append(sparse.csr_array([weights * (abs(weights) > _NEGLIGIBLE_WEIGHT)]))
        biases.append(bias)
    return sparse.vstack(lines, format="csr"), np.array(biases)


def _fit_label(features: Any, wanted: Any, seed: int, cost: float) -> tuple[Floats, float]:
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if wanted.all() or not wanted.any() or not features.shape[1]:
        return np.zeros(features.shape[1]), 2 * wanted.mean() - 1
    machine = LinearSVC(C=cost, dual=True, tol=0.3, max_iter=30, random_state=seed)
    with NATIVE_RANDOMNESS, warnings.catch_warnings(), sklearn.config_context(assume_finite=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        machine.fit(features, wanted)
    return machine.coef_[0], machine.intercept_[0]
