"""Statistical word alignment, and the bilingual lexicon that it learns.

Two hidden Markov models (Vogel et al., 1996), one for each direction, share their counts of links
(Liang et al., 2006). Words that look or sound alike start with part of a link. No sentence sees its
own counts, so a rare word cannot claim whatever stands beside it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Indel

from slu_port.core.arrays import Floats, Ints

Pair = tuple[Sequence[str], Sequence[str]]

MAX_WORDS = 200
"""Time grows with the cube of the length, so a longer sentence gets no links."""
_ROUNDS_WITHOUT_ORDER, _ROUNDS = 3, 7
_MIN_LEXICON_COUNT = 0.3
# Consonants that scripts and spellings confuse fall together, and vowels go.
_SOUNDS = str.maketrans("bfvwdgcqxjzr", "pppptkkkkssl", "aeiouyh")
_DOUBLED = re.compile(r"(.)\1+")
# Below this, words are alike by chance.
_CHANCE = 0.5


class WordLinks(NamedTuple):
    """The chance of each link, by source word and target word, according to each direction."""

    forward: Floats
    """Each target word picks a source word or none, so a column adds up to 1 at most."""
    backward: Floats
    """Each source word picks a target word or none, so a row adds up to 1 at most."""


class Priors(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the aligner assumes before any count. An older lexicon gets the defaults."""

    count: float = 0.5
    likeness_count: float = 0.5
    unseen_words: int = 1_000
    null_share: float = 0.2
    jump_reach: int = 6
    jump_floor: float = 0.05
    jump_decay: float = 0.4

    def weigh_jumps(self) -> Floats:
        """The weight of each jump within reach, before any is learned.

        A step to the next word weighs most. Longer jumps share the outermost weight.
        """
        distances = np.arange(-self.jump_reach, self.jump_reach + 1)
        return self.jump_floor + self.jump_decay ** np.abs(distances - 1)


_PRIORS = Priors()


class Lexicon(msgspec.Struct, frozen=True):
    """How often each word was seen, and how often each pair was linked. It saves as JSON."""

    links: dict[str, dict[str, float]] = {}
    source_counts: dict[str, int] = {}
    target_counts: dict[str, int] = {}
    priors: Priors = _PRIORS


def align(pairs: Sequence[Pair]) -> list[WordLinks]:
    """Link the words of each pair of sentences, learning from these pairs alone."""
    grid = _Grid(pairs)
    return grid.split(*_train(grid))


def learn_lexicon(pairs: Sequence[Pair]) -> Lexicon:
    """Count which words these pairs of sentences link, for `align_with` to use on others."""
    grid = _Grid(pairs)
    counts = np.bincount(grid.cell_pair, np.multiply(*_train(grid)))
    links: dict[str, dict[str, float]] = defaultdict(dict)
    for (source, target), count in zip(grid.list_word_pairs(), counts.tolist(), strict=True):
        if count >= _MIN_LEXICON_COUNT:
            links[source][target] = round(count, 2)
    return Lexicon(dict(links), grid.source.count_by_word(), grid.target.count_by_word())


def align_with(lexicon: Lexicon, pairs: Sequence[Pair]) -> list[WordLinks]:
    """Link the words of each pair according to a lexicon. No pair affects another."""
    grid, priors = _Grid(pairs), lexicon.priors
    known = [
        lexicon.links.get(source, {}).get(target, 0) for source, target in grid.list_word_pairs()
    ]
    shared = np.array(known)[grid.cell_pair] + _count_by_likeness(grid, priors)
    source = grid.source.look_up(lexicon.source_counts)
    target = grid.target.look_up(lexicon.target_counts)
    total = sum(lexicon.source_counts.values()) + priors.unseen_words
    moves = priors.weigh_jumps(), priors.null_share
    forward, _ = grid.decode(
        *_rate_emissions(shared, source, (target + 1) / total, priors), *moves, False
    )
    backward, _ = grid.decode(
        *_rate_emissions(shared, target, (source + 1) / total, priors), *moves, True
    )
    return grid.split(forward, backward)


