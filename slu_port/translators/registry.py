"""From a SPEC, or the user's own object, to a cached and checked translator."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name

from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.languages import language_tag
from slu_port.translators.codes import same_language
from slu_port.translators.custom import Custom
from slu_port.translators.hop import Hop
from slu_port.translators.protocol import Translator
from slu_port.translators.route import Route, join_hops
from slu_port.translators.specs import ENGINES, Leg, parse_spec


def open_translator(spec: object, source: str, target: str) -> Translator:
    """A translator for a SPEC or for an object with `translate(texts)`.

    It gives None for unusable output, and is a `MarkingTranslator` if its back ends can mark.
    """
    return _open(spec, source, target)


def open_translators(specs: Sequence[object] | None, source: str, target: str) -> list[Translator]:
    """Translators with distinct names; with no `specs`, up to five installed offline ones."""
    if isinstance(specs, str):
        raise TypeError("give a list of translators; write [spec]")
    seen: Counter[str] = Counter()
    translators: list[Translator] = []
    for spec in specs or default_specs(source, target):
        route = _open(spec, source, target)
        seen[route.name] += 1
        if seen[route.name] > 1 and isinstance(spec, str):
            raise SettingsError(f"{route.name} is named twice; name each translator once")
        suffix = f"#{seen[route.name]}" if seen[route.name] > 1 else ""
        translators.append(replace(route, name=route.name + suffix))
    return translators


def default_specs(source: str, target: str) -> list[str]:
    """Offline translators that are on this machine: neural models, then the shortest routes."""
    from slu_port.translators.offers import list_translators

    offers = list_translators(source, target)
    if specs := [offer.spec for offer in offers if offer.default]:
        return specs
    best_of_kind = {o.spec.partition(":")[0]: o for o in reversed(offers) if not o.online}
    remedy = "".join(f"--translator {o.spec} {o.status}; " for o in best_of_kind.values())
    raise TranslatorError(
        f"no offline translator from {source} to {target} is installed; {remedy}"
        f"for all choices, run: slu-port translators --from {source} --to {target}"
    )


def _open(spec: object, source: str, target: str) -> Route:
    if isinstance(spec, Route):
        _check_pair(spec, source, target)
        return spec
    if isinstance(spec, str):
        hops = [_open_leg(leg) for leg in parse_spec(spec, source, target)]
        return join_hops(spec.strip(), hops)
    engine = Custom(spec)
    return join_hops(engine.name, [Hop(engine, language_tag(source), language_tag(target))])


def _check_pair(route: Route, source: str, target: str) -> None:
    own = route.hops[0].source, route.hops[-1].target
    if not all(map(same_language, own, (source, target))):
        raise SettingsError(
            f"{route.name} was opened for {own[0]} to {own[1]}; open one for {source} to {target}"
        )


def _open_leg(leg: Leg) -> Hop:
    engine = resolve_name(ENGINES[leg.kind])(leg.argument, leg.source, leg.target)
    return Hop(engine, leg.source, leg.target)
