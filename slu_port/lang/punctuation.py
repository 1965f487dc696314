"""Where sentences end, and the punctuation that each language gives text that people read."""

from collections.abc import Iterable
from functools import cache

import regex

from slu_port.core.languages import base_language, language_tag
from slu_port.lang.tokens import capitalise

SENTENCE_MARK = regex.compile(r"[.,;:?!…]+(?![\p{L}\p{N}])|[¿¡。、！？।]")
"""Punctuation that is no part of a word, as it is in `7:30` or `example.com`."""
FINAL_STOP = regex.compile(r"[.。।]+$")
_ENDS_A_SENTENCE = regex.compile(r"\p{Sentence_Terminal}\p{P}*\s*$")
_WRAP = regex.compile(r"(?<=[^\n]{30}[\w,}]) ?\n(?=\p{Ll}+\b(?![.:@]\S))")
_GAP_AFTER_WIDE_STOP = regex.compile(r"(?<=[。！？]) ")
# Patterns for the short forms whose full stop ends no sentence. Some are borrowed by any language.
_BORROWED_ABBREVIATIONS = "mrs?|ms|dr|prof|st|etc|vs"
_ABBREVIATIONS = {
    **dict.fromkeys(("cs", "da", "it", "nb", "nl", "no", "pl", "ro", "sv"), "nr|ca"),
    **dict.fromkeys(("ca", "es", "gl", "pt"), "dra|sra?|ej"),
    "de": "nr|bzw|ca",
    "en": r"sr|approx|ca|no(?=\. *\d)",
    "fr": r"mme|no(?=\. *\d)",
}
_OPEN_WITH_A_MARK = ("es", "ast")
# A mark inside an address or a placeholder has no space after it, and so ends nothing.
_END = r"""(?=["'”»)\]*_]*(?:\s|$|</))"""
_SENTENCE = regex.compile(
    rf"""(?P<lead>(?:<[^<>]*>|\d+[.)]\s|[^\p{{L}}\p{{N}}{{$#¿¡\n])*+)
    (?P<words>[^\n]*?)
    (?:(?P<mark>[?!]+){_END}|(?:[.…]|:)(?=\s+\W*[\p{{Lu}}{{]|</)|$)""",
    regex.VERBOSE | regex.MULTILINE,
)
# A question surely starts after a comma in "Si es así, ¿qué día?" and "Perdón, ¿puedes repetirlo?".
# Any other comma may stand in a list or before a clause of the question itself.
_ASKS = r"(?:\p{L}+ )?(?:qué|quién|cómo|cuál|cuán|cuándo|cuánt[oa]|a?dónde)(?:e?s)?\b"
_OPENER = regex.compile(
    rf"(?!{_ASKS})(?:[^,]++, )+?(?={_ASKS})|(?!{_ASKS})\p{{L}}++, (?!.*(?:,|\b[oy]\b))(?=\S+ \S)",
    regex.IGNORECASE,
)
_CJK = r"(?<=[\p{Han}\p{Hiragana}\p{Katakana}ー])"
_OWN_MARKS = {
    "el": ("", {"?": ";"}),
    **dict.fromkeys(("ar", "fa", "ur"), ("", {"?": "؟", ",": "،", ";": "؛"})),
    "zh": (_CJK, {"?": "？", "!": "！", ".": "。", ",": "，"}),
    "ja": (_CJK, {"?": "？", "!": "！", ".": "。", ",": "、"}),
}


def ends_a_sentence(text: str) -> bool:
    """Whether the text ends with a full stop or the like, as written text does."""
    return _ENDS_A_SENTENCE.search(text, concurrent=False) is not None


def as_sentence(text: str, language: str) -> str:
    """The text with a capital and a full stop, if it lacks them."""
    text = text.strip()
    return capitalise(text, base_language(language)) + ("" if ends_a_sentence(text) else ".")


def unwrap(text: str) -> str:
    """Join the lines that were broken inside a sentence, only to keep them short."""
    return _WRAP.sub(" ", text)


