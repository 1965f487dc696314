"""From the user's language tag to the code that a service or a model has for it."""

from collections.abc import Iterable

import langcodes

from slu_port.core.errors import TranslatorError
from slu_port.core.languages import base_language

_SAME_LANGUAGE = 9  # regions differ by less; scripts and related languages by more


def closest_code(tag: str, codes: Iterable[str]) -> str | None:
    """The code for the same language: `he` finds `iw`, `zh` `zh-CN`, and `ta` `tam_Taml`."""
    valid = {
        langcodes.standardize_tag(code, macro=True): code
        for code in reversed(list(codes))
        if langcodes.tag_is_valid(code)
    }
    match = langcodes.closest_supported_match(tag, list(reversed(valid)), _SAME_LANGUAGE)
    return valid.get(match or "")


def same_language(first: str, second: str) -> bool:
    """Whether two tags name one language, as `es-MX` and `spa` do, or `no` and `nb`."""
    return base_language(first) == base_language(second) or bool(closest_code(first, [second]))


def listed_code(tag: str, codes: Iterable[str], translator: str) -> str:
    """The code from a translator's complete list, or an error."""
    code = closest_code(tag, codes)
    if code is None:
        raise TranslatorError(
            f"{translator}: it does not have the language {tag}; "
            "`slu-port translators` lists what can translate a pair"
        )
    return code


def variant_code(tag: str, variants: str) -> str:
    """For a service that takes bare language codes, but for these space-separated variants."""
    return closest_code(tag, variants.split()) or base_language(tag)
