"""From scores of tokens to stretches of tokens that do not overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slu_port.transfer.likeness import Floats


class Stretch(NamedTuple):
    """`tokens[first:stop]`, and the chance that it is exactly the span."""

    first: int
    stop: int
    chance: float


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


def choose(chances: Sequence[Floats], max_absence: float) -> list[Stretch | None]:
    """A stretch for each of one sentence's spans. The surest span chooses first.

    A span gets none if no token is left, or if its chance of being absent is over `max_absence`.
    """
    open_ = {n: table.copy() for n, table in enumerate(chances) if 1 - table.sum() <= max_absence}
    chosen: list[Stretch | None] = [None] * len(chances)
    while open_:
        number = max(open_, key=lambda n: open_[n].max())
        table = open_.pop(number)
        first, last = divmod(int(table.argmax()), len(table))
        if table[first, last] > 0:
            chosen[number] = Stretch(first, last + 1, float(table[first, last]))
            for other in open_.values():
                other[: last + 1, first:] = 0
    return chosen
