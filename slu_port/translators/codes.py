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
    """What a tag or a code stands for."""

    language: str
    script: str | None
    """As stated, or else the usual one."""
    states_script: bool
    tag: str
    member: str | None
    """The language as it was named, which may be one form of `language`."""


def find_code(tag: str, codes: Iterable[str], *, any_script: bool = False) -> str | None:
    """The code for the same language: `he` finds `iw`, `zh` `zh-CN`, and `ta` `tam_Taml`.

    A code that does not mean what it says is written with its meaning, as `ku=ckb`. A source
    language may be in `any_script`, since translators read more scripts than they write.
    """
    wanted = _parse(tag)
    own = {
        entry: meaning for entry, meaning in _parse_entries(codes) if meaning[0] == wanted.language
    }
    # Someone who names no script takes the only one on offer.
    if not any_script and (wanted.states_script or wanted.script != _parse(wanted[0]).script):
        own = {entry: meaning for entry, meaning in own.items() if meaning.script == wanted.script}

    def rank(entry: str) -> tuple[object, ...]:
        code = own[entry]
        distance = langcodes.tag_distance(wanted.tag, code.tag)
        unlike = entry.lower() != tag.lower(), code.member != wanted.member
        return code.script != wanted.script, distance, not code.states_script, unlike

    return min(own, key=rank).partition("=")[0] if own else None


def require_code(
    tag: str, codes: Iterable[str], translator: str, *, any_script: bool = False
) -> str:
    """As `find_code`, from a translator's complete list. A language that it lacks is an error."""
    code = find_code(tag, codes, any_script=any_script)
    if code is None:
        raise TranslatorError(
            f"{translator}: it does not have the language {tag}; "
            "`slu-port translators` lists what can translate a pair"
        )
    return code


def guess_code(tag: str, special: Iterable[str], translator: str, *, any_script: bool) -> str:
    """The code for a service that takes bare language codes, apart from its `special` ones.

    Its list grows, so a language that we do not know it to have is left for it to refuse.
    """
    language = _parse(tag).language
    own = [code for code, meaning in _parse_entries(special) if meaning.language == language]
    return require_code(tag, own or [language], translator, any_script=any_script)


def is_same_language(first: str, second: str) -> bool:
    """Whether two codes name one language, as `es-MX` and `spa` do, or one covers the other."""

    def covers(wide: str, narrow: str) -> bool:
        members = {"bs", "hr", "sr"} if wide in _SERBO_CROATIAN else _COVERED.get(wide, ())
        return _parse(narrow).language in {_parse(wide).language, *members}

    return covers(first, second) or covers(second, first)


def _parse_entries(entries: Iterable[str]) -> list[tuple[str, _Meaning]]:
    tags = ((entry, entry.rpartition("=")[2]) for entry in entries)
    return [(entry, _parse(tag)) for entry, tag in tags if langcodes.tag_is_valid(tag)]


@cache
def _parse(tag: str) -> _Meaning:
    parsed = langcodes.Language.get(langcodes.standardize_tag(tag, macro=True))
    language = _STANDARD_FORMS.get(parsed.language or "und", parsed.language or "und")
    # NLLB writes Korean as kor_Hang, whose usual script is called Kore.
    script = "Kore" if parsed.script == "Hang" else parsed.script
    plain = langcodes.Language.make(language, script=script, territory=parsed.territory)
    member = langcodes.Language.get(tag).language
    return _Meaning(language, plain.maximize().script, script is not None, plain.to_tag(), member)