def is_abbreviation(word: str, language: str) -> bool:
    """Whether a full stop would make a short form of this word, as it does of `No`."""
    return (
        regex.fullmatch(rf"(?i)(?:{_list_abbreviations(language)})\. 1", f"{word}. 1") is not None
    )


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences of a text, each with the spaces that follow it."""
    return _compile_sentence_end(language).split(text)


def join_sentences(sentences: Iterable[str]) -> str:
    """The sentences with a space between them, except after a wide stop such as `。`."""
    return _GAP_AFTER_WIDE_STOP.sub("", " ".join(sentences))


def _list_abbreviations(language: str) -> str:
    return f"{_BORROWED_ABBREVIATIONS}|{_ABBREVIATIONS.get(base_language(language), '(?!)')}"


@cache
def _compile_sentence_end(language: str) -> regex.Pattern[str]:
    # In any language, a stop after an initial or a small number ends nothing.
    short = _list_abbreviations(language)
    return regex.compile(
        rf"(?<=(?:[!?।]|(?<!\b(?:\p{{L}}|\d{{1,2}}|{short}))[.…])[\"'”»)]?\s+)(?=[^\s»])"
        r"|(?<=[。！？])(?![」』”）。！？])",
        regex.IGNORECASE,
    )


def lacks_opening_marks(text: str, language: str) -> bool:
    """Whether a text asks or exclaims without ever the `¿` or `¡` that its language needs."""
    marks = set(text) if base_language(language) in _OPEN_WITH_A_MARK else set()
    return not marks.isdisjoint("?!") and marks.isdisjoint("¿¡")


def punctuate(translation: str, source: str, language: str) -> str:
    """Make each line open and end as the source's does, in the language's marks and spacing."""
    base = base_language(language)
    lines, source_lines = translation.split("\n"), source.split("\n")
    if len(lines) == len(source_lines):
        pairs = zip(lines, source_lines, strict=True)
        translation = "\n".join(_follow_source(line, own, base) for line, own in pairs)
    text = regex.sub(rf"(?<=[\w}}])[ \xa0\u202f]+([?!]+{_END}|[.,;:](?!\S))", r"\1", translation)
    if base in _OPEN_WITH_A_MARK:
        return _SENTENCE.sub(_add_opening_mark, text)
    text = regex.sub("[¿¡]", "", text)
    if base == "fr":
        marks = ":" if language_tag(language) == "fr-CA" else "[?!]+|:|(?<!&#?\\w+);"
        return regex.sub(rf"(?<=[\w}}])({marks}){_END}", "\xa0\\1", text)
    before, own = _OWN_MARKS.get(base, ("", {}))
    return regex.sub(rf"{before}(?<!&#?\w+)[?!.,;]{_END}", lambda m: own.get(m[0], m[0]), text)


def _follow_source(line: str, source: str, language: str) -> str:
    """The line with the closing mark and the capitals that its source has."""

    def capital(letter: regex.Match[str]) -> str:
        return capitalise(letter[0], language)

    if (mark := regex.search(r"[.?!](?=\s*$)", source)) and regex.search(r"[\w}]\s*$", line):
        line = line.rstrip() + mark[0] + line[len(line.rstrip()) :]
    if regex.match(r"[\s¿¡*•-]*\p{Lu}", source):
        line = regex.sub(r"(?<=^[\s¿¡*•-]*)\p{Ll}(?![\w.-]*[@/:]\S)", capital, line)
    if not regex.search(r"[?!] +\p{Ll}", source):
        line = regex.sub(r"(?<=[?!] +[¿¡]?)\p{Ll}", capital, line)
    return line


def _add_opening_mark(sentence: regex.Match[str]) -> str:
    """A Spanish sentence with the `¿` or `¡` that its closing mark calls for."""
    words, mark = sentence["words"], sentence["mark"]
    if not (words and mark) or ("¿" if "?" in mark else "¡") in words:
        return sentence[0]
    opener = _OPENER.match(words) if "?" in mark else None
    start = len(sentence["lead"]) + (opener.end() if opener else 0)
    return sentence[0][:start] + ("¿" if "?" in mark else "¡") + sentence[0][start:]
