"""Mending what goes to Apertium's stages, where a word is a unit such as `^am/be<vbser>$`."""

from collections.abc import Collection, Sequence

import regex

from slu_port.translators.apertium.pipeline import run_stage
from slu_port.translators.apertium.programs import Command
from slu_port.translators.engine import UNKNOWN
from slu_port.translators.protocol import Mark, Marked

_WORD = regex.compile(r"\p{L}+")
_KNOWN_WORD = regex.compile(rb"\^[^/]*/[^*$][^$]*\$\s*")
BOUND_BLANKS = r"(?:\[\[[^\]]*\]\])*"
_NUMBER_AND_SUFFIX = regex.compile(
    rf"(\^\d[\d.,:]*/[^$]*\${BOUND_BLANKS})\^(\p{{L}}{{1,3}})/[^$]*\$"
)
_SPACE_BEFORE_STOP = regex.compile(r"(?<=\w|\]\]) +(?=[,.](?!\[\]\[#))")
_HYPHENATED = regex.compile(r"\w-\w")
# Parts of a compound and enclitic pronouns touch their neighbour on purpose.
_TOUCHING_WORDS = regex.compile(
    rf"(?<!\\)\^(?![^$]*<cmp)\*?\p{{L}}[^$]*\$(?={BOUND_BLANKS}\^(?![^$]*<enc>)\*?\w)"
    rf"|(?<!\\)\^\d[^$]*\$(?={BOUND_BLANKS}\^\p{{L}}{{3}})"
)
_OTHER_SPELLING = regex.compile(r"(?<=\w)\\?/[\w-]+")
_NOT_GENERATED = regex.compile(r"#?(\w+(?:\+\w+)+)")
_CAPITALISED_INSIDE = regex.compile(r"(?<=[\w,] )(?!I\b|İ)\p{Lu}\p{Ll}*\b")
_TAG = regex.compile(r"\\?<[\w-]+\\?>")
_UNIT = regex.compile(r"(?<!\\)\^(\p{L}+)/[^$]*\$")
_UNKNOWN_WORD = regex.compile(r"/\*(\p{L}{3,})\$")


def restore_capitals(sentences: Sequence[Marked], analyser: Command) -> list[Marked]:
    """Give `i`, `monday` and `uk` the capitals that they are known by."""
    words = set(filter(str.islower, _WORD.findall(" ".join(text for text, _ in sentences))))
    spellings = _known_spellings(sorted(words), analyser) if words else {}

    def respelt(text: str) -> str:
        return _WORD.sub(lambda word: spellings.get(word[0], word[0]), text, concurrent=False)

    return [Marked(respelt(text), marks) for text, marks in sentences]


def _known_spellings(words: Sequence[str], analyser: Command) -> dict[str, str]:
    forms = [(word, word.capitalize(), word.upper()) for word in words]
    analyses = iter(run_stage(analyser, [f"{f} ".encode() for three in forms for f in three]))
    spellings = {}
    for word, capitalised, upper in forms:
        as_given, as_name, as_acronym = (next(analyses) for _ in range(3))
        if b"/*" not in as_given or len(upper) != len(word) or (len(word) == 1 and word != "i"):
            continue
        if _KNOWN_WORD.fullmatch(as_name):
            spellings[word] = capitalised
        # Some pairs take any few capitals for an acronym, and so read GOODNIGHT as two nouns.
        elif _KNOWN_WORD.fullmatch(as_acronym) and b"<np>" in as_acronym:
            spellings[word] = upper
    return spellings


def keep_suffixes(analysis: bytes) -> bytes:
    """A few letters that touch a number become an unknown word, so `10am` is not `10soy`.

    What the analyser knows in one piece, such as `3rd`, is still translated.
    """
    units = analysis.decode(errors="replace")
    return _NUMBER_AND_SUFFIX.sub(r"\1^\2/*\2$", units, concurrent=False).encode()


def part_words(source: str, transferred: bytes) -> bytes:
    """A rule that consumes a hyphen has no blank to reuse, and would write `hotelde3`."""
    if not _HYPHENATED.search(source, concurrent=False):
        return transferred
    return _TOUCHING_WORDS.sub(r"\g<0> ", transferred.decode(errors="replace")).encode()


def without_notation(source: str, generated: bytes) -> bytes:
    """A generator writes every spelling, `YouTube/Youtube`, and `#dar+me` for a form it lacks.

    It may also leave a tag, or a space before a comma or a full stop.
    """
    text = generated.decode(errors="replace")
    if "/" in text and "/" not in source:
        text = _OTHER_SPELLING.sub("", text, concurrent=False)
    if "+" in text and "+" not in source:
        text = _NOT_GENERATED.sub(lambda words: words[1].replace("+", " "), text, concurrent=False)
    if "<" in text and "<" not in source:
        text = _TAG.sub("", text, concurrent=False)
    if " ," not in source and " ." not in source:
        text = _SPACE_BEFORE_STOP.sub("", text, concurrent=False)
    return text.encode()


def keep_unknown(words: Collection[str], analysis: bytes) -> bytes:
    """What an earlier hop only copied is no word of this language: in Catalan, rasa is a trench."""
    if not words:
        return analysis
    units = analysis.decode(errors="replace")
    return _UNIT.sub(
        lambda unit: f"^{unit[1]}/*{unit[1]}$" if unit[1].lower() in words else unit[0], units
    ).encode()


def with_unknown_marked(analysis: bytes, answer: Marked) -> Marked:
    """The answer with an `UNKNOWN` mark on each word that the analyser did not know."""
    if b"/*" not in analysis:
        return answer
    words = set(_UNKNOWN_WORD.findall(analysis.decode(errors="replace").lower()))
    marks = (Mark(*w.span(), UNKNOWN) for w in _WORD.finditer(answer.text) if w[0].lower() in words)
    return Marked(answer.text, (*answer.marks, *marks))


def without_stray_capitals(source: str, answer: Marked) -> Marked:
    """Takes back the capitals that we gave, and one that a rule handed on: `Zenda Quiere`."""
    if source.islower():
        return answer
    words = set(_WORD.findall(source))
    first, _, rest = source.partition(" ")
    second = len(first) + 1 if answer.text.startswith(f"{first} ") and rest[:1].islower() else 0

    def lowered(word: regex.Match[str]) -> str:
        is_stray = word[0] not in words and (word.start() == second or word[0].lower() in words)
        return word[0].lower() if is_stray else word[0]

    return answer._replace(text=_CAPITALISED_INSIDE.sub(lowered, answer.text))
