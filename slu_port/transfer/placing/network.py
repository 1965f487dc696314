"""The small network that weighs the evidence. `tests/benchmarks/fit_placing.py` fits it."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
import numpy as np

from slu_port.transfer.likeness import Floats
from slu_port.transfer.placing.features import Query


class Network(NamedTuple):
    """Three layers, each with its bias as the last row. The second sees a token's neighbours."""

    token: Floats
    window: Floats
    output: Floats

    def scores(self, features: Floats, queries: Sequence[Query]) -> Floats:
        """For each row, the worth of its token inside the span, as its first and as its last."""
        here = _layer(features, self.token).clip(0)
        before, after = np.roll(here, 1, 0), np.roll(here, -1, 0)
        before[[query.rows.start for query in queries]] = 0
        after[[query.rows.stop - 1 for query in queries]] = 0
        return _layer(_layer(np.hstack([before, here, after]), self.window).clip(0), self.output)


@cache
def fitted_networks() -> list[Network]:
    """The network of the first placing, and that of the second, which also sees habits."""
    return decode_networks(files(__package__).joinpath("weights.json").read_bytes())


def decode_networks(content: bytes) -> list[Network]:
    """The networks in a file of weights."""
    saved = msgspec.json.decode(content)
    return [Network(*(np.array(layer, dtype=np.float32) for layer in layers)) for layers in saved]


def _layer(inputs: Floats, weights: Floats) -> Floats:
    return inputs @ weights[:-1] + weights[-1]
