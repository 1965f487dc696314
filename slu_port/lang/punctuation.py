"""Giving a translation that people will read the punctuation of its own language."""

import regex

from slu_port.core.languages import base_language, language_tag

# A mark inside an address or a placeholder has no space after it, and so ends nothing.
_END = r"""(?=["'”»)\]*_]*(?:\s|$|</))"""
_SENTENCE = regex.compile(
    rf"""(?P<lead>(?:<[^<>]*>|\d+[.)]\s|[^\p{{L}}\p{{N}}{{$#¿¡\n])*+)
    (?P<words>[^\n]*?)
    (?:(?P<mark>[?!]+){_END}|(?:[.…]|:)(?=\s+\W*[\p{{Lu}}{{]|</)|$)""",
    regex.VERBOSE | regex.MULTILINE,
)
# In "Perdón, ¿puedes repetirlo?" the question starts after the comma.
_OPENER = regex.compile(
    r"(?!\w*(?:qu[eé]|qui[eé]n|c[oó]mo|cu[aá]l|cu[aá]n|d[oó]nde))(?:\S+ ){0,2}\S+, (?=\S+ \S)",
    regex.IGNORECASE,
)
_CJK = r"(?<=[\p{Han}\p{Hiragana}\p{Katakana}ー])"
_OWN_MARKS = {
    "el": ("", {"?": ";"}),
    **dict.fromkeys(("ar", "fa", "ur"), ("", {"?": "؟", ",": "،", ";": "؛"})),
    "zh": (_CJK, {"?": "？", "!": "！", ".": "。", ",": "，"}),
    "ja": (_CJK, {"?": "？", "!": "！", ".": "。", ",": "、"}),
}


def punctuate(translation: str, source: str, language: str) -> str:
    """Each line opens and ends as the source's does, in the marks and spacing of the language."""
    lines, source_lines = translation.split("\n"), source.split("\n")
    if len(lines) == len(source_lines):
        translation = "\n".join(map(_like_source, lines, source_lines))
    text = regex.sub(rf"(?<=[\w}}])[ \xa0\u202f]+([?!]+{_END}|[.,;:](?!\S))", r"\1", translation)
    base = base_language(language)
    if base == "es":
        return _SENTENCE.sub(_opened, text)
    text = regex.sub("[¿¡]", "", text)
    if base == "fr":
        marks = ":" if language_tag(language) == "fr-CA" else "[?!]+|:|(?<!&#?\\w+);"
        return regex.sub(rf"(?<=[\w}}])({marks}){_END}", "\xa0\\1", text)
    before, own = _OWN_MARKS.get(base, ("", {}))
    return regex.sub(rf"{before}(?<!&#?\w+)[?!.,;]{_END}", lambda m: own.get(m[0], m[0]), text)


def _like_source(line: str, source: str) -> str:
    if (mark := regex.search(r"[.?!](?=\s*$)", source)) and regex.search(r"[\w}]\s*$", line):
        line = line.rstrip() + mark[0] + line[len(line.rstrip()) :]
    if regex.match(r"[\s¿¡*•-]*\p{Lu}", source):
        line = regex.sub(r"(?<=^[\s¿¡*•-]*)\p{Ll}(?![\w.-]*[@/:]\S)", lambda m: m[0].upper(), line)
    if not regex.search(r"[?!] +\p{Ll}", source):
        line = regex.sub(r"(?<=[?!] +[¿¡]?)\p{Ll}", lambda letter: letter[0].upper(), line)
    return line


def _opened(sentence: regex.Match[str]) -> str:
    words, mark = sentence["words"], sentence["mark"]
    if not (words and mark) or ("¿" if "?" in mark else "¡") in words:
        return sentence[0]
    opener = _OPENER.match(words) if "?" in mark else None
    start = len(sentence["lead"]) + (opener.end() if opener else 0)
    return sentence[0][:start] + ("¿" if "?" in mark else "¡") + sentence[0][start:]
