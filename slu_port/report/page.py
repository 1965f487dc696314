"""`report.html`: one self-contained page on a port or a character, or on several side by side."""

import base64
import hashlib
import json
import zlib
from collections.abc import Sequence
from functools import cache
from importlib import resources

import jinja2
from anyascii import anyascii
from markupsafe import Markup

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath, write_file
from slu_port.metrics.paired import paired_test
from slu_port.porting.results import Results
from slu_port.report import advice, charts
from slu_port.report.runs import TITLES, Run, group_runs, name_runs

_LATIN_AND_PUNCTUATION = (*range(0xAB, 0x2BD), *range(0x2010, 0x2020))


def write_report(runs: Sequence[Run], path: StrPath, *, places: Sequence[str] = ()) -> None:
    """Write the runs as one HTML page. Several get a comparison above their own reports.

    `places` says where each run was read from, to tell apart those of one name.
    """
    if not runs:
        raise SettingsError(f"{path}: nothing to report; name at least one results.json")
    template = _environment().get_template("report.html")
    write_file(path, template.render(entries=name_runs(runs, places)))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slu_port.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    environment.filters.update(
        figure=_figure, percent=_percent, signed=_signed, hue=_hue, heading=_heading
    )
    environment.tests.update(port=lambda run: isinstance(run, Results))
    script = Markup(f"const PLAIN = {_plain_letters()};\n{_asset('find.js')}")
    environment.globals.update(
        style=_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        titles=TITLES,
        advice=advice,
        charts=charts,
        group_runs=group_runs,
        paired_test=paired_test,
    )
    return environment


def _asset(name: str) -> Markup:
    return Markup(resources.files(__package__).joinpath("templates", name).read_text("utf-8"))


def _plain_letters() -> str:
    """How `ł`, `œ` and `’` are typed on a keyboard that lacks them."""
    letters = (chr(point).lower()[0] for point in _LATIN_AND_PUNCTUATION)
    plain = {letter: anyascii(letter).lower() for letter in letters}
    return json.dumps(plain, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def _figure(value: float | None) -> str:
    """Scores get one decimal, counts their thousands, and what was not measured a dash."""
    if value is None:
        return "–"
    return (f"{value:z,.1f}" if isinstance(value, float) else f"{value:,}").replace("-", "−")


def _percent(value: float | None) -> str:
    return "–" if value is None else f"{_figure(float(value))}%"


def _signed(value: float | None) -> str:
    return "–" if value is None else f"{value:+z.1f}".replace("-", "−")


def _heading(measure: str) -> str:
    return TITLES[measure][0].upper() + TITLES[measure][1:]


def _hue(label: str) -> int:
    """A label's colour, which is the same in every report."""
    return zlib.crc32(label.encode()) % 360
