"""From a SPEC, or the user's own object, to a cached, checked and shielded translator."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name

from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.languages import base_language, language_tag
from slu_port.translators.codes import same_language
from slu_port.translators.custom import Custom
from slu_port.translators.protocol import Translator
from slu_port.translators.route import Hop, Route, join_hops
from slu_port.translators.shield import Shield, Shielded, add_shield
from slu_port.translators.specs import ENGINES, Leg, each_phrasing, parse_spec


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
    named = specs or default_specs(source, target)
    for spec in (it for s in named for it in (each_phrasing(s) if isinstance(s, str) else [s])):
        opened = _open(spec, source, target)
        seen[opened.name] += 1
        if (count := seen[opened.name]) > 1:
            if isinstance(spec, str):
                raise SettingsError(f"{opened.name} is named twice; name each translator once")
            opened = add_shield(
                replace(_route(opened), name=f"{opened.name}#{count}"), opened.shield
            )
        translators.append(opened)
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


def _open(spec: object, source: str, target: str) -> Shielded:
    if isinstance(spec, Shielded) and isinstance(spec.inner, Route):
        _check_pair(spec.inner, source, target)
        return spec
    if isinstance(spec, str):
        route = join_hops(
            each_phrasing(spec)[0].strip(), list(map(_open_leg, parse_spec(spec, source, target)))
        )
    else:
        hop = Hop(Custom(spec), language_tag(source), language_tag(target))
        route = join_hops(hop.engine.name, [hop])
    return add_shield(route, Shield(base_language(source)))


def _route(opened: Shielded) -> Route:
    assert isinstance(opened.inner, Route)
    return opened.inner


def _check_pair(route: Route, source: str, target: str) -> None:
    own = route.hops[0].source, route.hops[-1].target
    if not all(map(same_language, own, (source, target))):
        raise SettingsError(
            f"{route.name} was opened for {own[0]} to {own[1]}; open one for {source} to {target}"
        )


def _open_leg(leg: Leg) -> Hop:
    engine = resolve_name(ENGINES[leg.kind])(leg.argument, leg.source, leg.target)
    return Hop(engine, leg.source, leg.target)