def _train(grid: "_Grid") -> tuple[Floats, Floats]:
    """Find each cell's chance in each direction. Links count as far as both directions agree."""
    directions = (grid.source, grid.target, False), (grid.target, grid.source, True)
    prior, near = _count_by_likeness(grid, _PRIORS), _PRIORS.weigh_jumps()
    chances, jumps = [np.zeros_like(prior)] * 2, [near] * 2
    for round_ in range(_ROUNDS):
        own = chances[0] * chances[1]
        shared = _count_elsewhere(grid.cell_pair, own) + prior
        for given, word, backward in directions:
            share = (word.counts / word.counts.sum())[word.ids]
            emissions = _rate_emissions(shared, _count_elsewhere(given.ids, own), share, _PRIORS)
            used = jumps[backward] if round_ >= _ROUNDS_WITHOUT_ORDER else np.ones_like(near)
            chances[backward], jumps[backward] = grid.decode(
                *emissions, used, _PRIORS.null_share, backward
            )
    return chances[0], chances[1]


def _count_by_likeness(grid: "_Grid", priors: Priors) -> Floats:
    """Give each cell the part of a link that it starts with, because its words are alike."""
    pairs = grid.list_word_pairs()
    alike = rate_likeness([source for source, _ in pairs], [target for _, target in pairs])
    return priors.likeness_count * alike[grid.cell_pair] ** 3


def _count_elsewhere(keys: Ints, counts: Floats) -> Floats:
    """For each cell, add up the counts of the other cells with the same key."""
    return np.bincount(keys, counts)[keys] - counts


def _rate_emissions(
    shared: Floats, seen: Floats, share: Floats, priors: Priors
) -> tuple[Floats, Floats]:
    """Find a word's likelihood given another word, and given none: its `share` of all words."""
    return (np.maximum(shared, 0) + priors.count * share) / (seen + priors.count), share


def rate_likeness(left: Sequence[str], right: Sequence[str]) -> Floats:
    """Rate from 0 to 1 how alike `left[i]` and `right[i]` look or sound, whatever their scripts.

    Numbers are alike only if they are equal.
    """
    latin = {word: anyascii(word).lower() or word for word in {*left, *right}}
    sounds = {word: _DOUBLED.sub(r"\1", text.translate(_SOUNDS)) for word, text in latin.items()}
    spelling, sound = (
        process.cpdist(
            [form[word] for word in left],
            [form[word] for word in right],
            scorer=Indel.normalized_similarity,
            dtype=np.float64,
        )
        for form in (latin, sounds)
    )
    # One consonant in common means nothing; four are hardly chance.
    weight = {word: min(len(text), 4) / 4 for word, text in sounds.items()}
    sound *= np.minimum([weight[word] for word in left], [weight[word] for word in right])
    alike = np.maximum(spelling, (spelling + 2 * sound) / 3)
    numbers = {word for word, text in latin.items() if text.isdigit()}
    both = [a in numbers and b in numbers for a, b in zip(left, right, strict=True)]
    alike[np.array(both, dtype=bool) & (spelling < 1)] = 0
    return np.maximum(alike - _CHANCE, 0) / (1 - _CHANCE)


class _Side(NamedTuple):
    """One language's words, how often each occurs, and the word of each cell."""

    words: list[str]
    counts: Ints
    ids: Ints

    def count_by_word(self) -> dict[str, int]:
        """How often each word occurs."""
        return dict(zip(self.words, self.counts.tolist(), strict=True))

    def look_up(self, counts: Mapping[str, int]) -> Floats:
        """Find the count of each cell's word in other counts, such as a lexicon's."""
        return np.array([counts.get(word, 0) for word in self.words], float)[self.ids]


