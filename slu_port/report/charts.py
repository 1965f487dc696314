"""Where a chart's dots, lines and ticks go. The `plot` macro draws them as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_MAX_STEPS = 6


class Point(NamedTuple):
    """`note` is shown on hover."""

    x: float
    y: float
    note: str = ""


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
        """With `whole`, ticks fall on whole numbers only."""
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
        """Its ticks are whole numbers if every x is a count."""
        values = [point.x for series in self.series for point in series.points]
        return Axis.around(values, whole=all(isinstance(value, int) for value in values))

    @cached_property
    def y_axis(self) -> Axis:
        """It spans the data, and need not start at zero."""
        return Axis.around([point.y for series in self.series for point in series.points])


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
