"""Whether one system is better than another on the same rows, or only luckier."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from slu_port.core.utterance import Utterance
from slu_port.metrics.resampling import Interval, Share, gain_interval, p_value, percent

SIGNIFICANCE = 0.05

_encode = msgspec.msgpack.Encoder().encode


def row_key(reference: object) -> int:
    """A number for a reference's content, by which its row is found in another run."""
    return zlib.crc32(_encode(reference))


def utterance_keys(references: Iterable[Utterance]) -> Iterator[int]:
    """The `row_key` of each, without its id. A row without slots keeps the key of old results."""
    contents = [
        (row.text, row.intent, row.spans if row.slots is None else (row.spans, row.slots))
        for row in references
    ]
    return map(zlib.crc32, map(_encode, contents))


class RowCounts(msgspec.Struct, frozen=True):
    """What each row added to each score, in about a byte a row, and without the rows' words."""

    fingerprint: str
    """The same for the same references, in any order."""
    kinds: bytes
    """For each row, in the order of the keys, which of the `shares` are its own."""
    shares: dict[str, bytes]

    @classmethod
    def of(
        cls,
        keys: ArrayLike,
        shares: Mapping[str, Sequence[Share]],
        kinds: ArrayLike | None = None,
    ) -> "RowCounts":
        """By score, each row's share; or each kind's, if `kinds` says of which kind each row is."""
        order = np.argsort(keys, kind="stable")
        table = np.hstack([np.reshape(own, (-1, 2)) for own in shares.values()])
        distinct, numbers = np.unique(table, axis=0, return_inverse=True)
        return cls(
            hashlib.sha256(np.asarray(keys, "<u4")[order].tobytes()).hexdigest()[:16],
            _packed(numbers.ravel()[order if kinds is None else np.asarray(kinds)[order]]),
            dict(zip(shares, map(_packed, np.hsplit(distinct, len(shares))), strict=True)),
        )

    def __repr__(self) -> str:
        return f"RowCounts({self.fingerprint})"


class Measured(Protocol):
    """Scores of any kind. Those that release 0.2.0 wrote have no counts."""

    @property
    def rows(self) -> RowCounts | None:
        """The counts behind the scores."""
        ...


class Difference(msgspec.Struct, frozen=True):
    """The second system's score minus the first's, in points, with its 95% interval."""

    gain: float
    interval: Interval
    p_value: float

    @property
    def significant(self) -> bool:
        """Whether chance alone would seldom give so large a gain, or so large a loss."""
        return self.p_value < SIGNIFICANCE


def paired_test(first: Measured, second: Measured, measure: str) -> Difference | None:
    """None unless both kept their counts of the score `measure`, on the same rows."""
    pairs = paired_shares(first, second, measure)
    if pairs is None:
        return None
    sides: tuple[Counter[Share], Counter[Share]] = Counter(), Counter()
    for pair, times in pairs.items():
        for side, share in zip(sides, pair, strict=True):
            side[share] += times
    gain = (percent(sides[1]) or 0.0) - (percent(sides[0]) or 0.0)
    return Difference(gain, gain_interval(pairs), p_value(pairs))


def paired_shares(
    first: Measured, second: Measured, measure: str
) -> Counter[tuple[Share, Share]] | None:
    """How many rows have each pair of shares; None where the score cannot be compared."""
    one, other = first.rows, second.rows
    if not (one and other and one.fingerprint == other.fingerprint):
        return None
    if measure not in one.shares or measure not in other.shares:
        return None
    ours, theirs = (
        [Share(*share) for share in _unpacked(side.shares[measure]).reshape(-1, 2).tolist()]
        for side in (one, other)
    )
    joint = _unpacked(one.kinds) * len(theirs) + _unpacked(other.kinds)
    pairs: Counter[tuple[Share, Share]] = Counter()
    for code, times in np.transpose(np.unique(joint, return_counts=True)).tolist():
        pairs[ours[code // len(theirs)], theirs[code % len(theirs)]] += times
    return pairs if any(share.possible for share, _ in pairs) else None


def _packed(numbers: NDArray[np.integer]) -> bytes:
    return zlib.compress(numbers.astype("<i4").tobytes(), level=1)


def _unpacked(packed: bytes) -> NDArray[np.int64]:
    return np.frombuffer(zlib.decompress(packed), "<i4").astype(np.int64)
