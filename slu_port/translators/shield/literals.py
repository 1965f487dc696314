"""Literals are the parts of a text that a translator must not change.

This file knows them by their shape, and finds them again in a translation.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal as OneOf
from typing import NamedTuple

import regex

from slu_port.lang.addresses import EMAIL, NAME_PART, URL, URL_TAIL, WORD_CHARACTER

LiteralKind = OneOf["markup", "exact", "name", "capital", "term"]


class Literal(NamedTuple):
    """`text[start:end]` must come out as `wording`.

    Markup also keeps its order. A name is our guess, which a person's translation may overrule.
    If nothing but a capital speaks for it, a fluent translation of a response may too.
    """

    start: int
    end: int
    wording: str
    kind: LiteralKind


_W, _PART = WORD_CHARACTER, NAME_PART
_START, _END = rf"(?<!{_W})", rf"(?!{_W})"
_ID = r"[\p{Latin}_][\p{Latin}\d_]*+"
_BRACES = r"\{(?:[^{}\n]++|\{(?:[^{}\n]++|\{[^{}\n]*+\})*+\})*+\}"
_NEW_WORD = rf"(?<![{_W}.-])"
_EMOJI = r"\p{Extended_Pictographic}\p{Regional_Indicator}"

_SHAPES: dict[LiteralKind, list[str]] = {
    "markup": [
        r"(?s:<!--.{0,2000}?-->)",
        r"(?!<(?:code|pre)>|<say-as[^<>]*+>[^<>\p{L}]++</|<\w+://|<[^<>\s]+@)</?[A-Za-z][\w:.-]*+(?:\s[^<>]*+)?/?>",
        r"!?\[(?=[^\[\]\n]++\]\([^\s()]++\))",  # a Markdown link's words are translated
        r"\]\([^\s()]++\)",
        rf"(?<![{_W}*])(?:\*{{1,3}}|~~)(?=[^\s*])|(?<=[^\s*])(?:\*{{1,3}}|~~)(?![{_W}*])",
        rf"{_START}_{{1,2}}(?=[\p{{L}}\d]++[\s\p{{P}}--_]|[\p{{L}}\d]++_(?![\w]))",
        rf"(?<=[^\s_])_{{1,2}}{_END}",
        r"&(?:[a-z]{2,8}|#\d{2,6});|\\[nt]|\|",
        r"\{%[^%\n]*+%\}",
        rf"[{_EMOJI}][{_EMOJI}\p{{Emoji_Modifier}}\ufe0f\u200d]*+",
        r"(?<!\S)(?:[:;]-?[()DPp]|:[a-z][a-z_]++:)(?!\S)",
    ],
    "exact": [
        r"(?s:```.{0,10000}?```|<code>.{0,2000}?</code>|<pre>.{0,10000}?</pre>)|`[^`\n]++`",
        r"<say-as[^<>]*+>[^<>\p{L}]++</say-as>",  # its attributes say how to read these very digits
        rf"[$#%@]?{_BRACES}\d*+",
        r"<[@#!][^<>\s]++>|<\w+://[^<>]++>|<%[^<>]++>|<<[^<>]++>>",
        rf"\[\[[^\[\]\n]++\]\]|\[{_ID}(?:[.-]{_ID})*+\](?!\()",
        rf"%{_ID}%|(?<!\d)%(?:\d+\$|\({_ID}\))?[-+0]?\d*(?:\.\d+)?[sdif@]{_END}",
        rf"(?:{_START}\$|{_START}[@#](?=\d*+\p{{L}}))(?!\d++{_END}){_ID}"
        rf"(?:[.:-]{_W}++|\[\d+\])*+(?:\([^()\n]*+\))?",  # $session.params.x, #context.x
        rf"{_START}[@#](?=\d*+\p{{L}})\w++",
        URL,
        EMAIL,
        rf"{_START}[A-Za-z]:\\[^\s]++(?<![.,;:!?])",
        rf"(?<![{_W}/<])(?:~|\.\.?)?/{_ID}(?:[./+-]{_W}++)*+/?",  # commands and paths
        # Files and hosts. A second sentence after a missed space starts with a capital.
        rf"{_NEW_WORD}(?:{_PART}/){{0,12}}+(?:{_PART}\.)+(?:[a-z][a-z\d]{{1,9}}|[A-Z]{{2,4}})"
        rf"{_END}(?<!{_START}\p{{L}}\.\w\w)(?:/{URL_TAIL})?",
        r"(?<!\S)(?:--[a-z][\w-]++(?:=\S++)?|-[a-z](?!\S))",
        rf"{_START}{_ID}\(\)|{_NEW_WORD}(?:[\p{{Latin}}\d-]++_++)+[\p{{Latin}}\d][{_W}-]*+",
        # Codes: AB-1234-red and ab-123, but not 3-star, 5-year-old or 9am-5pm.
        rf"{_NEW_WORD}(?=[{_W}-]*?\d)(?=[{_W}-]*?(?:(?<!\d)\p{{Lu}}{{2}}|\d{{3}}-\p{{L}}{{1,3}}\d"
        rf"|\p{{L}}-\d{{3}}|(?<!\dh?)\p{{Latin}}\d|\d{{4}}-\p{{L}}|{_START}\p{{Lu}}-\d))"
        rf"{_W}++(?:-{_W}++)++",
        rf"{_NEW_WORD}(?:v?\d++(?:\.\d++){{2,}}|\+?(?=[\d-]{{8}})\d++(?:-\d{{2,}}+){{2,}}){_END}",
    ],
    "name": [
        rf"{_START}(?!\d++[hH]\d++{_END})(?={_W}*?\p{{Latin}}\d){_W}++",  # AB12, but not 20h30
        rf"{_START}(?={_W}*?\p{{Ll}}\p{{Lu}}\p{{Ll}}){_W}++",  # iPhone, PayPal
        rf"{_START}\p{{Lu}}(?:\+\+|#){_END}",
    ],
}
# Most utterances hold nothing but words and ordinary punctuation.
_ORDINARY = regex.compile(r"\p{Lu}?[\p{Ll}\p{Lo}\p{M} ,'’?!¿¡]*+\.?")
_JOINED = regex.compile(r"[\p{Cased}\p{N}]{2}")
ACRONYM = regex.compile(
    rf"{_START}(?:[A-Z]{{1,3}}&[A-Z]{{1,3}}|[A-Z]{{2,6}})(?=s?{_END})", regex.V1
)


def find_shaped_literals(text: str) -> Iterator[Literal]:
    """Markup, placeholders, addresses, file names, commands and codes, in order."""
    if _ORDINARY.fullmatch(text, concurrent=False):
        return
    for match in _compile_shapes().finditer(text, concurrent=False):
        kind = next(kind for kind in _SHAPES if match[kind])
        yield Literal(match.start(), match.end(), match[0], kind)


def blank_literals(text: str) -> str:
    """Put NULs in the place of what is neither language nor a figure."""
    for start, end, wording, _ in find_shaped_literals(text):
        if wording.strip("0123456789.+-"):
            text = text[:start] + "\0" * (end - start) + text[end:]
    return text


@cache
def _compile_shapes() -> regex.Pattern[str]:
    groups = (f"(?P<{kind}>{'|'.join(shapes)})" for kind, shapes in _SHAPES.items())
    return regex.compile("|".join(groups), regex.V1)


def locate(literals: Sequence[Literal], translation: str) -> list[tuple[int, int]] | None:
    """Where each literal stands in a translation, in any letter case; None if one is lost."""
    lower = _lower(translation)
    taken = bytearray(len(translation))
    searched: dict[str, int] = {}

    def starts(wording: str, first: int) -> Iterator[int]:
        for text, sought in ((translation, wording), (lower, _lower(wording))):
            start = text.find(sought, first if text is translation else 0)
            while start >= 0:
                yield start
                start = text.find(sought, start + 1)

    places: dict[int, tuple[int, int]] = {}
    # Long ones first, so that none is found inside another. Markup comes last, in its order.
    order = sorted(
        enumerate(literals),
        key=lambda it: (1, it[0]) if it[1].kind == "markup" else (0, -len(it[1].wording)),
    )
    for number, (_, _, wording, kind) in order:
        key = "" if kind == "markup" else wording
        first = searched.get(key, 0)
        for start in starts(wording, first):
            end = start + len(wording)
            is_in_order = kind != "markup" or start >= first
            if is_in_order and not any(taken[start:end]) and _stands_apart(translation, start, end):
                break
        else:
            return None
        places[number], searched[key], taken[start:end] = (start, end), end, b"\1" * len(wording)
    return [places[number] for number in range(len(literals))]


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer


def _stands_apart(text: str, start: int, end: int) -> bool:
    """Whether a stretch is no part of a longer word in a script with capitals. APIs has API."""
    if text[start:end].isupper() and text[end : end + 1] == "s":
        end += 1
    return not any(edge and _JOINED.match(text, edge - 1) for edge in (start, end))
