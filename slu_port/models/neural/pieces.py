"""An encoder's word pieces, lined up with the project's own tokens."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from slu_port.core.bio import Token
from slu_port.core.tokenizer_file import open_tokenizer
from slu_port.models.weights import Floats

_REMEMBERED_WORDS = 1 << 15
_POSITION_MARK = re.compile("^(##|▁|Ġ)")
_UNKNOWN = "\0"

_Place = tuple[int, int] | None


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


class PieceSplitter:
    """Splits normalised text, so that neither case nor Unicode form matters.

    From release 1.0, tokenizers gives no offsets, so the pieces are matched to the text here.
    """

    def __init__(self, definition: bytes) -> None:
        self._tokenizer = open_tokenizer(definition)
        self._drops_spaces = b'"WhitespaceSplit"' in definition
        framed, bare = self._ids("a", framed=True), self._ids("a")
        start = framed.index(bare[0])
        self._opening, self._closing = framed[:start], framed[start + len(bare) :]
        self._split_word = lru_cache(_REMEMBERED_WORDS)(self._split)

    def __call__(self, tokens: Sequence[Token]) -> Pieces:
        ids, firsts, stops = [*self._opening], list[int](), list[int]()
        for number, words in enumerate(_between_spaces(tokens)):
            own, places = self._split_word(words, " " * (number > 0))
            for place in places:
                # A token that the tokenizer drops borrows the piece before it.
                before = stops[-1] - 1 if stops else 0
                firsts.append(len(ids) + place[0] if place else before)
                stops.append((len(ids) + place[1] if place else before) + 1)
            ids += own
        return Pieces((*ids, *self._closing), tuple(firsts), tuple(stops))

    def _split(self, words: tuple[str, ...], space: str) -> tuple[list[int], list[_Place]]:
        """The pieces of tokens that have no space between them, and each token's first and last."""
        ids = self._ids(space + (text := "".join(words)))
        spelt = list(map(self._spelling, ids))
        owners = _owners(text, spelt, mark_is_space=bool(space) and not self._drops_spaces)
        edges = pairwise(accumulate(map(len, words), initial=0))
        found = ([owners[at] for at in range(*edge) if at in owners] for edge in edges)
        return ids, [(own[0], own[-1]) if own else None for own in found]

    def _ids(self, text: str, *, framed: bool = False) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=framed).ids)

    def _spelling(self, piece: int) -> str:
        """A piece's letters. The unknown piece is special, and so decodes to nothing."""
        letters = _POSITION_MARK.sub("", self._tokenizer.id_to_token(piece))
        return letters and (letters if self._tokenizer.decode([piece]) else _UNKNOWN)


def _between_spaces(tokens: Sequence[Token]) -> list[tuple[str, ...]]:
    runs: list[list[str]] = []
    for number, token in enumerate(tokens):
        if number == 0 or token.start > tokens[number - 1].end:
            runs.append([])
        runs[-1].append(token.word)
    return list(map(tuple, runs))


def _owners(text: str, pieces: Sequence[str], *, mark_is_space: bool) -> dict[int, int]:
    """The first piece that each character is in. Where spellings differ, they share in proportion.

    A piece that only marks a word's start has no letters. It takes the character after it, unless
    it stands for the space before.
    """
    by_letter: list[int] = []
    for number, letters in enumerate(pieces):
        if letters:
            by_letter += [number - (number > 0 and not (pieces[number - 1] or mark_is_space))]
            by_letter += [number] * (len(letters) - 1)
    owners, here, there = dict[int, int](), 0, 0
    for start, other, size in Indel.editops(text, "".join(pieces)).as_matching_blocks():
        if other > there:
            share = (other - there) / max(start - here, 1)
            owners |= {n: by_letter[there + int((n - here) * share)] for n in range(here, start)}
        owners |= {start + n: by_letter[other + n] for n in range(size)}
        here, there = start + size, other + size
    return owners
