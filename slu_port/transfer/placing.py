"""Placing spans on a translation: a small network scores each token, and a search picks stretches.

The network's weights are in `placing.json`, which `tests/benchmarks/fit_placing.py` fits.
"""

from collections.abc import Sequence
from functools import cache
from heapq import nlargest
from math import log
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from slu_port.core.utterance import overlap
from slu_port.transfer.alignment import Floats
from slu_port.transfer.evidence import Query

_WEIGHTS = Path(__file__).with_suffix(".json")
_BEAM = 10
_LEAST_CHANCE = 1e-9


class PlacingNetwork(NamedTuple):
    """Three layers, each with its bias as the last row. The second sees a token's neighbours."""

    token: Floats
    window: Floats
    output: Floats

    def score_tokens(self, features: Floats, queries: Sequence[Query]) -> Floats:
        """Score each row's token three ways: inside the span, as its first and as its last."""
        here = _apply_layer(features, self.token).clip(0)
        before, after = np.roll(here, 1, 0), np.roll(here, -1, 0)
        before[[query.rows.start for query in queries]] = 0
        after[[query.rows.stop - 1 for query in queries]] = 0
        return _apply_layer(
            _apply_layer(np.hstack([before, here, after]), self.window).clip(0), self.output
        )


@cache
def load_networks(path: Path = _WEIGHTS) -> list[PlacingNetwork]:
    """Read the network of the first placing, and that of the second, which also sees habits."""
    saved = msgspec.json.decode(path.read_bytes())
    return [
        PlacingNetwork(*(np.array(layer, dtype=np.float32) for layer in layers)) for layers in saved
    ]


def _apply_layer(inputs: Floats, weights: Floats) -> Floats:
    return inputs @ weights[:-1] + weights[-1]


class Stretch(NamedTuple):
    """The tokens `tokens[start:end]`, and the chance that they are exactly the span."""

    start: int
    end: int
    chance: float


def rate_stretches(scores: Floats) -> Floats:
    """Find the chance of each stretch, as a table of `[first token, last token]`.

    `scores` has each token's worth inside the span, as its first token and as its last. What the
    table leaves of 1 is the chance that the span is absent.
    """
    inside, starts, ends = scores.T.astype(np.float64)
    running = inside.cumsum()
    totals = (starts + inside - running)[:, None] + (ends + running)
    totals[np.tri(len(scores), k=-1, dtype=bool)] = -np.inf
    top = totals.max(initial=0)
    odds = np.exp(totals - top)
    return odds / (odds.sum() + np.exp(-top))


def rate_tokens(chances: Floats) -> Floats:
    """Find each token's chance of being inside the stretch, its first token and its last."""
    starts, ends = chances.sum(1), chances.sum(0)
    return np.column_stack([(starts - ends).cumsum() + ends, starts, ends])


def choose_stretches(chances: Sequence[Floats], absence_weight: float) -> list[Stretch | None]:
    """Choose the likeliest stretches for one sentence's spans, all apart, by beam search.

    A span may get none. That counts as its chance of being absent, times `absence_weight`.
    """
    beam: list[tuple[float, list[Stretch | None]]] = [(0.0, [])]
    for table in chances:
        absence = max(absence_weight * (1 - table.sum()), _LEAST_CHANCE)
        options = [
            *((log(each.chance), each) for each in _list_likeliest(table)),
            (log(absence), None),
        ]
        extended = (
            (total + worth, [*chosen, stretch])
            for total, chosen in beam
            for worth, stretch in options
            if not (stretch and any(other and overlap(stretch, other) for other in chosen))
        )
        beam = nlargest(_BEAM, extended, key=itemgetter(0))
    return beam[0][1]


def _list_likeliest(table: Floats) -> list[Stretch]:
    cells = np.argsort(-table, axis=None, kind="stable")[:_BEAM].tolist()
    ends = (divmod(cell, len(table)) for cell in cells)
    return [Stretch(i, j + 1, float(table[i, j])) for i, j in ends if table[i, j] > _LEAST_CHANCE]
