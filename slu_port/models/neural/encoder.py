"""An exported encoder, run by ONNX Runtime without PyTorch."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby
from typing import NamedTuple, TypeVar

import joblib
import numpy as np
import onnxruntime
from threadpoolctl import ThreadpoolController
from tokenizers import Tokenizer

from slu_port.core.manifest import Files
from slu_port.core.tokens import Token, tokenize
from slu_port.models.neural.pieces import WINDOW, Pieces, split_into_pieces
from slu_port.models.weights import Floats, file_array

Result = TypeVar("Result")

_PIECES_PER_BATCH = 192  # more would fall out of the processor's cache
_ALL_CORES = threading.Lock()
_native_threads = cache(ThreadpoolController)


class Encoded(NamedTuple):
    """A text, its tokens, their pieces, and a vector for each piece."""

    text: str
    tokens: list[Token]
    pieces: Pieces
    states: Floats


class _Split(NamedTuple):
    text: str
    tokens: list[Token]
    pieces: Pieces

    def length(self) -> int:
        return len(self.pieces.ids)


class Encoder:
    """Batches hold texts of one length, so there is no padding to pay for or to alter a result."""

    def __init__(self, files: Files) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a core for each batch is faster than all for one
        self._session = onnxruntime.InferenceSession(
            files["layers.onnx"], options, providers=["CPUExecutionProvider"]
        )
        self._table = file_array(files["pieces.npy"])
        self._steps = file_array(files["piece_steps.npy"])
        self._tokenizer = Tokenizer.from_buffer(files["tokenizer.json"])

    def map(self, finish: Callable[[Encoded], Result], texts: Sequence[str]) -> list[Result]:
        """`finish` of each text's encoding, on all cores, and once for each distinct text."""

        def run(batch: Sequence[_Split]) -> dict[str, Result]:
            return {
                split.text: finish(Encoded(*split, states))
                for split, states in zip(batch, self._states(batch), strict=True)
            }

        results: dict[str, Result] = {}
        for finished in _on_all_cores(run, list(self._batches(texts))):
            results |= finished
        return [results[text] for text in texts]

    def _batches(self, texts: Sequence[str]) -> Iterator[list[_Split]]:
        splits = sorted(map(self._split, dict.fromkeys(texts)), key=_Split.length)
        for length, group in groupby(splits, _Split.length):
            alike, size = list(group), max(1, _PIECES_PER_BATCH // length)
            yield from (alike[start : start + size] for start in range(0, len(alike), size))

    def _split(self, text: str) -> _Split:
        tokens = tokenize(text)
        return _Split(text, tokens, split_into_pieces(self._tokenizer, tokens))

    def _states(self, batch: Sequence[_Split]) -> Floats:
        ids = np.array([split.pieces.ids for split in batch])
        windows = np.split(
            self._table[ids] * self._steps[ids], range(WINDOW, len(ids[0]), WINDOW), 1
        )
        return np.concatenate([self._session.run(None, {"vectors": w})[0] for w in windows], 1)


def _on_all_cores(
    run: Callable[[list[_Split]], Result], batches: list[list[_Split]]
) -> list[Result]:
    """NumPy's own threads would only fight ours. Their number is global, hence the lock."""
    if len(batches) < 2:
        return list(map(run, batches))
    with (
        _ALL_CORES,
        _native_threads().limit(limits=1, user_api="blas"),
        ThreadPoolExecutor(joblib.cpu_count()) as pool,
    ):
        return list(pool.map(run, batches))
