"""Which subsets to score. A strategy asks for them in rounds, and sees each round's scores."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

Subset = tuple[str, ...]
Rank = Callable[[Sequence[Subset]], list[Subset]]
"""Scores those of the subsets that are new, and gives all of them back, the best first."""

_SHARE_OF_EXHAUSTIVE_COST = 1 / 5
_CLIMBING_ROUND_SIZE = 4  # fixed, so that the path does not depend on the number of workers


def exhaustive(names: Subset, rank: Rank) -> None:
    """Every non-empty subset."""
    rank([subset for size in range(len(names)) for subset in combinations(names, size + 1)])


def greedy(names: Subset, rank: Rank) -> None:
    """Add the best name until all are in; then climb from the best subset while the budget lasts.

    Training costs about as much as there are corpora in a subset, so cost is counted in corpora.
    """
    tried: list[Subset] = []
    best: Subset = ()
    while len(best) < len(names):
        larger = [_in_order(names, {*best, name}) for name in names if name not in best]
        best = rank(larger)[0]
        tried += larger
    budget = min(_SHARE_OF_EXHAUSTIVE_COST * len(names) * 2 ** (len(names) - 1), 2 * _cost(tried))
    while (untried := _near_the_best(names, rank(tried))) and _cost(tried + untried) <= budget:
        tried += untried


def _near_the_best(names: Subset, ranked: Sequence[Subset]) -> list[Subset]:
    """Untried subsets that differ from the best ones by one name."""
    nearby = (_in_order(names, set(subset) ^ {name}) for subset in ranked for name in names)
    known = {(), *ranked}
    return [subset for subset in dict.fromkeys(nearby) if subset not in known][
        :_CLIMBING_ROUND_SIZE
    ]


def _in_order(names: Subset, members: set[str]) -> Subset:
    return tuple(name for name in names if name in members)


def _cost(subsets: Iterable[Subset]) -> int:
    return sum(map(len, subsets))
