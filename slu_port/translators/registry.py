"""From a SPEC to a translator."""

from collections.abc import Sequence

from slu_port.core.errors import TranslatorError
from slu_port.translators.apertium.engine import Apertium
from slu_port.translators.apertium.modes import find_routes, installed_modes, mode_languages
from slu_port.translators.file import TranslationFile
from slu_port.translators.hop import Hop
from slu_port.translators.protocol import Translator
from slu_port.translators.route import join_hops


def open_translator(spec, source: str, target: str) -> Translator:
    if not isinstance(spec, str):
        return spec
    kind, _, argument = spec.partition(":")
    if kind == "file":
        return join_hops(spec, [Hop(TranslationFile(argument, source, target), source, target)])
    if kind != "apertium":
        raise TranslatorError(f"{spec}: not landed yet")
    modes = argument.split("+")
    return join_hops(spec, [Hop(Apertium(m, source, target), *mode_languages(m)) for m in modes])


def open_translators(specs: Sequence[str] | None, source: str, target: str) -> list[Translator]:
    routes = find_routes(source, target, installed_modes())[:5]
    specs = specs or ["apertium:" + "+".join(route) for route in routes]
    return [open_translator(spec, source, target) for spec in specs]
