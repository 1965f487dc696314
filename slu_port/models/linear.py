"""Training the linear models: the n-gram classifier's machines, and tables of weights."""

import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from slu_port.core.arrays import Floats, Ints
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.features import Keys, Weights
from slu_port.models.intents import IntentClassifier, NgramDesign, NgramFeatures

NATIVE_RANDOMNESS = threading.Lock()
"""LIBLINEAR and CRFsuite each keep one random state for the whole process."""
_NEGLIGIBLE_WEIGHT = 0.01
_INTENT_COST = 0.6
_NEGLIGIBLE_SHARE = 0.005
_ANY_LANGUAGE = Spelling.of("und")


def make_weights(labels: tuple[str, ...], keys: Keys, columns: Ints, values: Floats) -> Weights:
    """Make the table with these cells. Values of the same cell add up."""
    distinct, rows = np.unique(keys, return_inverse=True)
    return _pack_weights(labels, distinct, rows, columns, values)


def _pack_weights(
    labels: tuple[str, ...], keys: Keys, rows: Ints, columns: Ints, values: Floats
) -> Weights:
    from scipy.sparse import csr_array

    table = csr_array((values, (rows, columns)), (len(keys), len(labels)), np.float32)
    narrow = table.indices.astype(np.min_scalar_type(len(labels)))
    return Weights(labels, keys, table.indptr.astype(np.intp), narrow, table.data)


def pool_weights(tables: Sequence[Weights], *, mean: bool) -> Weights:
    """Add up or average tables, over all their labels.

    A feature's mean is over the tables that have it, since the others never saw it.
    """
    labels = tuple(sorted({label for table in tables for label in table.labels}))
    all_keys = np.concatenate([table.keys for table in tables])
    numbers = {label: number for number, label in enumerate(labels)}
    columns = [
        np.array([numbers[label] for label in table.labels], np.intp)[table.columns]
        for table in tables
    ]
    keys, rows, holders = np.unique(all_keys, return_inverse=True, return_counts=True)
    total = _pack_weights(
        labels,
        keys,
        rows.repeat(np.concatenate([np.diff(table.row_starts) for table in tables])),
        np.concatenate(columns),
        np.concatenate([table.values for table in tables]),
    )
    if mean:
        total.values[:] /= holders.repeat(np.diff(total.row_starts))
    return total


def train_classifier(
    texts: Sequence[str],
    labels: Sequence[str],
    *,
    spelling: Spelling = _ANY_LANGUAGE,
    seed: int = 0,
    cost: float = 1.0,
    exclusive: bool = False,
) -> IntentClassifier:
    """Learn from `zip(texts, labels)`.

    A text given with several labels has them all, unless labels are `exclusive`.
    Exclusive labels train three times as fast, but only the gaps between margins have meaning.
    """
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    positives: dict[str, list[int]] = {label: [] for label in sorted(set(labels))}
    for text, label in zip(texts, labels, strict=True):
        positives[label].append(rows[text])
    design = NgramDesign(spelling)
    matrix, keys, rarities = _vectorise(list(rows), design)
    fit = _fit_exclusive if exclusive else _fit_one_vs_rest
    table, biases = fit(matrix, list(positives.values()), seed=seed, cost=cost)
    cells = table.tocoo()
    weights = make_weights(
        tuple(positives), keys[cells.col], cells.row, cells.data * rarities[cells.col]
    )
    kept = rarities[np.searchsorted(keys, weights.keys)].astype(np.float32)
    centres = _find_centres(matrix, positives, keys, rarities)
    return IntentClassifier(weights, kept, biases, design, centres)


def train_intents(
    texts: Sequence[str], intents: Sequence[str], spelling: Spelling, seed: int
) -> IntentClassifier:
    """Train a classifier for texts that have one label each."""
    return train_classifier(
        texts, intents, spelling=spelling, seed=seed, cost=_INTENT_COST, exclusive=True
    )


_train_intents_once = lru_cache(maxsize=3)(train_intents)


def fit_intents(
    rows: Iterable[Utterance], spelling: Spelling, seed: int
) -> IntentClassifier | None:
    """Train on the rows that have an intent, if any. Kinds with the same rows share the result."""
    pairs = [(row.text, row.intent) for row in rows if row.intent is not None]
    return _train_intents_once(*zip(*pairs, strict=True), spelling, seed) if pairs else None


