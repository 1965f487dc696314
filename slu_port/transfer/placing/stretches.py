"""From scores of tokens to stretches of tokens that do not overlap."""

from collections.abc import Sequence
from heapq import nlargest
from math import log
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from slu_port.transfer.likeness import Floats

_BEAM = 10
_LEAST_CHANCE = 1e-9


class Stretch(NamedTuple):
    """`tokens[first:stop]`, and the chance that it is exactly the span."""

    first: int
    stop: int
    chance: float

    def overlaps(self, other: "Stretch") -> bool:
        """Whether the two share a token."""
        return self.first < other.stop and other.first < self.stop


def stretch_chances(scores: Floats) -> Floats:
    """The chance of each `[first, last]`. What is left of 1 is the chance of no stretch at all.

    `scores` has each token's worth inside the span, as its first token and as its last.
    """
    inside, starts, ends = scores.T.astype(np.float64)
    running = inside.cumsum()
    totals = (starts + inside - running)[:, None] + (ends + running)
    totals[np.tri(len(scores), k=-1, dtype=bool)] = -np.inf
    top = totals.max(initial=0)
    odds = np.exp(totals - top)
    return odds / (odds.sum() + np.exp(-top))


def token_chances(chances: Floats) -> Floats:
    """Each token's chance of being inside the stretch, its first token and its last."""
    starts, ends = chances.sum(1), chances.sum(0)
    return np.column_stack([(starts - ends).cumsum() + ends, starts, ends])


def choose(chances: Sequence[Floats], absence_weight: float) -> list[Stretch | None]:
    """The likeliest stretches, all apart, for one sentence's spans, found by beam search.

    A span may get none. That counts as its chance of being absent, times `absence_weight`.
    """
    beam: list[tuple[float, list[Stretch | None]]] = [(0.0, [])]
    for table in chances:
        absence = max(absence_weight * (1 - table.sum()), _LEAST_CHANCE)
        options = [*((log(each.chance), each) for each in _likeliest(table)), (log(absence), None)]
        extended = (
            (total + worth, [*chosen, stretch])
            for total, chosen in beam
            for worth, stretch in options
            if not (stretch and any(other and stretch.overlaps(other) for other in chosen))
        )
        beam = nlargest(_BEAM, extended, key=itemgetter(0))
    return beam[0][1]


def _likeliest(table: Floats) -> list[Stretch]:
    cells = np.argsort(-table, axis=None, kind="stable")[:_BEAM].tolist()
    ends = (divmod(cell, len(table)) for cell in cells)
    return [Stretch(i, j + 1, float(table[i, j])) for i, j in ends if table[i, j] > _LEAST_CHANCE]
