"""What a system gives at each threshold, when it withholds the answers that score below it."""

from collections.abc import Iterable
from typing import NamedTuple


class Cutoff(NamedTuple):
    """How many answers score `threshold` or more, and how many of those are wrong."""

    threshold: float
    given: int
    wrong: int

    def gain(self, cost_of_wrong: float = 1.0) -> float:
        """The right answers, less the cost of the wrong ones."""
        return self.given - self.wrong - cost_of_wrong * self.wrong


def cutoffs(answers: Iterable[tuple[float, bool]]) -> list[Cutoff]:
    """From scores and whether each is right: a cutoff for each distinct score, strictest first."""
    by_score, wrong = {}, 0
    for given, (score, right) in enumerate(sorted(answers, reverse=True), 1):
        wrong += not right
        by_score[score] = Cutoff(score, given, wrong)
    return list(by_score.values())


def cutoff_at(curve: Iterable[Cutoff], threshold: float) -> Cutoff:
    """What any threshold gives, read from the `cutoffs`."""
    passed = [Cutoff(threshold, 0, 0), *(each for each in curve if each.threshold >= threshold)]
    return passed[-1]._replace(threshold=threshold)
