"""What a report shows of searches and thresholds: charts, and what each translator adds.

The `plot` macro draws a chart's dots, lines and ticks as inline SVG.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from slu_port.qa.evaluation import CharacterScores
from slu_port.search.subsets import SearchResult

_MAX_STEPS = 6


class Point(NamedTuple):
    """A point, in the data's own units."""

    x: float
    y: float


class Series(NamedTuple):
    """Loose dots, a line, or a line through dots."""

    name: str
    points: Sequence[Point]
    line: bool = True
    dots: bool = True


@dataclass(frozen=True)
class Axis:
    """Evenly spaced round values that enclose the data."""

    ticks: Sequence[float]

    @classmethod
    def around(cls, values: Sequence[float], *, whole: bool = False) -> "Axis":
        """An axis for these values. With `whole`, ticks fall on whole numbers only."""
        low, high = min(values), max(values)
        if low == high:
            low, high = low - 1, high + 1
        step = max(_round_step((high - low) / _MAX_STEPS), whole)
        steps = range(math.floor(low / step), math.ceil(high / step) + 1)
        return cls([round(index * step, 10) for index in steps])

    def place(self, value: float, start: float, end: float) -> float:
        """The pixel of `value` on an axis drawn from `start` to `end`."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + share * (end - start), 1)


@dataclass(frozen=True)
class Chart:
    """A grey series and a blue one. There must be at least one point, and all must be finite."""

    x_title: str
    y_title: str
    series: tuple[Series, Series]

    @cached_property
    def x_axis(self) -> Axis:
        """The horizontal axis, whose ticks are whole numbers if every x is a count."""
        values = [point.x for series in self.series for point in series.points]
        return Axis.around(values, whole=all(isinstance(value, int) for value in values))

    @cached_property
    def y_axis(self) -> Axis:
        """The vertical axis, which spans the data and need not start at zero."""
        return Axis.around([point.y for series in self.series for point in series.points])


def subset_chart(search: SearchResult, y_title: str) -> Chart:
    """A dot for each subset, and a line through the best of each size."""
    every, best = (
        [Point(len(subset.names), subset.score) for subset in subsets]
        for subsets in (search.scores, search.best_by_size)
    )
    series = Series("every subset", every, line=False), Series("best of its size", best)
    return Chart("translators combined", y_title, series)


def error_return_chart(scores: CharacterScores) -> Chart:
    """What each threshold would give a character, and a dot for its own."""
    curve = [Point(0.0, 0.0), *(Point(cut.return_rate, cut.error_rate) for cut in scores.curve)]
    series = (
        Series("every threshold", curve, dots=False),
        Series("this character", [Point(scores.return_rate, scores.error_rate)], line=False),
    )
    return Chart("return rate, %", "errors, % of all questions", series)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


class Contribution(NamedTuple):
    """One translator's dev score alone, and its mean effect on the subsets that it joins."""

    alone: float | None
    added: float | None


def short_names(translators: Sequence[str]) -> dict[str, str]:
    """`t1`, `t2` and so on, since a subset of full names does not fit in a table cell."""
    return {name: f"t{number}" for number, name in enumerate(translators, 1)}


def contribution(search: SearchResult, translator: str) -> Contribution:
    """What a translator adds, over the subsets that were scored both with it and without."""
    scores = {frozenset(subset.names): subset.score for subset in search.scores}
    changes = [
        score - scores[names - {translator}]
        for names, score in scores.items()
        if translator in names and names - {translator} in scores
    ]
    added = round(fmean(changes), 1) if changes else None
    return Contribution(scores.get(frozenset([translator])), added)
