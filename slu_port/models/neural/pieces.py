"""An encoder's word pieces, lined up with the project's own tokens."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from slu_port.core.tokens import Token
from slu_port.models.weights import Floats

WINDOW = 256
"""How many pieces an encoder sees at once."""


class Pieces(NamedTuple):
    """Token `i` is written with `ids[firsts[i]:stops[i]]`."""

    ids: list[int]
    firsts: list[int]
    stops: list[int]

    def first_window(self) -> "Pieces":
        """The first `WINDOW` pieces, and the tokens that lie wholly within them."""
        count = bisect_right(self.stops, WINDOW)
        return Pieces(self.ids[:WINDOW], self.firsts[:count], self.stops[:count])

    def by_token(self, values: Floats) -> Floats:
        """For each token, the mean of its pieces' rows."""
        sums = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, 0, float, out=sums[1:])
        return (sums[self.stops] - sums[self.firsts]) / np.subtract(self.stops, self.firsts)[
            :, None
        ]

    def continuations(self) -> list[bool]:
        """Which tokens begin inside the piece before, as characters of unspaced scripts do."""
        return [first < stop for first, stop in zip(self.firsts, [0, *self.stops], strict=False)]


def split_into_pieces(tokenizer: Tokenizer, tokens: Sequence[Token]) -> Pieces:
    """The pieces of the normalised text, so that neither case nor Unicode form matters."""
    text, edges = _normalised_text(tokens)
    encoding = tokenizer.encode(text)
    firsts, stops = list[int](), list[int]()
    for start, end in edges:
        found = [i for i in map(encoding.char_to_token, range(start, end)) if i is not None]
        # A token that the tokenizer drops borrows the piece before it.
        found = found or [stops[-1] - 1 if stops else 0]
        firsts.append(found[0])
        stops.append(found[-1] + 1)
    return Pieces(encoding.ids, firsts, stops)


def _normalised_text(tokens: Sequence[Token]) -> tuple[str, list[tuple[int, int]]]:
    text, edges, previous_end = "", [], None
    for start, end, word in tokens:
        if previous_end is not None and start > previous_end:
            text += " "
        edges.append((len(text), len(text) + len(word)))
        text += word
        previous_end = end
    return text, edges
