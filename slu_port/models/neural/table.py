"""The vector of each word piece, which is most of an encoder's size."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.core.manifest import Files
from slu_port.models.weights import Floats, array_file, file_array

_MAX_BYTES = 215_000_000  # with a base-size encoder's layers, a saved model stays under 350 MB
_MIN_BITS = 4
_ROWS_AT_ONCE = 8_192


class Table(NamedTuple):
    """Small integers, with a scale for each row."""

    values: NDArray[Any]
    """Rows of bytes or, where those would be too large, rows of packed bit planes."""
    steps: Floats
    rows: NDArray[np.int32] | None = None
    """Each piece's row, if some pieces have none."""

    @classmethod
    def of(cls, vectors: Floats, reachable: NDArray[np.bool_]) -> "Table":
        """A large table loses the pieces that no input reaches, and then its lowest bits."""
        if vectors.size <= _MAX_BYTES:
            return cls(*_rounded(vectors, 8))
        kept = np.flatnonzero(reachable)
        bits = int(np.clip(8 * _MAX_BYTES // (len(kept) * vectors.shape[1]), _MIN_BITS, 7))
        values, steps = [], []
        for start in range(0, len(kept), _ROWS_AT_ONCE):
            integers, step = _rounded(vectors[kept[start : start + _ROWS_AT_ONCE]], bits)
            planes = (integers[:, None] >> np.arange(bits, dtype=np.int8)[:, None]) & 1
            values.append(np.packbits(planes, -1))
            steps.append(step)
        rows = (np.cumsum(reachable) - 1).clip(min=0).astype(np.int32)
        return cls(np.concatenate(values), np.concatenate(steps), rows)

    def vectors(self, ids: NDArray[np.intp]) -> Floats:
        """The vectors of these pieces."""
        if self.rows is None:
            return self.values[ids] * self.steps[ids]
        planes = np.unpackbits(self.values[self.rows[ids]], -1).view(np.int8)
        integers = -planes[..., -1, :]  # two's complement
        for bit in reversed(range(planes.shape[-2] - 1)):
            integers = integers + integers + planes[..., bit, :]
        return integers * self.steps[self.rows[ids]]

    def files(self) -> Files:
        """One file for each array."""
        arrays = {"pieces": self.values, "piece_steps": self.steps, "piece_rows": self.rows}
        return {f"{name}.npy": array_file(a) for name, a in arrays.items() if a is not None}

    @classmethod
    def load(cls, files: Files) -> "Table":
        """The inverse of `files`."""
        rows = file_array(files["piece_rows.npy"]) if "piece_rows.npy" in files else None
        return cls(file_array(files["pieces.npy"]), file_array(files["piece_steps.npy"]), rows)


def _rounded(vectors: Floats, bits: int) -> tuple[NDArray[np.int8], Floats]:
    steps = np.abs(vectors).max(1, keepdims=True).clip(min=1e-12) / (2 ** (bits - 1) - 1)
    return np.rint(vectors / steps).astype(np.int8), steps
