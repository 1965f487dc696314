"""A converted encoder's network, run by ONNX Runtime without PyTorch."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import groupby
from typing import Any, TypeVar

import joblib
import msgspec
import numpy as np
from threadpoolctl import ThreadpoolController

from slu_port.core.bio import Token
from slu_port.core.manifest import Files
from slu_port.models.neural.pieces import Pieces, PieceSplitter
from slu_port.models.neural.table import Table
from slu_port.models.weights import Floats

Result = TypeVar("Result")

DESIGN_FILE = "design.json"
_PIECES_PER_BATCH = 192  # more would fall out of the processor's cache
_ALL_CORES = threading.Lock()
_native_threads = cache(ThreadpoolController)


class EncoderDesign(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What an encoder's vectors depend on besides its weights. Defaults serve folders without."""

    window: int = 256
    """How many pieces it sees at once."""
    word_layers: int = 3
    word_step: float = 1 / 24
    """What one unit of a word's state is worth, in standard deviations of its vector.

    A few dimensions, which are huge for every word and tell little, are clipped.
    """


class Runtime:
    """Batches hold texts of one length, so there is no padding to pay for or to alter a result."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.design = msgspec.json.decode(files.get(DESIGN_FILE, b"{}"), type=EncoderDesign)
        self._table = Table.load(files)
        self._split = PieceSplitter(files["tokenizer.json"])

    def pieces(self, tokens: Sequence[Token]) -> Pieces:
        """What the network reads for these tokens."""
        return self._split(tokens)

    def map(
        self, finish: Callable[[Pieces, Floats], Result], texts: Iterable[Pieces]
    ) -> dict[Pieces, Result]:
        """`finish` of each distinct text and its pieces' states, on all cores."""
        batches = list(_batches(texts))
        session, window = self._session if batches else None, self.design.window

        def run(batch: list[Pieces]) -> list[Result]:
            vectors = self._table.vectors(np.array([pieces.ids for pieces in batch]))
            windows = np.split(vectors, range(window, vectors.shape[1], window), 1)
            states = [session.run(None, {"vectors": each})[0] for each in windows]  # type: ignore[union-attr]
            return list(map(finish, batch, np.concatenate(states, 1)))

        done = zip(batches, _on_all_cores(run, batches), strict=True)
        return {k: v for batch, results in done for k, v in zip(batch, results, strict=True)}

    @cached_property
    def _session(self) -> Any:
        return open_session(self._files["layers.onnx"])


def open_session(graph: bytes) -> Any:
    """An ONNX graph, ready to run on one core: a core for each batch is faster than all for one."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _batches(texts: Iterable[Pieces]) -> Iterator[list[Pieces]]:
    def length(pieces: Pieces) -> int:
        return len(pieces.ids)

    for count, group in groupby(sorted(dict.fromkeys(texts), key=length), length):
        alike, size = list(group), max(1, _PIECES_PER_BATCH // max(1, count))
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _on_all_cores(
    run: Callable[[list[Pieces]], Result], batches: list[list[Pieces]]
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
