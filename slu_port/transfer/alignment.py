"""Statistical word alignment, and the bilingual lexicon that it learns.

Two hidden Markov models, one for each direction, share their counts of links (Liang et al., 2006).
No sentence sees its own counts, so a rare word cannot claim whatever stands beside it.
"""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from slu_port.transfer.grid import Grid, Ints, Links, Pair
from slu_port.transfer.hmm import near_jumps
from slu_port.transfer.likeness import Floats, likeness

_ROUNDS_WITHOUT_ORDER, _ROUNDS = 3, 7
_MIN_LEXICON_COUNT = 0.3


class Priors(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the aligner assumes before any count. Defaults serve lexicons that record none."""

    count: float = 0.5
    likeness_count: float = 0.5
    unseen_words: int = 1_000
    null_share: float = 0.2
    jump_reach: int = 6
    jump_floor: float = 0.05
    jump_decay: float = 0.4

    def jumps(self) -> Floats:
        """Their weights before any are learned."""
        return near_jumps(self.jump_reach, self.jump_floor, self.jump_decay)


_PRIORS = Priors()


class Lexicon(msgspec.Struct, frozen=True):
    """How often each word was seen, and how often each pair was linked. It saves as JSON."""

    links: dict[str, dict[str, float]] = {}
    source_counts: dict[str, int] = {}
    target_counts: dict[str, int] = {}
    priors: Priors = _PRIORS


def align(pairs: Sequence[Pair]) -> list[Links]:
    """The links of each pair of sentences, learned from these pairs alone."""
    grid = Grid(pairs)
    return grid.split(*_train(grid))


def learn_lexicon(pairs: Sequence[Pair]) -> Lexicon:
    """The lexicon of these pairs of sentences."""
    grid = Grid(pairs)
    counts = np.bincount(grid.cell_pair, np.multiply(*_train(grid)))
    links: dict[str, dict[str, float]] = defaultdict(dict)
    for (source, target), count in zip(grid.word_pairs(), counts.tolist(), strict=True):
        if count >= _MIN_LEXICON_COUNT:
            links[source][target] = round(count, 2)
    return Lexicon(dict(links), grid.source.counted(), grid.target.counted())


def align_with(lexicon: Lexicon, pairs: Sequence[Pair]) -> list[Links]:
    """The links of each pair according to a lexicon. No pair affects another."""
    grid, priors = Grid(pairs), lexicon.priors
    known = [lexicon.links.get(source, {}).get(target, 0) for source, target in grid.word_pairs()]
    shared = np.array(known)[grid.cell_pair] + _prior(grid, priors)
    source = grid.source.by_cell(lexicon.source_counts)
    target = grid.target.by_cell(lexicon.target_counts)
    total = sum(lexicon.source_counts.values()) + priors.unseen_words
    moves = priors.jumps(), priors.null_share
    forward, _ = grid.decode(
        *_emissions(shared, source, (target + 1) / total, priors), *moves, False
    )
    backward, _ = grid.decode(
        *_emissions(shared, target, (source + 1) / total, priors), *moves, True
    )
    return grid.split(forward, backward)


def _train(grid: Grid) -> tuple[Floats, Floats]:
    """Each cell's chance in each direction. Links count as far as both directions agree."""
    directions = (grid.source, grid.target, False), (grid.target, grid.source, True)
    prior, near = _prior(grid, _PRIORS), _PRIORS.jumps()
    chances, jumps = [np.zeros_like(prior)] * 2, [near] * 2
    for round_ in range(_ROUNDS):
        own = chances[0] * chances[1]
        shared = _elsewhere(grid.cell_pair, own) + prior
        for given, word, backward in directions:
            share = (word.counts / word.counts.sum())[word.ids]
            emissions = _emissions(shared, _elsewhere(given.ids, own), share, _PRIORS)
            used = jumps[backward] if round_ >= _ROUNDS_WITHOUT_ORDER else np.ones_like(near)
            chances[backward], jumps[backward] = grid.decode(
                *emissions, used, _PRIORS.null_share, backward
            )
    return chances[0], chances[1]


def _prior(grid: Grid, priors: Priors) -> Floats:
    """Words that are alike start with part of a link."""
    pairs = grid.word_pairs()
    alike = likeness([source for source, _ in pairs], [target for _, target in pairs])
    return priors.likeness_count * alike[grid.cell_pair] ** 3


def _elsewhere(keys: Ints, counts: Floats) -> Floats:
    return np.bincount(keys, counts)[keys] - counts


def _emissions(
    shared: Floats, seen: Floats, share: Floats, priors: Priors
) -> tuple[Floats, Floats]:
    """A word's likelihood given another, and given none: its `share` of all words."""
    return (np.maximum(shared, 0) + priors.count * share) / (seen + priors.count), share
