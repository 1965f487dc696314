"""Training by CRFsuite, and taking the weights out of its model."""

import ctypes
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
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
_DUMPED_WEIGHT = re.compile(rb"\) (\d+) --> (\d+): (\S+)")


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
    """From CRFsuite's dump. `state_features_` takes longer to read it than training takes."""
    with NamedTemporaryFile(suffix=".txt") as dump:
        crf.tagger_.dump(dump.name)
        moves, _, states = Path(dump.name).read_bytes().partition(b"STATE_FEATURES")
    transitions = np.zeros((len(tags), len(tags)), np.float32)
    before, after, weights = _cells(moves)
    transitions[before, after] = scale * weights
    rows, columns, weights = _cells(states)
    return Chain(Weights.of(tags, keys[rows], columns, scale * weights), transitions)


def _cells(dump: bytes) -> tuple[Indices, Indices, Floats]:
    rows, columns, weights = np.array(_DUMPED_WEIGHT.findall(dump), float).reshape(-1, 3).T
    return rows.astype(np.intp), columns.astype(np.intp), weights
