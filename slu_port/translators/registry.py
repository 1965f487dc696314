"""From a SPEC, or the user's own object, to a cached, checked and shielded translator.

A SPEC names one engine, as `deepl` or `hf:MODEL` do, or several joined by `+` into a pivot.
"""

import re
import secrets
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import msgspec

from slu_port.core.cache import fingerprint
from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.languages import base_language, language_tag
from slu_port.translators.apertium.modes import parse_mode_name
from slu_port.translators.codes import is_same_language
from slu_port.translators.engine import Answers, Engine, Offer, translate_plain_apart
from slu_port.translators.marks import Mark, Marked
from slu_port.translators.route import Hop, Route
from slu_port.translators.shield.rules import Shield
from slu_port.translators.shield.translator import Shielded

KINDS = {
    "file:PATH": "file:TranslationFile",
    "hf:MODEL": "hf:NeuralModel",
    "apertium:MODE": "apertium.engine:Apertium",
    "deepl": "online.apis:DeepL",
    "google-cloud": "online.apis:GoogleCloud",
    "microsoft": "online.apis:Microsoft",
    "mymemory": "online.apis:MyMemory",
    "libre:URL": "online.apis:Libre",
    "llm:MODEL@URL": "online.llm:ChatModel",
    "google": "online.apis:Google",
}
"""How each kind of SPEC is written, and its `Engine`. Translators are offered in this order."""

MAX_DEFAULTS = 5
_FORMS = {form.partition(":")[0]: form for form in KINDS}
_LANGUAGE = r"[a-z]{2,3}(?:-[A-Z0-9][A-Za-z0-9]+)*"
_JOINT = re.compile(rf"\+(?:({_LANGUAGE})\+)?(?=(?:{'|'.join(_FORMS)})(?:[:+]|$))")
_PHRASING = re.compile(r",phrasing=\d{1,3}$")
_PHRASINGS = re.compile(r",phrasings=(\d{1,3})(?=\+|$)")


class Leg(NamedTuple):
    """One engine of a SPEC, and the languages that it goes between."""

    kind: str
    argument: str
    source: str
    target: str


def open_translator(spec: object, source: str, target: str) -> Shielded:
    """Open a SPEC or an object with `translate(texts)`. It gives None for unusable output."""
    if isinstance(spec, Shielded):
        _check_pair(spec.route, source, target)
        return spec
    if isinstance(spec, str):
        name = _expand_phrasings(spec)[0]
        hops = list(map(_open_leg, parse_spec(spec, source, target)))
    else:
        hops = [Hop(CustomEngine(spec), language_tag(source), language_tag(target))]
        name = hops[0].engine.name
    return Shielded(Route(name, tuple(hops)), Shield(base_language(source)))


def open_translators(specs: Sequence[object], source: str, target: str) -> list[Shielded]:
    """Open translators, with distinct names."""
    if isinstance(specs, str):
        raise TypeError("give a list of translators; write [spec]")
    seen: Counter[str] = Counter()
    translators: list[Shielded] = []
    for named in specs:
        for spec in _expand_phrasings(named) if isinstance(named, str) else [named]:
            opened = open_translator(spec, source, target)
            seen[opened.name] += 1
            if (count := seen[opened.name]) > 1:
                if isinstance(spec, str):
                    raise SettingsError(f"{opened.name} is named twice; name each translator once")
                opened = Shielded(
                    replace(opened.route, name=f"{opened.name}#{count}"), opened.shield
                )
            translators.append(opened)
    return translators


def list_translators(source: str, target: str) -> list[Offer]:
    """Offline translators, best first, then online services. This contacts nothing."""
    pair = language_tag(source), language_tag(target)
    offers = [offer for kind in _FORMS for offer in find_engine(kind).list_offers(*pair)]
    offline = [offer for offer in offers if not offer.online]
    offline.sort(key=lambda offer: (not offer.default, offer.needs is not None))
    routes = list_installed_routes(source, target)
    defaults = [*(offer.spec for offer in offline if offer.default), *routes][:MAX_DEFAULTS]
    offline = [msgspec.structs.replace(o, default=o.spec in defaults) for o in offline]
    return [*offline, *(offer for offer in offers if offer.online)]


def list_installed_routes(source: str, target: str) -> list[str]:
    """The SPECs of Apertium's routes on this machine, shortest first."""
    offers = find_engine("apertium").list_offers(source, target)
    return [offer.spec for offer in offers if offer.needs is None]


def find_engine(kind: str) -> Any:
    """The `Engine` class for a kind such as `hf`. It is imported now, to keep start-up short."""
    return resolve_name(f"{__package__}.{KINDS[_FORMS[kind]]}")


def _open_leg(leg: Leg) -> Hop:
    engine = find_engine(leg.kind)(leg.argument, leg.source, leg.target)
    return Hop(engine, leg.source, leg.target)


def _check_pair(route: Route, source: str, target: str) -> None:
    own = route.hops[0].source, route.hops[-1].target
    if not all(map(is_same_language, own, (source, target))):
        raise SettingsError(
            f"{route.name} was opened for {own[0]} to {own[1]}; open one for {source} to {target}"
        )


def parse_spec(spec: str, source: str, target: str) -> list[Leg]:
    """The legs from `source` to `target`. Each Apertium mode is a leg of its own."""
    parts = _JOINT.split(_expand_phrasings(spec)[0])
    steps = [_split_kind(part) for part in parts[::2]]
    pivots = [
        language_tag(named) if named else _infer_pivot(*neighbours)
        for named, neighbours in zip(parts[1::2], pairwise(steps), strict=True)
    ]
    pairs = pairwise([language_tag(source), *pivots, language_tag(target)])
    return [
        leg for s, pair in zip(steps, pairs, strict=True) for leg in _split_modes(Leg(*s, *pair))
    ]


