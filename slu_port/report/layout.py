"""One self-contained HTML file from a template. Everything that it is given is escaped."""

import base64
import hashlib
import zlib
from functools import cache
from importlib import resources

import jinja2
from markupsafe import Markup

from slu_port.core.files import StrPath, write_file


def write_page(path: StrPath, template: str, **values: object) -> None:
    """Fill a file of `templates/` that extends `layout.html`, and write it atomically."""
    write_file(path, _environment().get_template(template).render(values))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slu_port.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=_figure, signed=_signed, hue=_hue)
    script = _asset("search.js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(style=_asset("style.css"), script=script, script_hash=script_hash)
    return environment


def _asset(name: str) -> Markup:
    return Markup(resources.files(__package__).joinpath("templates", name).read_text("utf-8"))


def _figure(value: float | None) -> str:
    """Scores get one decimal, counts their thousands, and what was not measured a dash."""
    if value is None:
        return "–"
    return (f"{value:z,.1f}" if isinstance(value, float) else f"{value:,}").replace("-", "−")


def _signed(value: float | None) -> str:
    return "–" if value is None else f"{value:+z.1f}".replace("-", "−")


def _hue(label: str) -> int:
    """A label has the same colour in every report."""
    return zlib.crc32(label.encode()) % 360
