"""Statistical word alignment, and the bilingual lexicon that it learns.

Two hidden Markov models, one for each direction, share their counts of links (Liang et al., 2006).
No sentence sees its own counts, so a rare word cannot claim whatever stands beside it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from slu_port.transfer.hmm import FLAT_JUMPS, NEAR_JUMPS, posteriors
from slu_port.transfer.likeness import Floats, likeness

MAX_WORDS = 200
"""Time grows with the cube of the length, so a longer sentence gets no links."""

_ROUNDS_WITHOUT_ORDER, _ROUNDS = 3, 7
_PRIOR_COUNT = 0.5
_LIKENESS_COUNT = 0.5
_MIN_LEXICON_COUNT = 0.3

Pair = tuple[Sequence[str], Sequence[str]]
Ints = NDArray[np.intp]


class Links(NamedTuple):
    """The chance of each link, by source word and target word, according to each direction."""

    forward: Floats
    """Each target word picks a source word or none, so a column adds up to 1 at most."""
    backward: Floats
    """Each source word picks a target word or none, so a row adds up to 1 at most."""

    def confident(self) -> list[tuple[int, int]]:
        """The (source, target) positions that the two directions, on average, find likely."""
        return [(i, j) for i, j in np.argwhere(self.forward + self.backward > 1).tolist()]


class Lexicon(msgspec.Struct, frozen=True):
    """How often each word was seen, and how often each pair was linked. It saves as JSON."""

    links: dict[str, dict[str, float]] = {}
    source_counts: dict[str, int] = {}
    target_counts: dict[str, int] = {}

    def translations(self, word: str) -> list[tuple[str, float]]:
        """A source word's translations, best first, each with its share of the word's uses."""
        ranked = sorted(self.links.get(word, {}).items(), key=lambda item: -item[1])
        return [(target, count / self.source_counts[word]) for target, count in ranked]


def align(pairs: Sequence[Pair]) -> list[Links]:
    """The links of each pair of sentences, learned from these pairs alone."""
    grid = _Grid(pairs)
    return grid.split(*_train(grid))


def learn_lexicon(pairs: Sequence[Pair]) -> Lexicon:
    """The lexicon of these pairs of sentences."""
    grid = _Grid(pairs)
    counts = np.bincount(grid.cell_pair, _agreed(*_train(grid)))
    links: dict[str, dict[str, float]] = defaultdict(dict)
    for (source, target), count in zip(grid.word_pairs(), counts.tolist(), strict=True):
        if count >= _MIN_LEXICON_COUNT:
            links[source][target] = round(count, 2)
    return Lexicon(dict(links), grid.source.counted(), grid.target.counted())


def align_with(lexicon: Lexicon, pairs: Sequence[Pair]) -> list[Links]:
    """The links of each pair according to a lexicon. No pair affects another."""
    grid = _Grid(pairs)
    known = [lexicon.links.get(source, {}).get(target, 0) for source, target in grid.word_pairs()]
    shared = np.array(known)[grid.cell_pair] + grid.prior
    source = np.array([lexicon.source_counts.get(w, 0) for w in grid.source.words])[grid.source.ids]
    target = np.array([lexicon.target_counts.get(w, 0) for w in grid.target.words])[grid.target.ids]
    total = sum(lexicon.source_counts.values()) + 1_000
    forward, _ = grid.decode(*_emissions(shared, source, (target + 1) / total), NEAR_JUMPS, False)
    backward, _ = grid.decode(*_emissions(shared, target, (source + 1) / total), NEAR_JUMPS, True)
    return grid.split(forward, backward)


class _Side(NamedTuple):
    """One language's words, how often each occurs, and the word of each cell."""

    words: list[str]
    counts: Ints
    ids: Ints

    def counted(self) -> dict[str, int]:
        return dict(zip(self.words, self.counts.tolist(), strict=True))


class _Grid:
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
        word_pairs = self.word_pairs()
        alike = likeness([pair[0] for pair in word_pairs], [pair[1] for pair in word_pairs])
        self.prior = _LIKENESS_COUNT * alike[self.cell_pair] ** 3

    def word_pairs(self) -> list[tuple[str, str]]:
        """The distinct pairs of words, in the order that `cell_pair` counts them."""
        source, target = self.source.ids[self._examples], self.target.ids[self._examples]
        ids = zip(source.tolist(), target.tolist(), strict=True)
        return [(self.source.words[i], self.target.words[j]) for i, j in ids]

    def decode(
        self, emitted: Floats, unlinked: Floats, jumps: Floats, backward: bool
    ) -> tuple[Floats, Floats]:
        """One direction's chance for each cell, and its expected jumps."""
        chances, taken = np.empty_like(emitted), np.ones_like(jumps)
        axes = (0, 2, 1) if backward else (0, 1, 2)
        for blocks in zip(*map(self._blocks, (emitted, unlinked, chances)), strict=True):
            emit, null, out = (block.transpose(axes) for block in blocks)
            out[...], counts = posteriors(emit, null[:, 0], jumps)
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

    def _side(self, pairs: Sequence[Pair], side: int) -> _Side:
        numbers: dict[str, int] = {}
        words, cells = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for shape, indices in self.groups.items():
            sentences = (pairs[index][side] for index in indices)
            ids = np.array([[numbers.setdefault(w, len(numbers)) for w in s] for s in sentences])
            words.append(ids.ravel())
            cells.append(np.broadcast_to(np.expand_dims(ids, 2 - side), (len(ids), *shape)).ravel())
        return _Side(list(numbers), np.bincount(np.concatenate(words)), np.concatenate(cells))


def _train(grid: _Grid) -> tuple[Floats, Floats]:
    own = np.zeros_like(grid.prior)
    chances, jumps = [own, own], [NEAR_JUMPS, NEAR_JUMPS]
    for round_ in range(_ROUNDS):
        shared = np.bincount(grid.cell_pair, own)[grid.cell_pair] - own + grid.prior
        for backward, (given, word) in enumerate(
            ((grid.source, grid.target), (grid.target, grid.source))
        ):
            seen = np.bincount(given.ids, own)[given.ids] - own
            share = (word.counts / word.counts.sum())[word.ids]
            used = jumps[backward] if round_ >= _ROUNDS_WITHOUT_ORDER else FLAT_JUMPS
            emissions = _emissions(shared, seen, share)
            chances[backward], jumps[backward] = grid.decode(*emissions, used, bool(backward))
        own = _agreed(*chances)
    return chances[0], chances[1]


def _emissions(shared: Floats, seen: Floats, share: Floats) -> tuple[Floats, Floats]:
    """A word's likelihood given another, and given none: its `share` of all words."""
    return (np.maximum(shared, 0) + _PRIOR_COUNT * share) / (seen + _PRIOR_COUNT), share


def _agreed(forward: Floats, backward: Floats) -> Floats:
    return forward * backward
