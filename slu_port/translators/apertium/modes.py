"""Apertium's modes, installed or in Debian, and the routes that they make."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from slu_port.core.errors import SettingsError
from slu_port.core.languages import base_language

Modes = tuple[str, ...]

_MAX_HOPS = 3
_MODE = re.compile(r"(?:eco-)?([a-z]{2,3})(?:_\w+)?-([a-z]{2,3})(?:_\w+)?")
_STANDARD_MODE = re.compile(r"[a-z]{2,3}-[a-z]{2,3}")

# Debian 12's pairs. `apertium-a-b` holds the modes a-b and b-a, but for those listed below.
_TWO_WAY = """
    afr-nld arg-cat bel-rus cat-ita en-gl eng-cat eng-spa eo-en es-gl es-pt eu-es fra-cat fra-frp
    hbs-eng hbs-slv ind-zlm isl-swe mkd-bul nno-nob oc-ca oc-es oci-fra por-cat pt-gl rus-ukr
    spa-arg spa-cat spa-ita swe-dan urd-hin
"""
_OTHERS = {
    "br-fr": "br-fr",
    "cat-srd": "cat-srd",
    "dan-nor": "dan-nob dan-nno nob-dan nno-dan",
    "eo-ca": "ca-eo",
    "eo-es": "es-eo",
    "eo-fr": "fr-eo",
    "es-ro": "ro-es",
    "eu-en": "eu-en",
    "fr-es": "fr-es es-fr",
    "hbs-mkd": "hbs-mkd mkd-hbs",
    "isl-eng": "isl-eng",
    "mkd-eng": "mkd-eng",
    "pol-szl": "pol-szl",
    "spa-ast": "spa-ast",
    "srd-ita": "ita-srd",
    "swe-nor": "swe-nob swe-nno nob-swe nno-swe",
}
PACKAGES = {
    **{pair: f"apertium-{pair}" for pair in _TWO_WAY.split()},
    **{"-".join(pair.split("-")[::-1]): f"apertium-{pair}" for pair in _TWO_WAY.split()},
    **{mode: f"apertium-{pair}" for pair, modes in _OTHERS.items() for mode in modes.split()},
}
"""The Debian and Ubuntu package of each standard mode."""


def find_installed_modes() -> dict[str, Path]:
    """Each mode's file, from `$APERTIUM_DATADIR` or beside the `apertium` on the path."""
    program = shutil.which("apertium")
    if program is None:
        return {}
    data = (
        os.environ.get("APERTIUM_DATADIR") or Path(program).resolve().parents[1] / "share/apertium"
    )
    return {path.stem: path for path in Path(data, "modes").glob("*.mode")}


@cache
def parse_mode_name(mode: str) -> tuple[str, str]:
    """The languages of a mode, whose name may have two- or three-letter codes and dialects."""
    match = _MODE.fullmatch(mode)
    if match is None:
        raise SettingsError(
            f"apertium:{mode}: this is not a mode's name; write one such as apertium:fr-es "
            "or apertium:fra-cat+cat-spa"
        )
    return base_language(match[1]), base_language(match[2])


def find_routes(source: str, target: str, modes: Iterable[str]) -> list[Modes]:
    """Routes that visit no language twice and use no dialect, shortest first."""
    standard = sorted(filter(_STANDARD_MODE.fullmatch, modes))
    routes = _extend_routes((base_language(source),), base_language(target), standard)
    return sorted(routes, key=lambda route: (len(route), _passes_through_english(route)))


def make_install_command(modes: Iterable[str]) -> str:
    """The command that adds these modes."""
    packages = dict.fromkeys(PACKAGES[mode] for mode in modes)
    return f"sudo apt install {' '.join(packages)}"


def _passes_through_english(route: Modes) -> bool:
    # Apertium is built for related languages, and its English pairs are its most distant ones.
    return any(parse_mode_name(mode)[0] == "en" for mode in route[1:])


def _extend_routes(
    visited: tuple[str, ...], target: str, modes: Collection[str]
) -> Iterator[Modes]:
    for mode in modes:
        start, end = parse_mode_name(mode)
        if start != visited[-1] or end in visited:
            continue
        if end == target:
            yield (mode,)
        elif len(visited) < _MAX_HOPS:
            yield from ((mode, *rest) for rest in _extend_routes((*visited, end), target, modes))
