"""The weights of a linear model, looked up by hashed feature. Only NumPy is needed to use them."""

import io
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from slu_port.core.manifest import Files

Keys = NDArray[np.uint64]
Indices = NDArray[np.intp]
Floats = NDArray[np.floating[Any]]

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ARRAYS = ("keys", "row_starts", "columns", "values")


def key_of(feature: str) -> int:
    """A 64-bit key that, unlike `hash`, is the same in every process."""
    data = feature.encode(errors="surrogatepass")
    return zlib.crc32(data) << 32 | zlib.adler32(data)


def keys_of(features: Iterable[str]) -> Keys:
    """The key of each feature."""
    return np.fromiter(map(key_of, features), np.uint64)


def conjoin(first: Keys, second: Keys) -> Keys:
    """The keys of ordered pairs of features."""
    return (first ^ first >> np.uint64(29)) * _ODD_MULTIPLIER + second


def find(sorted_keys: Keys, keys: Keys) -> tuple[Indices, NDArray[np.bool]]:
    """Where each key is among `sorted_keys`, and whether it is there at all."""
    places = sorted_keys.searchsorted(keys)
    if not len(sorted_keys):
        return places, np.zeros(len(keys), bool)
    return places, sorted_keys.take(places, mode="clip") == keys


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """Every `range(start, start + length)`, end to end."""
    numbers = (starts + lengths - lengths.cumsum()).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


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

    labels: tuple[str, ...]
    keys: Keys
    row_starts: Indices
    columns: NDArray[np.unsignedinteger[Any]]
    values: Floats

    @classmethod
    def of(cls, labels: tuple[str, ...], keys: Keys, columns: Indices, values: Floats) -> "Weights":
        """The table with these cells. Values of the same cell add up."""
        distinct, rows = np.unique(keys, return_inverse=True)
        return cls._of_rows(labels, distinct, rows, columns, values)

    @classmethod
    def _of_rows(
        cls, labels: tuple[str, ...], keys: Keys, rows: Indices, columns: Indices, values: Floats
    ) -> "Weights":
        from scipy.sparse import csr_array

        table = csr_array((values, (rows, columns)), (len(keys), len(labels)), np.float32)
        narrow = table.indices.astype(np.min_scalar_type(len(labels)))
        return cls(labels, keys, table.indptr.astype(np.intp), narrow, table.data)

    @classmethod
    def pooled(cls, tables: Sequence["Weights"], *, mean: bool) -> "Weights":
        """The sum or the mean of tables, over all their labels.

        A feature's mean is over the tables that have it, since the others never saw it.
        """
        labels = tuple(sorted({label for table in tables for label in table.labels}))
        all_keys = np.concatenate([table.keys for table in tables])
        keys, rows, holders = np.unique(all_keys, return_inverse=True, return_counts=True)
        total = cls._of_rows(
            labels,
            keys,
            rows.repeat(np.concatenate([np.diff(table.row_starts) for table in tables])),
            np.concatenate([_positions(table.labels, labels)[table.columns] for table in tables]),
            np.concatenate([table.values for table in tables]),
        )
        if mean:
            total.values[:] /= holders.repeat(np.diff(total.row_starts))
        return total

    def columns_of(self, labels: Iterable[str]) -> Indices:
        """The column of each of these labels."""
        return _positions(labels, self.labels)

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """The positions of the keys that have a row, and those rows."""
        rows, is_known = find(self.keys, keys)
        return is_known.nonzero()[0], rows[is_known]

    def dense(self, rows: Indices) -> Floats:
        """These rows with all their columns, and one more row of zeros."""
        table = np.zeros((len(rows) + 1, len(self.labels)), np.float32)
        places, values = self._cells(rows, np.arange(len(rows)))
        table.ravel()[places] = values
        return table

    def add_up(self, rows: Indices, owners: Indices, n_owners: int) -> Floats:
        """A dense table, owners by labels, in which each of `rows` is added to its owner."""
        sums = np.bincount(*self._cells(rows, owners), n_owners * len(self.labels))
        return sums.astype(float, copy=False).reshape(n_owners, len(self.labels))

    def _cells(self, rows: Indices, lines: Indices) -> tuple[Indices, Floats]:
        """Where the values of `rows` go in a flat table that has them on `lines`; those values."""
        starts = self.row_starts[rows]
        lengths = self.row_starts[rows + 1] - starts
        cells = ranges(starts, lengths)
        places = (lines * len(self.labels)).repeat(lengths)
        places += self.columns.take(cells)
        return places, self.values.take(cells)

    def files(self) -> dict[str, bytes]:
        """Everything that `load` needs."""
        arrays = {f"{name}.npy": array_file(getattr(self, name)) for name in _ARRAYS}
        return {"labels.json": msgspec.json.encode(self.labels), **arrays}

    @classmethod
    def load(cls, files: Files) -> "Weights":
        """The inverse of `files`."""
        labels = msgspec.json.decode(files["labels.json"], type=tuple[str, ...])
        return cls(labels, *(file_array(files[f"{name}.npy"]) for name in _ARRAYS))


def _positions(wanted: Iterable[str], labels: Sequence[str]) -> Indices:
    numbers = {label: number for number, label in enumerate(labels)}
    return np.array([numbers[label] for label in wanted], np.intp)