def average_classifiers(classifiers: Sequence[IntentClassifier]) -> IntentClassifier:
    """Make the classifier whose weights are the mean of these classifiers'."""
    weights = pool_weights([each.weights for each in classifiers], mean=True)
    rarities, biases = np.zeros(len(weights.keys), np.float32), np.zeros(len(weights.labels))
    for each in classifiers:
        rarities[weights.keys.searchsorted(each.weights.keys)] = each.rarities
        biases[weights.find_columns(each.labels)] += each.biases / len(classifiers)
    return IntentClassifier(weights, rarities, biases, classifiers[0].design)


def _vectorise(texts: Sequence[str], design: NgramDesign) -> tuple[Any, Keys, Floats]:
    """Make the TF-IDF matrix. Also give each column's key and inverse document frequency."""
    from scipy import sparse

    def count(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
        cells = rows.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((np.ones(len(rows)), cells), shape)

    seen = NgramFeatures(texts, design)
    keys, columns = np.unique(seen.keys, return_inverse=True)
    by_owner = count(seen.owners, columns, (seen.n_words + len(texts), len(keys)))
    words = count(seen.sentences.owners, seen.sentences.word_ids, (len(texts), seen.n_words))
    matrix = words @ by_owner[: seen.n_words] + by_owner[seen.n_words :]
    rarities = 1 + np.log((1 + len(texts)) / (1 + np.bincount(matrix.indices, None, len(keys))))
    rarities[columns[seen.owners >= seen.n_words]] *= design.pair_weight
    norms = seen.measure_lengths(seen.owners, rarities[columns])
    matrix.data *= rarities[matrix.indices] / norms.repeat(np.diff(matrix.indptr))
    return matrix, keys, rarities


def _find_centres(
    matrix: Any, positives: Mapping[str, list[int]], keys: Keys, rarities: Floats
) -> Weights:
    """Find the direction of each label's texts."""
    sums = (matrix[rows].sum(axis=0) for rows in positives.values())
    cells = []
    for label, line in enumerate(sums):
        line /= max(np.linalg.norm(line), 1e-9)
        [columns] = np.nonzero(line > _NEGLIGIBLE_SHARE)
        cells.append((keys[columns], np.full(len(columns), label), (line * rarities)[columns]))
    return make_weights(tuple(positives), *map(np.concatenate, zip(*cells, strict=True)))


def _fit_one_vs_rest(
    features: Any, positives: Sequence[Sequence[int]], *, seed: int, cost: float
) -> tuple[Any, Floats]:
    """Fit a machine for each label. Give sparse weights, labels by features, and the biases.

    The rows of `features` have about unit length. `positives` lists each label's rows.
    """
    from scipy import sparse

    lines, biases = [], []
    for rows in positives:
        wanted = np.zeros(features.shape[0], bool)
        wanted[list(rows)] = True
        if wanted.all() or not wanted.any() or not features.shape[1]:
            weights, bias = np.zeros((1, features.shape[1])), np.array([2 * wanted.mean() - 1])
        else:
            weights, bias = _fit_machine(features, wanted, C=cost, max_iter=30, random_state=seed)
        lines.append(_prune(weights))
        biases.append(bias)
    return sparse.vstack(lines, format="csr"), np.concatenate(biases)


def _fit_exclusive(
    features: Any, positives: Sequence[Sequence[int]], *, seed: int, cost: float
) -> tuple[Any, Floats]:
    """Fit one machine in which the labels compete, by Crammer and Singer's method."""
    if len(positives) == 1 or not features.shape[1]:
        return _fit_one_vs_rest(features, positives, seed=seed, cost=cost)
    pairs = [(row, label) for label, rows in enumerate(positives) for row in rows]
    rows, labels = np.array(pairs).T
    weights, biases = _fit_machine(
        features[rows], labels, C=cost, multi_class="crammer_singer", random_state=seed
    )
    if len(positives) == 2:  # then scikit-learn gives only the second label's lead
        weights, biases = weights * [[-0.5], [0.5]], biases * [-0.5, 0.5]
    return _prune(weights), biases


def _fit_machine(features: Any, answers: Any, **options: Any) -> tuple[Floats, Floats]:
    import sklearn
    from sklearn.svm import LinearSVC

    machine = LinearSVC(dual=True, tol=0.4, **options)
    with NATIVE_RANDOMNESS, warnings.catch_warnings(), sklearn.config_context(assume_finite=True):
        # Stopping early is meant, and so are labels with a single row.
        warnings.simplefilter("ignore", UserWarning)
        machine.fit(features, answers)
    return machine.coef_, machine.intercept_


def _prune(weights: Floats) -> Any:
    from scipy import sparse

    cells = np.nonzero((weights > _NEGLIGIBLE_WEIGHT) | (weights < -_NEGLIGIBLE_WEIGHT))
    return sparse.csr_array((weights[cells], cells), weights.shape)
