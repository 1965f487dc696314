"""The weights of a linear model, looked up by hashed feature. Only NumPy is needed to use them."""

import io
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slu_port.core.manifest import Files

Keys = NDArray[np.uint64]
Indices = NDArray[np.intp]
Floats = NDArray[np.floating[Any]]

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def key_of(feature: str) -> int:
    """A 64-bit key that, unlike `hash`, is the same in every process."""
    data = feature.encode(errors="surrogatepass")
    return zlib.crc32(data) << 32 | zlib.adler32(data)


def keys_of(features: Iterable[str]) -> Keys:
    """The key of each feature."""
    return np.fromiter(map(key_of, features), np.uint64)


def conjoin(first: Keys, second: Keys | np.uint64) -> Keys:
    """The keys of ordered pairs of features."""
    return (first ^ first >> np.uint64(29)) * _ODD_MULTIPLIER + second


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """Every `range(start, start + length)`, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def array_file(array: NDArray[Any]) -> bytes:
    """An array as the content of a `.npy` file."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def file_array(content: bytes) -> NDArray[Any]:
    """The inverse of `array_file`."""
    return np.load(io.BytesIO(content), allow_pickle=False)


@dataclass(frozen=True, eq=False)
class Weights:
    """A sparse table with a row for each of the sorted `keys` and a column for each label."""

    keys: Keys
    row_starts: Indices
    columns: NDArray[np.unsignedinteger[Any]]
    values: Floats

    @classmethod
    def of(cls, keys: Keys, columns: Indices, values: Floats) -> "Weights":
        """The table with these cells. Values of the same cell add up."""
        order = np.lexsort((columns, keys))
        keys, columns = keys[order], columns[order]
        is_new = np.ones(len(keys), bool)
        is_new[1:] = (keys[1:] != keys[:-1]) | (columns[1:] != columns[:-1])
        sums = np.bincount(is_new.cumsum() - 1, values[order]).astype(np.float32)
        distinct, starts = np.unique(keys[is_new], return_index=True)
        narrow = columns[is_new].astype(np.min_scalar_type(columns.max(initial=0)))
        return cls(distinct, np.append(starts, len(sums)), narrow, sums)

    @classmethod
    def mean(cls, tables: Sequence["Weights"]) -> "Weights":
        """The mean of tables over the same labels."""
        return cls.of(
            np.concatenate([table.keys.repeat(np.diff(table.row_starts)) for table in tables]),
            np.concatenate([table.columns for table in tables], dtype=np.intp),
            np.concatenate([table.values for table in tables]) / len(tables),
        )

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """The positions of the keys that have a row, and those rows."""
        rows = np.searchsorted(self.keys, keys)
        inside = np.flatnonzero(rows < len(self.keys))
        known = inside[self.keys[rows[inside]] == keys[inside]]
        return known, rows[known]

    def add_up(self, rows: Indices, owners: Indices, shape: tuple[int, int]) -> Floats:
        """A dense table in which each of `rows` is added to the line of its owner."""
        starts = self.row_starts[rows]
        lengths = self.row_starts[rows + 1] - starts
        cells = ranges(starts, lengths)
        targets = np.repeat(owners * shape[1], lengths) + self.columns[cells]
        sums = np.bincount(targets, self.values[cells], shape[0] * shape[1])
        return sums.astype(float, copy=False).reshape(shape)

    def files(self) -> dict[str, bytes]:
        """Everything that `load` needs."""
        return {f"{part.name}.npy": array_file(getattr(self, part.name)) for part in fields(self)}

    @classmethod
    def load(cls, files: Files) -> "Weights":
        """The inverse of `files`."""
        return cls(*(file_array(files[f"{part.name}.npy"]) for part in fields(cls)))
