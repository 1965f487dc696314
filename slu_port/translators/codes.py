"""From the user's language tag to the code that a service or a model has for it.

A code is only ever for the same language, however close another may be.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import langcodes

from slu_port.core.errors import TranslatorError

# Codes for the standard form of a language, beyond those that langcodes knows.
_STANDARD_FORMS = {"no": "nb", "gom": "kok", "pbt": "ps", "quy": "qu", "knc": "kr", "fuv": "ff"}
_STANDARD_FORMS |= {"dik": "din", "mww": "hmn"}
_SERBO_CROATIAN = {"sh", "hbs"}
_COVERED = {"no": {"nn"}, "nor": {"nn"}, "msa": {"id"}, "zho": {"yue"}}


class _Meaning(NamedTuple):
    language: str
    script: str | None
    """As stated, or else the usual one."""
    states_script: bool
    tag: str
    member: str | None
    """The language as it was named, which may be one form of `language`."""


def closest_code(tag: str, codes: Iterable[str], *, any_script: bool = False) -> str | None:
    """The code for the same language: `he` finds `iw`, `zh` `zh-CN`, and `ta` `tam_Taml`.

    A code that does not mean what it says is written with its meaning, as `ku=ckb`.
    """
    wanted = _meaning(tag)
    own = {entry: meaning for entry, meaning in _meanings(codes) if meaning[0] == wanted.language}
    # Someone who names no script takes the only one on offer.
    if not any_script and (wanted.states_script or wanted.script != _meaning(wanted[0]).script):
        own = {entry: meaning for entry, meaning in own.items() if meaning.script == wanted.script}

    def rank(entry: str) -> tuple[object, ...]:
        code = own[entry]
        distance = langcodes.tag_distance(wanted.tag, code.tag)
        unlike = entry.lower() != tag.lower(), code.member != wanted.member
        return code.script != wanted.script, distance, not code.states_script, unlike

    return min(own, key=rank).partition("=")[0] if own else None


def listed_code(
    tag: str, codes: Iterable[str], translator: str, *, any_script: bool = False
) -> str:
    """The code from a translator's complete list, or an error."""
    code = closest_code(tag, codes, any_script=any_script)
    if code is None:
        raise TranslatorError(
            f"{translator}: it does not have the language {tag}; "
            "`slu-port translators` lists what can translate a pair"
        )
    return code


def service_code(tag: str, special: str, translator: str, *, any_script: bool = False) -> str:
    """For a service that takes bare language codes, but for these, which spaces separate.

    Its list grows, so a language that we do not know it to have is left for it to refuse.
    """
    language, codes = _meaning(tag).language, special.split()
    if all(meaning.language != language for _, meaning in _meanings(codes)):
        codes = [language]
    return listed_code(tag, codes, translator, any_script=any_script)


def same_language(first: str, second: str) -> bool:
    """Whether two codes name one language, as `es-MX` and `spa` do, or one covers the other."""

    def covers(wide: str, narrow: str) -> bool:
        members = {"bs", "hr", "sr"} if wide in _SERBO_CROATIAN else _COVERED.get(wide, ())
        return _meaning(narrow).language in {_meaning(wide).language, *members}

    return covers(first, second) or covers(second, first)


def _meanings(entries: Iterable[str]) -> list[tuple[str, _Meaning]]:
    tags = ((entry, entry.rpartition("=")[2]) for entry in entries)
    return [(entry, _meaning(tag)) for entry, tag in tags if langcodes.tag_is_valid(tag)]


@cache
def _meaning(tag: str) -> _Meaning:
    parsed = langcodes.Language.get(langcodes.standardize_tag(tag, macro=True))
    language = _STANDARD_FORMS.get(parsed.language or "und", parsed.language or "und")
    # NLLB writes Korean as kor_Hang, whose usual script is called Kore.
    script = "Kore" if parsed.script == "Hang" else parsed.script
    plain = langcodes.Language.make(language, script=script, territory=parsed.territory)
    member = langcodes.Language.get(tag).language
    return _Meaning(language, plain.maximize().script, script is not None, plain.to_tag(), member)