def _expand_phrasings(spec: str) -> list[str]:
    """List the SPECs that one stands for: three for `llm:…,phrasings=3`, the plain one first."""
    spec = spec.strip()
    if "llm:" not in spec or (match := _PHRASINGS.search(spec)) is None:
        return [spec]
    others = [f",phrasing={number}" for number in range(2, int(match[1]) + 1)]
    return [spec[: match.start()] + which + spec[match.end() :] for which in ("", *others)]


def _split_kind(part: str) -> tuple[str, str]:
    """The kind of one engine's SPEC, and the argument after its colon."""
    kind, _, argument = part.partition(":")
    _check_options(part, argument)
    form = _FORMS.get(kind.lower())
    if form is None or (":" in form and not argument):
        *forms, last = sorted(KINDS, key=lambda form: (":" not in form, form))
        # What follows the colon is left out, since it may be a key.
        raise SettingsError(f"{kind!r} is not a translator; write {', '.join(forms)} or {last}")
    return kind.lower(), argument


def _check_options(part: str, argument: str) -> None:
    """Refuse an option that would otherwise be taken for a part of a name or an address."""
    kind = re.split("[:,]", part)[0].lower()
    _, comma, options = (_PHRASING.sub("", part) if kind == "llm" else part).partition(",")
    is_file = kind == "file" and "=" not in options  # one that is missing gets its own message
    if comma and not (is_file or _is_path(argument)):
        known = "its one option is ,phrasings=N" if kind == "llm" else "it takes none"
        # Only a short name before an equals sign is shown, since anything else may be a key.
        name = f" {found[0]}" if (found := re.match(r"[a-z_]{1,15}(?==[^=])", options)) else ""
        raise SettingsError(
            f"{kind}: the SPEC has an unknown option{name}; {known}, and --formality, --style "
            "and keys are given apart from it"
        )


def _is_path(argument: str) -> bool:
    with suppress(OSError, RuntimeError):  # it is too long, or starts with no user's ~name
        return bool(argument) and Path(argument).expanduser().exists()
    return False


def _infer_pivot(before: tuple[str, str], after: tuple[str, str]) -> str:
    """The language between two engines, which only an Apertium mode's name tells."""
    if before[0] == "apertium":
        return parse_mode_name(before[1].split("+")[-1])[1]
    if after[0] == "apertium":
        return parse_mode_name(after[1].split("+")[0])[0]
    raise SettingsError(
        f"a pivot from {before[0]} to {after[0]} needs the language between them; "
        "name it, as in deepl+en+microsoft"
    )


def _split_modes(leg: Leg) -> Iterator[Leg]:
    """A leg for each mode of an Apertium route. Any other leg stays whole."""
    if leg.kind != "apertium":
        yield leg
        return
    reached = leg.source
    for mode in leg.argument.split("+"):
        start, end = parse_mode_name(mode)
        # Apertium's one Serbo-Croatian is also Bosnian and Croatian.
        _check_same(leg, reached, "hbs" if mode.startswith("hbs") else start)
        yield Leg(leg.kind, mode, start, end)
        reached = "hbs" if "-hbs" in mode else end
    _check_same(leg, leg.target, reached)


def _check_same(leg: Leg, needed: str, found: str) -> None:
    if not is_same_language(needed, found):
        raise SettingsError(
            f"apertium:{leg.argument} has {found} where {needed} is needed; "
            f"see: slu-port translators --from {leg.source} --to {leg.target}"
        )


class CustomEngine(Engine):
    """The user's own object with `translate(texts)`. It is cached if it has a name and version."""

    def __init__(self, translator: Any) -> None:
        kind = type(translator)
        if not callable(getattr(translator, "translate", None)):
            raise TranslatorError(
                f"a {kind.__name__} is not a translator; give a SPEC such as 'apertium:fr-es', "
                "or an object with a method translate(texts)"
            )
        self._translator = translator
        self._one_call_at_a_time = threading.Lock()
        self.name = str(getattr(translator, "name", None) or kind.__name__)
        self.online = bool(getattr(translator, "online", True))
        self.keeps_marks = hasattr(translator, "translate_marked")
        self.cacheable = all(getattr(translator, field, None) for field in ("name", "version"))
        # Nothing tells two unversioned objects apart, so no stored result may ever match one.
        version = str(translator.version) if self.cacheable else secrets.token_hex()
        self.version = fingerprint(kind.__module__, kind.__qualname__, version)

    def translate(self, batch: Sequence[Marked]) -> Answers:
        return translate_plain_apart(
            batch,
            lambda texts: self._ask("translate", texts, str),
            lambda marked: list(map(_check_marks, self._ask("translate_marked", marked, Marked))),
        )

    def _ask(self, method: str, inputs: Sequence[object], kind: type) -> list[Any]:
        with self._one_call_at_a_time:
            reply = getattr(self._translator, method)(list(inputs))
            answers = [] if reply is None or isinstance(reply, str) else list(reply)
        if len(answers) != len(inputs) or not all(
            a is None or isinstance(a, kind) for a in answers
        ):
            raise TranslatorError(
                f"{self.name}: {method} gave {len(answers)} answers for {len(inputs)} inputs; "
                f"return a list with one {kind.__name__} or None for each"
            )
        return answers


def _check_marks(answer: Marked | None) -> Marked | None:
    """The answer, or None if it is blank or has a mark outside its text."""
    if answer is None or not answer.text.strip():
        return None
    marks = tuple(Mark(*map(int, mark)) for mark in answer.marks)
    inside = all(0 <= mark.start < mark.end <= len(answer.text) for mark in marks)
    return Marked(answer.text, marks) if inside else None