class _Grid:
    """Pairs of sentences as one flat array, with a cell for each source word and target word.

    Pairs of one shape lie together, so that NumPy decodes them together.
    """

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.shapes = [(len(source), len(target)) for source, target in pairs]
        self.groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, shape in enumerate(self.shapes):
            if min(shape) > 0 and max(shape) <= MAX_WORDS:
                self.groups[shape].append(index)
        self.source, self.target = self._number_words(pairs, 0), self._number_words(pairs, 1)
        keys = self.source.ids * len(self.target.words) + self.target.ids
        _, self._examples, self.cell_pair = np.unique(keys, return_index=True, return_inverse=True)

    def list_word_pairs(self) -> list[tuple[str, str]]:
        """The distinct pairs of words, in the order that `cell_pair` counts them."""
        source, target = self.source.ids[self._examples], self.target.ids[self._examples]
        ids = zip(source.tolist(), target.tolist(), strict=True)
        return [(self.source.words[i], self.target.words[j]) for i, j in ids]

    def decode(
        self, emitted: Floats, unlinked: Floats, jumps: Floats, null_share: float, backward: bool
    ) -> tuple[Floats, Floats]:
        """Find one direction's chance for each cell, and the expected count of each jump."""
        chances, taken = np.empty_like(emitted), np.ones_like(jumps)
        axes = (0, 2, 1) if backward else (0, 1, 2)
        for blocks in zip(*map(self._cut_blocks, (emitted, unlinked, chances)), strict=True):
            emit, null, out = (block.transpose(axes) for block in blocks)
            out[...], counts = run_forward_backward(emit, null[:, 0], jumps, null_share)
            taken += counts
        return chances, taken

    def split(self, forward: Floats, backward: Floats) -> list[WordLinks]:
        """Cut the cells into one `WordLinks` for each pair, in the pairs' order."""
        found: dict[int, WordLinks] = {}
        blocks = zip(self._cut_blocks(forward), self._cut_blocks(backward), strict=True)
        for indices, block in zip(self.groups.values(), blocks, strict=True):
            found.update(zip(indices, map(WordLinks, *block), strict=True))
        return [
            found.get(index) or WordLinks(*[np.broadcast_to(0.0, shape)] * 2)
            for index, shape in enumerate(self.shapes)
        ]

    def _cut_blocks(self, cells: Floats) -> Iterator[Floats]:
        start = 0
        for (rows, columns), indices in self.groups.items():
            stop = start + len(indices) * rows * columns
            yield cells[start:stop].reshape(-1, rows, columns)
            start = stop

    def _number_words(self, pairs: Sequence[Pair], side: int) -> _Side:
        numbers: dict[str, int] = {}
        words, cells = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for shape, indices in self.groups.items():
            sentences = (pairs[index][side] for index in indices)
            ids = np.array([[numbers.setdefault(w, len(numbers)) for w in s] for s in sentences])
            words.append(ids.ravel())
            cells.append(np.broadcast_to(np.expand_dims(ids, 2 - side), (len(ids), *shape)).ravel())
        return _Side(list(numbers), np.bincount(np.concatenate(words)), np.concatenate(cells))


def run_forward_backward(
    emitted: Floats, unlinked: Floats, jumps: Floats, null_share: float
) -> tuple[Floats, Floats]:
    """Find the chance of each link, shaped like `emitted`, and the expected count of each jump.

    `emitted[pair, state, word]` and `unlinked[pair, word]` are a word's likelihood under each
    word of the other sentence, and under none. A word with no link leaves the state as it was.
    """
    pairs, states, words = emitted.shape
    kinds, moves = _rate_moves(states, jumps)
    first, between, last = moves[0, :-1], moves[1:, :-1], moves[1:, -1]
    emitted = np.moveaxis(emitted, 2, 0) * (1 - null_share)
    unlinked = unlinked.T[:, :, None] * null_share

    linked, ahead = np.empty_like(emitted), np.empty_like(emitted)
    scale = np.empty((words, pairs, 1))
    arriving = staying = first
    for word in range(words):
        linked[word] = arriving * emitted[word]
        total = linked[word] + staying * unlinked[word]
        scale[word] = total.sum(1, keepdims=True)
        ahead[word] = staying = total / scale[word]
        arriving = staying @ between

    behind = np.empty_like(emitted)
    behind[-1] = last / (staying @ last)[:, None]
    emitted, unlinked = emitted / scale, unlinked / scale
    for word in range(words - 1, 0, -1):
        behind[word - 1] = (behind[word] * emitted[word]) @ between.T
        behind[word - 1] += behind[word] * unlinked[word]

    links = linked * behind / scale
    taken = np.zeros_like(moves)
    taken[0, :-1], taken[1:, -1] = links[0].sum(0), (ahead[-1] * behind[-1]).sum(0)
    entering = (behind[1:] * emitted[1:]).reshape(-1, states)
    taken[1:, :-1] = between * (ahead[:-1].reshape(-1, states).T @ entering)
    counts = np.zeros_like(jumps)
    np.add.at(counts, kinds, taken)
    return np.moveaxis(links, 0, 2), counts


def _rate_moves(states: int, jumps: Floats) -> tuple[Ints, Floats]:
    """Give each move its kind of jump and its chance.

    A move goes from the start or a state, to a state or the end.
    """
    distance = np.arange(states + 1) - np.arange(-1, states)[:, None]
    reach = len(jumps) // 2
    kinds = distance.clip(-reach, reach) + reach
    moves = jumps[kinds] / np.maximum(np.abs(distance) - reach + 1, 1)
    return kinds, moves / moves[:, :-1].sum(1, keepdims=True)
