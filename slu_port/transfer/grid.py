"""Pairs of sentences laid out so that alignment works on whole arrays."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.transfer.hmm import posteriors
from slu_port.transfer.likeness import Floats

MAX_WORDS = 200
"""Time grows with the cube of the length, so a longer sentence gets no links."""

Pair = tuple[Sequence[str], Sequence[str]]
Ints = NDArray[np.intp]


class Links(NamedTuple):
    """The chance of each link, by source word and target word, according to each direction."""

    forward: Floats
    """Each target word picks a source word or none, so a column adds up to 1 at most."""
    backward: Floats
    """Each source word picks a target word or none, so a row adds up to 1 at most."""


class Side(NamedTuple):
    """One language's words, how often each occurs, and the word of each cell."""

    words: list[str]
    counts: Ints
    ids: Ints

    def counted(self) -> dict[str, int]:
        """How often each word occurs."""
        return dict(zip(self.words, self.counts.tolist(), strict=True))

    def by_cell(self, counts: Mapping[str, int]) -> Floats:
        """Each cell's word, looked up in other counts."""
        return np.array([counts.get(word, 0) for word in self.words], float)[self.ids]


class Grid:
    """One flat array of cells, a cell for each source word and target word of each pair.

    Pairs of one shape lie together, so that they are decoded together.
    """

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.shapes = [(len(source), len(target)) for source, target in pairs]
        self.groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, shape in enumerate(self.shapes):
            if min(shape) > 0 and max(shape) <= MAX_WORDS:
                self.groups[shape].append(index)
        self.source, self.target = self._side(pairs, 0), self._side(pairs, 1)
        keys = self.source.ids * len(self.target.words) + self.target.ids
        _, self._examples, self.cell_pair = np.unique(keys, return_index=True, return_inverse=True)

    def word_pairs(self) -> list[tuple[str, str]]:
        """The distinct pairs of words, in the order that `cell_pair` counts them."""
        source, target = self.source.ids[self._examples], self.target.ids[self._examples]
        ids = zip(source.tolist(), target.tolist(), strict=True)
        return [(self.source.words[i], self.target.words[j]) for i, j in ids]

    def decode(
        self, emitted: Floats, unlinked: Floats, jumps: Floats, null_share: float, backward: bool
    ) -> tuple[Floats, Floats]:
        """One direction's chance for each cell, and its expected jumps."""
        chances, taken = np.empty_like(emitted), np.ones_like(jumps)
        axes = (0, 2, 1) if backward else (0, 1, 2)
        for blocks in zip(*map(self._blocks, (emitted, unlinked, chances)), strict=True):
            emit, null, out = (block.transpose(axes) for block in blocks)
            out[...], counts = posteriors(emit, null[:, 0], jumps, null_share)
            taken += counts
        return chances, taken

    def split(self, forward: Floats, backward: Floats) -> list[Links]:
        """The cells as one `Links` for each pair, in the pairs' order."""
        found: dict[int, Links] = {}
        blocks = zip(self._blocks(forward), self._blocks(backward), strict=True)
        for indices, block in zip(self.groups.values(), blocks, strict=True):
            found.update(zip(indices, map(Links, *block), strict=True))
        return [
            found.get(index) or Links(*[np.broadcast_to(0.0, shape)] * 2)
            for index, shape in enumerate(self.shapes)
        ]

    def _blocks(self, cells: Floats) -> Iterator[Floats]:
        start = 0
        for (rows, columns), indices in self.groups.items():
            stop = start + len(indices) * rows * columns
            yield cells[start:stop].reshape(-1, rows, columns)
            start = stop

    def _side(self, pairs: Sequence[Pair], side: int) -> Side:
        numbers: dict[str, int] = {}
        words, cells = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for shape, indices in self.groups.items():
            sentences = (pairs[index][side] for index in indices)
            ids = np.array([[numbers.setdefault(w, len(numbers)) for w in s] for s in sentences])
            words.append(ids.ravel())
            cells.append(np.broadcast_to(np.expand_dims(ids, 2 - side), (len(ids), *shape)).ravel())
        return Side(list(numbers), np.bincount(np.concatenate(words)), np.concatenate(cells))
