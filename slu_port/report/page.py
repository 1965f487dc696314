"""Writing `report.html`: one self-contained page on a port or a character, or on several.

The templates lay the page out. This gives them their number formats and their charts, which the
`plot` macro draws as inline SVG.
"""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2
import msgspec
from anyascii import anyascii
from markupsafe import Markup

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath, write_file
from slu_port.core.written import RESULTS_NAME
from slu_port.metrics.paired import paired_test
from slu_port.porting.results import Results
from slu_port.qa.evaluation import CharacterScores, QaResults
from slu_port.report import advice
from slu_port.report.runs import (
    REPORT_NAME,
    REQUEST_DEFINITION,
    TITLES,
    Run,
    group_runs,
    measure_contribution,
    name_runs,
    shorten_names,
)
from slu_port.search.subsets import SearchResult

_LATIN_AND_PUNCTUATION = (*range(0xAB, 0x2BD), *range(0x2010, 0x2020))
_MAX_AXIS_STEPS = 6


def write_results(results: Run, folder: StrPath) -> None:
    """Write `results.json` and `report.html` into a folder that `publishing` gave."""
    kind = "character" if isinstance(results, QaResults) else "port"
    content = msgspec.json.encode({"kind": kind, **msgspec.to_builtins(results)})
    write_file(Path(folder, RESULTS_NAME), msgspec.json.format(content))
    write_report([results], Path(folder, REPORT_NAME))


def write_report(runs: Sequence[Run], path: StrPath, *, places: Sequence[str] = ()) -> None:
    """Write the runs as one HTML page. Several get a comparison above their own reports.

    `places` says where each run was read from, to tell apart those of one name.
    """
    if not runs:
        raise SettingsError(f"{path}: nothing to report; name at least one results.json")
    template = _make_environment().get_template("report.html")
    write_file(path, template.render(entries=name_runs(runs, places)))


@cache
def _make_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slu_port.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    environment.filters.update(
        figure=_format_figure,
        percent=_format_percent,
        signed=_format_signed,
        hue=_choose_hue,
        heading=_format_heading,
    )
    environment.tests.update(port=lambda run: isinstance(run, Results))
    script = Markup(f"const PLAIN = {_spell_plainly()};\n{_read_asset('find.js')}")
    environment.globals.update(
        style=_read_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        titles=TITLES,
        request_definition=REQUEST_DEFINITION,
        advice=advice,
        chart_subsets=chart_subsets,
        chart_thresholds=chart_thresholds,
        shorten_names=shorten_names,
        measure_contribution=measure_contribution,
        group_runs=group_runs,
        paired_test=paired_test,
    )
    return environment


def _read_asset(name: str) -> Markup:
    return Markup(resources.files(__package__).joinpath("templates", name).read_text("utf-8"))


def _spell_plainly() -> str:
    """Map `ł`, `œ`, `’` and the like to what people type on a keyboard without them, as JSON."""
    letters = (chr(point).lower()[0] for point in _LATIN_AND_PUNCTUATION)
    plain = {letter: anyascii(letter).lower() for letter in letters}
    return json.dumps(plain, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def _format_figure(value: float | None) -> str:
    """Write a score with one decimal, a count with commas, and a missing figure as a dash."""
    if value is None:
        return "–"
    return (f"{value:z,.1f}" if isinstance(value, float) else f"{value:,}").replace("-", "−")


def _format_percent(value: float | None) -> str:
    return "–" if value is None else f"{_format_figure(float(value))}%"


def _format_signed(value: float | None) -> str:
    return "–" if value is None else f"{value:+z.1f}".replace("-", "−")


def _format_heading(measure: str) -> str:
    return TITLES[measure][0].upper() + TITLES[measure][1:]


def _choose_hue(label: str) -> int:
    """Choose a label's colour, which is the same in every report."""
    return zlib.crc32(label.encode()) % 360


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
        step = max(_round_step((high - low) / _MAX_AXIS_STEPS), whole)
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


def chart_subsets(search: SearchResult, y_title: str) -> Chart:
    """Chart a search: a dot for each subset, and a line through the best of each size."""
    every, best = (
        [Point(len(subset.names), subset.score) for subset in subsets]
        for subsets in (search.scores, search.best_by_size)
    )
    series = Series("every subset", every, line=False), Series("best of its size", best)
    return Chart("translators combined", y_title, series)


def chart_thresholds(scores: CharacterScores) -> Chart:
    """Chart a character's errors and return rate at every threshold, with a dot for its own."""
    curve = [Point(0.0, 0.0), *(Point(cut.return_rate, cut.error_rate) for cut in scores.curve)]
    series = (
        Series("every threshold", curve, dots=False),
        Series("this character", [Point(scores.return_rate, scores.error_rate)], line=False),
    )
    return Chart("return rate, %", "errors, % of all questions", series)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
