"""What the linear models parse with: tokens as arrays, hashed features, and their weights.

Texts are handled in batches, and each distinct word once, so that NumPy does nearly all the work.
"""

import zlib
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from slu_port.core.arrays import Floats, Ints, decode_array, encode_array, join_ranges
from slu_port.core.bio import Token
from slu_port.core.manifest import Files
from slu_port.lang.tokens import Spelling

Keys = NDArray[np.uint64]
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ARRAYS = ("keys", "row_starts", "columns", "values")
_LONGEST_REMEMBERED = 30
_tokenize_once = lru_cache(maxsize=1 << 16)(Spelling.tokenize)


def _tokenize(piece: str, spelling: Spelling) -> list[Token]:
    is_short = len(piece) <= _LONGEST_REMEMBERED
    return _tokenize_once(spelling, piece) if is_short else spelling.tokenize(piece)


class Sentences:
    """The tokens of all texts end to end, as `spelling` splits them.

    For each token, `word_ids` index `vocabulary`, `owners` give its text, `places` count the
    tokens before it in that text, and `offsets` hold its start and end. For each text, `starts`
    give its first token and `lengths` count its tokens.
    """

    def __init__(self, texts: Sequence[str], spelling: Spelling) -> None:
        # No token crosses a space, so each distinct piece between spaces is tokenized once.
        pieces: dict[str, int] = {}
        joined = " ".join(texts).split(" ")
        piece_ids = np.array([pieces.setdefault(piece, len(pieces)) for piece in joined])
        tokenized = [_tokenize(piece, spelling) for piece in pieces]
        words: dict[str, int] = {}
        table = [
            number
            for tokens in tokenized
            for start, end, word in tokens
            for number in (start, end, words.setdefault(word, len(words)))
        ]
        sizes = _measure_lengths(tokenized)
        counts = sizes[piece_ids]
        tokens = np.array(table, np.intp).reshape(-1, 3)[
            join_ranges(_find_starts(sizes)[piece_ids], counts)
        ]
        piece_starts = _find_starts(_measure_lengths(pieces)[piece_ids] + 1).repeat(counts)
        text_starts = _find_starts(_measure_lengths(texts) + 1)
        self.vocabulary, self.word_ids = list(words), tokens[:, 2]
        self.owners = text_starts.searchsorted(piece_starts, side="right") - 1
        self.offsets = tokens[:, :2] + (piece_starts - text_starts[self.owners])[:, None]
        self.lengths = np.bincount(self.owners, minlength=len(texts))
        self.starts = _find_starts(self.lengths)
        self.places = np.arange(len(tokens)) - self.starts[self.owners]

    def around(self, keys: Keys, offsets: Sequence[int]) -> Keys:
        """Give the key of the token at each offset from each token, or 0 outside the sentence."""
        steps = np.array(offsets)[:, None]
        places = self.places + steps
        inside = (places >= 0) & (places < self.lengths[self.owners])
        return keys.take(np.arange(len(self.places)) + steps, axis=-1, mode="clip") * inside


def _measure_lengths(items: Iterable[Sized]) -> Ints:
    return np.fromiter(map(len, items), np.intp)


def _find_starts(lengths: Ints) -> Ints:
    return lengths.cumsum() - lengths


def key_of(feature: str) -> int:
    """Hash a feature to a 64-bit key that, unlike `hash`, is the same in every process."""
    data = feature.encode(errors="surrogatepass")
    return zlib.crc32(data) << 32 | zlib.adler32(data)


def keys_of(features: Iterable[str]) -> Keys:
    """Hash each feature."""
    return np.fromiter(map(key_of, features), np.uint64)


def conjoin(first: Keys, second: Keys) -> Keys:
    """Make the keys of ordered pairs of features."""
    return (first ^ first >> np.uint64(29)) * _ODD_MULTIPLIER + second


def find_keys(sorted_keys: Keys, keys: Keys) -> tuple[Ints, NDArray[np.bool]]:
    """Find where each key is among `sorted_keys`, and whether it is there at all."""
    places = sorted_keys.searchsorted(keys)
    if not len(sorted_keys):
        return places, np.zeros(len(keys), bool)
    return places, sorted_keys.take(places, mode="clip") == keys


@dataclass(frozen=True, eq=False)
class Weights:
    """A sparse table with a row for each of the sorted `keys` and a column for each label."""

    labels: tuple[str, ...]
    keys: Keys
    row_starts: Ints
    columns: NDArray[np.unsignedinteger[Any]]
    values: Floats

    def find_columns(self, labels: Iterable[str]) -> Ints:
        """Find the column of each of these labels."""
        numbers = {label: number for number, label in enumerate(self.labels)}
        return np.array([numbers[label] for label in labels], np.intp)

    def find_rows(self, keys: Keys) -> tuple[Ints, Ints]:
        """Find which of the keys have a row. Give their positions, and those rows."""
        rows, is_known = find_keys(self.keys, keys)
        return is_known.nonzero()[0], rows[is_known]

    def expand_rows(self, rows: Ints) -> Floats:
        """Make a dense table of these rows, with one more row of zeros."""
        table = np.zeros((len(rows) + 1, len(self.labels)), np.float32)
        places, values = self._place_cells(rows, np.arange(len(rows)))
        table.ravel()[places] = values
        return table

    def add_up(self, rows: Ints, owners: Ints, n_owners: int) -> Floats:
        """Make a dense table, owners by labels, with each of `rows` added to its owner's line."""
        sums = np.bincount(*self._place_cells(rows, owners), n_owners * len(self.labels))
        return sums.astype(float, copy=False).reshape(n_owners, len(self.labels))

    def _place_cells(self, rows: Ints, lines: Ints) -> tuple[Ints, Floats]:
        """Give the values of `rows`, after their places in a flat table with them on `lines`."""
        starts = self.row_starts[rows]
        lengths = self.row_starts[rows + 1] - starts
        cells = join_ranges(starts, lengths)
        places = (lines * len(self.labels)).repeat(lengths)
        places += self.columns.take(cells)
        return places, self.values.take(cells)

    def files(self) -> dict[str, bytes]:
        """Everything that `load` needs."""
        arrays = {f"{name}.npy": encode_array(getattr(self, name)) for name in _ARRAYS}
        return {"labels.json": msgspec.json.encode(self.labels), **arrays}

    @classmethod
    def load(cls, files: Files) -> "Weights":
        """The inverse of `files`."""
        labels = msgspec.json.decode(files["labels.json"], type=tuple[str, ...])
        return cls(labels, *(decode_array(files[f"{name}.npy"]) for name in _ARRAYS))
