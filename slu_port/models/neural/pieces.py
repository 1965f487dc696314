"""An encoder's word pieces, lined up with the project's own tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from slu_port.core.tokens import Token
from slu_port.models.weights import Floats

WINDOW = 256
"""How many pieces an encoder sees at once."""


class Pieces(NamedTuple):
    """Token `i` is written with `ids[firsts[i]:stops[i]]`."""

    ids: tuple[int, ...]
    firsts: tuple[int, ...]
    stops: tuple[int, ...]

    def by_token(self, values: Floats) -> Floats:
        """For each token, the mean of its pieces' rows."""
        sums = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, 0, float, out=sums[1:])
        firsts, stops = np.array([self.firsts, self.stops], np.intp)
        return (sums[stops] - sums[firsts]) / (stops - firsts)[:, None]

    def continuations(self) -> list[bool]:
        """Which tokens begin inside the piece before, as characters of unspaced scripts do."""
        return [first < stop for first, stop in zip(self.firsts, (0, *self.stops), strict=False)]


def split_into_pieces(tokenizer: Any, tokens: Sequence[Token]) -> Pieces:
    """The pieces of the normalised text, so that neither case nor Unicode form matters."""
    text, edges = _normalised_text(tokens)
    encoding = tokenizer.encode(text)
    owners: dict[int, int] = {}
    for piece, (start, end) in reversed(list(enumerate(encoding.offsets))):
        owners.update(dict.fromkeys(range(start, end), piece))
    firsts, stops = list[int](), list[int]()
    for start, end in edges:
        found = [owners[offset] for offset in range(start, end) if offset in owners]
        # A token that the tokenizer drops borrows the piece before it.
        found = found or [stops[-1] - 1 if stops else 0]
        firsts.append(found[0])
        stops.append(found[-1] + 1)
    return Pieces(tuple(encoding.ids), tuple(firsts), tuple(stops))


def _normalised_text(tokens: Sequence[Token]) -> tuple[str, list[tuple[int, int]]]:
    text, edges, previous_end = "", [], None
    for start, end, word in tokens:
        if previous_end is not None and start > previous_end:
            text += " "
        edges.append((len(text), len(text) + len(word)))
        text += word
        previous_end = end
    return text, edges
