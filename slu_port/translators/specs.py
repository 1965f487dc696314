"""Reading a SPEC: one back end, or several joined by `+` into a pivot."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from slu_port.core.errors import SettingsError
from slu_port.core.languages import language_tag
from slu_port.translators.apertium.modes import mode_languages
from slu_port.translators.codes import same_language

ENGINES = {
    "apertium": "slu_port.translators.apertium.engine:Apertium",
    "file": "slu_port.translators.file:TranslationFile",
    "hf": "slu_port.translators.hf.engine:NeuralModel",
    "llm": "slu_port.translators.online.llm:ChatModel",
    "libre": "slu_port.translators.online.apis:Libre",
    "deepl": "slu_port.translators.online.apis:DeepL",
    "google": "slu_port.translators.online.deep:Google",
    "google-cloud": "slu_port.translators.online.apis:GoogleCloud",
    "microsoft": "slu_port.translators.online.apis:Microsoft",
    "mymemory": "slu_port.translators.online.deep:MyMemory",
}
"""Each is imported when asked for, and made from the SPEC's argument and the two languages."""

_FORMS = (
    "apertium:MODE, file:PATH, hf:MODEL, llm:MODEL@URL, libre:URL, "
    "deepl, google-cloud, google, microsoft or mymemory"
)
_LANGUAGE = r"[a-z]{2,3}(?:-[A-Z0-9][A-Za-z0-9]+)*"
_JOINT = re.compile(rf"\+(?:({_LANGUAGE})\+)?(?=(?:{'|'.join(ENGINES)})(?:[:+]|$))")
_PHRASINGS = re.compile(r",phrasings=(\d{1,3})(?=\+|$)")


class Leg(NamedTuple):
    """One back end of a SPEC, and the languages that it goes between."""

    kind: str
    argument: str
    source: str
    target: str


def each_phrasing(spec: str) -> list[str]:
    """`llm:MODEL@URL,phrasings=3` stands for three translators. The first is the plain one."""
    if "llm:" not in spec or (match := _PHRASINGS.search(spec := spec.strip())) is None:
        return [spec]
    others = [f",phrasing={number}" for number in range(2, int(match[1]) + 1)]
    return [spec[: match.start()] + which + spec[match.end() :] for which in ("", *others)]


def parse_spec(spec: str, source: str, target: str) -> list[Leg]:
    """The legs from `source` to `target`. Each Apertium mode is a leg of its own."""
    parts = _JOINT.split(each_phrasing(spec)[0].strip())
    steps = [_kind_and_argument(part) for part in parts[::2]]
    pivots = [
        language_tag(named) if named else _implied_pivot(*neighbours)
        for named, neighbours in zip(parts[1::2], pairwise(steps), strict=True)
    ]
    pairs = pairwise([language_tag(source), *pivots, language_tag(target)])
    return [leg for s, pair in zip(steps, pairs, strict=True) for leg in _legs(Leg(*s, *pair))]


def _kind_and_argument(part: str) -> tuple[str, str]:
    kind, _, argument = part.partition(":")
    if kind.lower() not in ENGINES or (not argument and f"{kind.lower()}:" in _FORMS):
        # What follows the colon is left out, since it may be a key.
        raise SettingsError(f"{kind!r} is not a translator; write {_FORMS}")
    return kind.lower(), argument


def _implied_pivot(before: tuple[str, str], after: tuple[str, str]) -> str:
    if before[0] == "apertium":
        return mode_languages(before[1].split("+")[-1])[1]
    if after[0] == "apertium":
        return mode_languages(after[1].split("+")[0])[0]
    raise SettingsError(
        f"a pivot from {before[0]} to {after[0]} needs the language between them; "
        "name it, as in deepl+en+microsoft"
    )


def _legs(leg: Leg) -> Iterator[Leg]:
    if leg.kind != "apertium":
        yield leg
        return
    reached = leg.source
    for mode in leg.argument.split("+"):
        start, end = mode_languages(mode)
        # Apertium's one Serbo-Croatian is also Bosnian and Croatian.
        _check_same(leg, reached, "hbs" if mode.startswith("hbs") else start)
        yield Leg(leg.kind, mode, start, end)
        reached = "hbs" if "-hbs" in mode else end
    _check_same(leg, leg.target, reached)


def _check_same(leg: Leg, needed: str, found: str) -> None:
    if not same_language(needed, found):
        raise SettingsError(
            f"apertium:{leg.argument} has {found} where {needed} is needed; "
            f"see: slu-port translators --from {leg.source} --to {leg.target}"
        )
