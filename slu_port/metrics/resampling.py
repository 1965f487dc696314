"""Intervals and significance for any score that is a ratio of per-utterance counts.

Utterances with the same counts are interchangeable, so only the distinct counts are resampled,
and a million utterances cost no more than a thousand.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

RESAMPLES = 10_000
SEED = 0
_TIE = 1e-12


class Share(NamedTuple):
    """What one utterance adds to a score's numerator and to its denominator."""

    earned: int
    possible: int


class Interval(msgspec.Struct, frozen=True):
    """A 95% interval, in percent."""

    low: float
    high: float


def percent(shares: Mapping[Share, int]) -> float | None:
    """The pooled score, given how many utterances have each share; None if nothing was possible."""
    earned = sum(share.earned * times for share, times in shares.items())
    possible = sum(share.possible * times for share, times in shares.items())
    return 100 * earned / possible if possible else None


def interval(shares: Mapping[Share, int]) -> Interval:
    """The percentile bootstrap over utterances. The score must have a denominator."""
    distinct, times = zip(*sorted(shares.items()), strict=True)
    earned, possible = (_resampled(times) @ np.array(distinct, dtype=int)).T
    scores = 100 * earned[possible > 0] / possible[possible > 0]
    low, high = np.percentile(scores, [2.5, 97.5]).tolist()
    if low < high:
        return Interval(low, high)
    # Rows that all score alike would claim certainty. This share of others could have gone unseen.
    unseen = 1 - 0.025 ** (1 / sum(count for share, count in shares.items() if share.possible))
    return Interval(low - max(low, 0) * unseen, high + (100 - high) * unseen)


def gain_interval(pairs: Mapping[tuple[Share, Share], int]) -> Interval:
    """The same for the second system's score minus the first's, both on each resample."""
    distinct, times = zip(*sorted(pairs.items()), strict=True)
    totals = (_resampled(times) @ np.reshape(distinct, (-1, 4))).T
    first, second = 100 * totals[::2] / np.maximum(totals[1::2], 1)
    return Interval(*np.percentile(second - first, [2.5, 97.5]).tolist())


def _resampled(times: Sequence[int]) -> NDArray[np.int64]:
    total = sum(times)
    return np.random.default_rng(SEED).multinomial(total, np.divide(times, total), RESAMPLES)


def p_value(pairs: Mapping[tuple[Share, Share], int]) -> float:
    """How often two systems differ this much when each utterance's results are swapped at random.

    This is two-sided paired approximate randomisation. Ties count against significance, so
    identical systems get 1.
    """
    distinct, times = zip(*sorted(pairs.items()), strict=True)
    first, second = np.array(distinct, dtype=int).transpose(1, 0, 2)
    differ = (first != second).any(axis=1)
    shape = (RESAMPLES + 1, differ.sum())
    swaps = np.random.default_rng(SEED).binomial(np.array(times)[differ], 0.5, shape)
    swaps[0] = 0  # what was observed is one of the trials
    moved = swaps @ (second - first)[differ]
    one, other = (times @ first + moved).T, (times @ second - moved).T
    gaps = np.abs(one[0] / np.maximum(one[1], 1) - other[0] / np.maximum(other[1], 1))
    return float(np.mean(gaps >= gaps[0] - _TIE))
