"""Choosing among a project's or a platform's locales."""

from collections.abc import Collection

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.languages import base_language, language_tag

# Beyond this, in CLDR's measure, lies another language: Spanish is 20 from Catalan.
_SAME_LANGUAGE = 9


def closest_locale(language: str, locales: Collection[str]) -> str | None:
    """The locale, as it is written there, that is nearest to a language: `es` gives `es_ES`."""
    import langcodes

    tags = {language_tag(each): each for each in locales if langcodes.tag_is_valid(each)}
    return tags.get(langcodes.closest_match(language_tag(language), list(tags), _SAME_LANGUAGE)[0])


def source_locale(language: str | None, locales: Collection[str], place: object) -> str:
    """The project's locale to read. With no language named, it is the first."""
    if language is None:
        return next(iter(locales))
    if found := closest_locale(language, locales):
        return found
    raise CorpusError(
        f"{place}: the project is in {', '.join(locales)}, where {language} is needed; check --from"
    )


def target_locale(
    language: str, held: Collection[str], offered: Collection[str], platform: str
) -> str:
    """The locale to write. A bare language goes to the one that the project has begun, if any."""
    is_bare = language_tag(language) == base_language(language)
    if found := (is_bare and closest_locale(language, held)) or closest_locale(language, offered):
        return found
    raise SettingsError(
        f"{platform} has no locale for {language}, only {', '.join(sorted(offered))}. To port the "
        "examples alone, first `convert` the project to a .jsonl file"
    )
