"""Telling which language a text is in, which one a word names, and which locale serves one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from slu_port.core.errors import CorpusError
from slu_port.core.languages import base_language, language_tag

_LEAST_JUDGED_CHARS, _LEAST_JUDGED_TEXTS, _SAMPLE = 12, 10, 300
_SURE_SHARE, _STRAY_SHARE = 0.7, 0.08
_SURE_LEAD = 15.0  # nats
# On short texts the identifier cannot tell these apart.
_TOO_ALIKE = [
    *({"no", "nb", "nn", "da"}, {"hr", "bs", "sr"}, {"id", "ms"}, {"xh", "zu"}),
    *({"hi", "mr", "ne"}, {"bn", "as"}, {"af", "nl"}),
    *({"ar", "ary", "arz"}, {"zh", "wuu", "yue"}, {"ku", "sdh"}, {"uz", "uzs"}),
]
_COMMON_LANGUAGES = (
    *("en", "es", "fr", "de", "pt", "it", "nl", "pl"),
    *("ru", "tr", "ar", "ja", "zh", "ko", "ca"),
)
"""Languages are named in these. Other bare codes, such as `no` and `my`, are more often words."""
_CODE = re.compile(r"([a-z]{2})([-_][a-z0-9]{2,4})?")
# Beyond this, in CLDR's measure, lies another language: Spanish is 20 from Catalan.
_SAME_LANGUAGE = 9


def check_language(texts: Sequence[str], language: str, place: str) -> None:
    """Refuse texts that are, as a whole and beyond doubt, in another language.

    Few texts, a mixture, and a language that the identifier does not know all pass.
    """
    judged = [text for text in dict.fromkeys(texts) if len(text) >= _LEAST_JUDGED_CHARS]
    # The identifier knows each language in its usual script only.
    if len(judged) < _LEAST_JUDGED_TEXTS or "-Latn" in language_tag(language):
        return
    identifier = _load_identifier()
    expected = _list_kin(base_language(language)) & set(identifier.nb_classes)
    if not expected:
        return
    sample = judged[:: max(1, len(judged) // _SAMPLE)]
    votes = Counter(identifier.classify(text.lower())[0] for text in sample)
    [(found, count)] = votes.most_common(1)
    own = sum(votes[code] for code in expected)
    if found != "zxx" and count >= _SURE_SHARE * len(sample) and own <= _STRAY_SHARE * len(sample):
        raise CorpusError(
            f"{place}: this text is in {found}, where {language} is needed; "
            "check the file and the language options"
        )


def _list_kin(language: str) -> set[str]:
    """The language, and those that the identifier may take it for."""
    return {language}.union(*(group for group in _TOO_ALIKE if language in group))


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def is_in_language(text: str, language: str, rather_than: str) -> bool:
    """Whether one text is beyond doubt in `language`, given that it is in one of the two."""
    scores = dict(_load_identifier().rank(text.lower()))
    own, other = (scores.get(base_language(code)) for code in (language, rather_than))
    return own is not None and other is not None and own - other > _SURE_LEAD


def is_in_another_language(text: str, language: str) -> bool:
    """Whether one text is beyond doubt in some language other than this."""
    found = _load_identifier().classify(text.lower())[0]
    is_own = found in ("zxx", *_list_kin(base_language(language))) or "-Latn" in language
    return not is_own and is_in_language(text, found, rather_than=language)


def find_named_language(name: str, wanted: Sequence[str]) -> str | None:
    """The language that lower-case text such as `spanish`, `español` or `es-mx` names.

    The `wanted` languages are known by their codes and names even if they are not common ones.
    """
    if code := _CODE.fullmatch(name):
        return code[1] if code[2] or code[1] in (*_COMMON_LANGUAGES, *wanted) else None
    return _load_language_names(*wanted).get(name) if name.replace(" ", "").isalpha() else None


@cache
def _load_language_names(*more: str) -> dict[str, str]:
    from babel import Locale, localedata

    locales = filter(localedata.exists, dict.fromkeys([*_COMMON_LANGUAGES, *more]))
    return {
        name.lower(): code
        for locale in locales
        for code, name in Locale(locale).languages.items()
        if len(code) == 2 or code in more
    }


def find_closest_locale(language: str, locales: Collection[str]) -> str | None:
    """Find the nearest of these locales to a language, spelt as given: `es` finds `es_ES`."""
    import langcodes

    tags = {language_tag(each): each for each in locales if langcodes.tag_is_valid(each)}
    return tags.get(langcodes.closest_match(language_tag(language), list(tags), _SAME_LANGUAGE)[0])
