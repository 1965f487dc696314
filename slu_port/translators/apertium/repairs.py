"""Mending what goes to Apertium's stages, where a word is a unit such as `^am/be<vbser>$`."""

from collections.abc import Collection, Sequence

import regex

from slu_port.translators.apertium.pipeline import run_stage
from slu_port.translators.apertium.programs import Command
from slu_port.translators.engine import UNKNOWN
from slu_port.translators.protocol import Mark, Marked

_WORD = regex.compile(r"\p{L}+")
_KNOWN_WORD = regex.compile(rb"\^[^/]*/[^*$][^$]*\$\s*")
_BOUND_BLANKS = r"(?:\[\[[^\]]*\]\])*"
_NUMBER_AND_SUFFIX = regex.compile(
    rf"(\^\d[\d.,:]*/[^$]*\${_BOUND_BLANKS})\^(\p{{L}}{{1,3}})/[^$]*\$"
)
# To an analyser, the I of "I am" is a Roman numeral. "Which one am I" holds no time either.
_NUMBER_AND_HALF_OF_DAY = regex.compile(
    rf"(\^(?![ivxlcdm]+/|one/[^$]*\$ \^am/[^$]*\$ \^i/)[^$]*?<num>[^$]*\${_BOUND_BLANKS} "
    rf"{_BOUND_BLANKS})\^([ap]m)/[^$]*\$",
    regex.IGNORECASE,
)
_PLEASE = regex.compile(r"(?<!\^to/[^$]*\$ )\^(please)/(?:[^$]*/)?(please<adv>)[^$]*\$", regex.I)
_SORRY = regex.compile(
    r"(?<=(?:\A|<(?:sent|cm)>\$) *)\^(s)orry/[^$]*<adj>[^$]*\$(?= *\^[,.!]/)", regex.IGNORECASE
)
_SPACE_BEFORE_STOP = regex.compile(r"(?<=\w|\]\]) +(?=[,.](?!\[\]\[#))")
_HYPHENATED = regex.compile(r"\w-\w")
# Parts of a compound and enclitic pronouns touch their neighbour on purpose.
_TOUCHING_WORDS = regex.compile(
    rf"(?<!\\)\^(?![^$]*<cmp)\*?\p{{L}}[^$]*\$(?={_BOUND_BLANKS}\^(?![^$]*<enc>)\*?\w)"
    rf"|(?<!\\)\^\d[^$]*\$(?={_BOUND_BLANKS}\^\p{{L}}{{3}})"
)
_OTHER_SPELLING = regex.compile(r"(?<=\w)\\?/[\w-]+")
_NOT_GENERATED = regex.compile(r"#?(\w+(?:\+\w+)+)")
_CAPITALISED_INSIDE = regex.compile(r"(?<=[\w,] )(?!I\b|İ)\p{Lu}\p{Ll}*\b")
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


def keep_units(analysis: bytes) -> bytes:
    """A few letters that touch a number become an unknown word, and so do `am` and `pm` after one.

    Otherwise `10 am` is `10 soy`. What the analyser knows in one piece, as `3rd`, is translated.
    """
    units = analysis.decode(errors="replace")
    for pattern in (_NUMBER_AND_SUFFIX, _NUMBER_AND_HALF_OF_DAY):
        units = pattern.sub(r"\1^\2/*\2$", units, concurrent=False)
    return units.encode()


def keep_courtesies(analysis: bytes) -> bytes:
    """The English taggers take `please` for the verb, and `Sorry,` for a word for sad."""
    if b"please<" not in (lower := analysis.lower()) and b"sorry<" not in lower:
        return analysis
    units = _PLEASE.sub(r"^\1/\2$", analysis.decode(errors="replace"))
    pardon = {"s": "^sorry/pardon<n><sg>$", "S": "^Sorry/Pardon<n><sg>$"}
    return _SORRY.sub(lambda sorry: pardon[sorry[1]], units).encode()


def part_words(source: str, transferred: bytes) -> bytes:
    """A rule that consumes a hyphen has no blank to reuse, and would write `hotelde3`."""
    if not _HYPHENATED.search(source, concurrent=False):
        return transferred
    return _TOUCHING_WORDS.sub(r"\g<0> ", transferred.decode(errors="replace")).encode()


def without_notation(source: str, generated: bytes) -> bytes:
    """A generator writes every spelling, `YouTube/Youtube`, and `#dar+me` for a form it lacks.

    It may also leave a space before a comma or a full stop.
    """
    text = generated.decode(errors="replace")
    if "/" in text and "/" not in source:
        text = _OTHER_SPELLING.sub("", text, concurrent=False)
    if "+" in text and "+" not in source:
        text = _NOT_GENERATED.sub(lambda words: words[1].replace("+", " "), text, concurrent=False)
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
