"""One Apertium mode as an engine: its stream format, and the repairs made between its stages.

In the stream, marks are word-bound blanks, `[[0]]rouge[[/]]`, and a word is a unit such as
`^am/be<vbser>$`. A unit `^am/*am$` is an unknown word, which every later stage copies. Repairs are
needed because the pairs were made for prose, and misread transcripts and commands.
"""

import re
import shutil
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import regex

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError
from slu_port.lang.names import CAPITAL_PRONOUNS
from slu_port.translators.apertium.english import choose_spoken_english, respell_english
from slu_port.translators.apertium.modes import (
    PACKAGES,
    find_installed_modes,
    find_routes,
    make_install_command,
)
from slu_port.translators.apertium.programs import BLANKS, CommandLine, read_stages, run_stages
from slu_port.translators.engine import UNKNOWN, Answers, Engine, Grade, Offer, drop_unknown_marks
from slu_port.translators.marks import Mark, Marked, Piece, from_pieces, to_pieces

_REVISION = 12  # raise it when a change to what we send or mend changes the translations
_BEFORE_GENERATOR = ("apertium-wblank-detach",)
_RESERVED = re.compile(r"[\[\]^$/<>\\{}]")
# Even when escaped, a post-generator deletes `~`, and a generator may turn `@` into `<sent>`.
_DISGUISED = str.maketrans("~@", "\ue07e\ue040")
_UNDISGUISED = {disguise: real for real, disguise in _DISGUISED.items()}
_CONTROL = re.compile(r"[\s\x00-\x1f\x7f\ufffe\uffff]+")
# A full stop keeps rules from reaching into the next segment. Unspaced, it makes "no" "Núm.".
_ENDING = " .[][#{}]"
_PART = re.compile(r"\[\[([^\]]*)\]\]|((?:[^\\\[]|\\.)+)", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)

_WORD = regex.compile(r"\p{L}+")
_KNOWN_WORD = regex.compile(r"\^[^/]*/[^*$][^$]*\$\s*")
_NUMBER_AND_SUFFIX = regex.compile(rf"(\^\d[\d.,:]*/[^$]*\${BLANKS})\^(\p{{L}}{{1,3}})/[^$]*\$")
_SPACE_BEFORE_STOP = regex.compile(r"(?<=\w|\]\]) +(?=[,.](?!\[\]\[#))")
_HYPHENATED = regex.compile(r"\w-\w")
# Parts of a compound and enclitic pronouns touch their neighbour on purpose.
_TOUCHING_WORDS = regex.compile(
    rf"(?<!\\)\^(?![^$]*<cmp)\*?\p{{L}}[^$]*\$(?={BLANKS}\^(?![^$]*<enc>)\*?\w)"
    rf"|(?<!\\)\^\d[^$]*\$(?={BLANKS}\^\p{{L}}{{3}})"
)
_OTHER_SPELLING = regex.compile(r"(?<=\w)\\?/[\w-]+")
_NOT_GENERATED = regex.compile(r"#?(\w+(?:\+\w+)+)")
_CAPITALISED_INSIDE = regex.compile(r"(?<=[\w,] )(?!İ)\p{Lu}\p{Ll}*\b")  # İ has a longer lower case
_TAG = regex.compile(r"\\?<[\w-]+\\?>")
_UNIT = regex.compile(r"(?<!\\)\^(\p{L}+)/[^$]*\$")
_UNKNOWN_WORD = regex.compile(r"/\*(\p{L}{3,})\$")


class Apertium(Engine):
    """A mode such as `fr-es`."""

    keeps_marks = True
    adds_style = True
    grade = Grade.RULES
    needs_stand_ins = True
    marks_unknown = True
    batch_size = 20_000
    name_words = 7  # it copies only the words that it does not know, as those of a foreign title

    def __init__(self, mode: str, source: str, target: str) -> None:
        self.name = f"apertium:{mode}"
        modes = find_installed_modes()
        if mode not in modes:
            remedy = (
                f"run: {make_install_command([mode])}"
                if mode in PACKAGES
                else f"see: slu-port translators --from {source} --to {target}"
            )
            raise TranslatorError(f"{self.name}: this Apertium pair is not installed; {remedy}")
        self._source, self._target = source, target
        self._stages = read_stages(modes[mode])
        files = [Path(shutil.which(word) or word) for stage in self._stages for word in stage]
        stats = [file.stat() for file in files if file.is_absolute() and file.is_file()]
        sizes_and_times = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        self.version = fingerprint(_REVISION, self._stages, sizes_and_times)

    @classmethod
    def list_offers(cls, source: str, target: str) -> Iterator[Offer]:
        present = find_installed_modes()
        for route in find_routes(source, target, {*present, *PACKAGES}):
            absent = [mode for mode in route if mode not in present]
            needs = make_install_command(absent) if absent else None
            yield Offer(f"apertium:{'+'.join(route)}", "GPL", needs)

    def translate(self, batch: Sequence[Marked]) -> Answers:
        analyser, *rest = self._stages
        transfer = list(takewhile(_BEFORE_GENERATOR.__ne__, rest))
        texts = [text for text, _ in batch]
        analyses = self._analyse(batch, analyser)
        units = list(map(part_words, texts, run_stages(transfer, analyses)))
        outputs = run_stages(rest[len(transfer) :], units)
        return list(map(self._read_answer, range(len(batch)), texts, analyses, outputs))

    def _analyse(self, batch: Sequence[Marked], analyser: CommandLine) -> list[str]:
        """Each sentence as units, which hold the readings that its words may have."""
        copied = [
            {text[mark.start : mark.end].lower() for mark in marks if mark.number == UNKNOWN}
            for text, marks in batch
        ]
        sentences = _restore_capitals(list(map(drop_unknown_marks, batch)), analyser, self._source)
        segments = [encode(s, index, self._source) for index, s in enumerate(sentences)]
        units = map(_keep_unknown, copied, run_stages([analyser], segments))
        units = map(_keep_suffixes, units)
        return list(map(choose_spoken_english, units) if self._source == "en" else units)

    def _read_answer(self, index: int, source: str, analysis: str, output: str) -> Marked | None:
        if (answer := decode(_remove_notation(source, output), index)) is None:
            return None
        answer = _lower_stray_capitals(source, answer, self._target)
        return _mark_unknown(analysis, answer)


def encode(sentence: Marked, index: int, language: str) -> str:
    """A sentence as a numbered segment, escaped so that no stage reads its text as syntax."""
    segment = ""
    for text, numbers in to_pieces(sentence):
        text = _CONTROL.sub(" ", unicodedata.normalize("NFC", text)).replace("’", "'")
        if language == "en":
            text = respell_english(text)
        text = _RESERVED.sub(r"\\\g<0>", text.translate(_DISGUISED))
        segment += f"[[{'; '.join(map(str, numbers))}]]{text}[[/]]" if numbers else text
    return segment + _ENDING.format(index)


def decode(segment: str, index: int) -> Marked | None:
    """A segment's translation; None unless it still ends with its own number.

    An empty one is an answer too: once cached, no rerun loads the dictionaries for it.
    """
    text, _, number = segment.rpartition("[][#")
    if number.rstrip() != f"{index}]":
        return None
    return from_pieces(_read_pieces(text.translate(_UNDISGUISED).rstrip().removesuffix(".")))


def _read_pieces(segment: str) -> Iterator[Piece]:
    numbers: tuple[int, ...] = ()
    for blank, text in _PART.findall(segment):
        if text:
            yield Piece(_ESCAPED.sub(r"\1", text) if "\\" in text else text, numbers)
        else:
            numbers = tuple(map(int, re.findall(r"\d+", blank)))


def _restore_capitals(
    sentences: Sequence[Marked], analyser: CommandLine, language: str
) -> list[Marked]:
    """Give `i`, `monday` and `uk` the capitals that they are known by."""
    words = set(filter(str.islower, _WORD.findall(" ".join(text for text, _ in sentences))))
    pronouns = CAPITAL_PRONOUNS.get(language, ())
    words = {word for word in words if len(word) > 1 or word.upper() in pronouns}
    spellings = _find_spellings(sorted(words), analyser) if words else {}

    def respell(text: str) -> str:
        return _WORD.sub(lambda word: spellings.get(word[0], word[0]), text, concurrent=False)

    return [Marked(respell(text), marks) for text, marks in sentences]


def _find_spellings(words: Sequence[str], analyser: CommandLine) -> dict[str, str]:
    forms = [(word, word.capitalize(), word.upper()) for word in words]
    analyses = iter(run_stages([analyser], [f"{f} " for three in forms for f in three]))
    spellings = {}
    for word, capitalised, upper in forms:
        as_given, as_name, as_acronym = (next(analyses) for _ in range(3))
        if "/*" not in as_given or len(upper) != len(word):
            continue
        if _KNOWN_WORD.fullmatch(as_name):
            spellings[word] = capitalised
        # Some pairs take any few capitals for an acronym, and so read GOODNIGHT as two nouns.
        elif _KNOWN_WORD.fullmatch(as_acronym) and "<np>" in as_acronym:
            spellings[word] = upper
    return spellings


def _keep_suffixes(units: str) -> str:
    """Make the few letters that touch a number an unknown word, so that `10am` is not `10soy`.

    What the analyser knows in one piece, such as `3rd`, is still translated.
    """
    return _NUMBER_AND_SUFFIX.sub(r"\1^\2/*\2$", units, concurrent=False)


def _keep_unknown(words: Collection[str], units: str) -> str:
    """Make unknown the words that an earlier hop only copied: in Catalan, `rasa` is a trench."""
    if not words:
        return units
    return _UNIT.sub(lambda u: f"^{u[1]}/*{u[1]}$" if u[1].lower() in words else u[0], units)


def part_words(source: str, units: str) -> str:
    """Put a space between touching words. A rule that consumes a hyphen would write `hotelde3`."""
    if not _HYPHENATED.search(source, concurrent=False):
        return units
    return _TOUCHING_WORDS.sub(r"\g<0> ", units)


def _remove_notation(source: str, text: str) -> str:
    """The generator's output without the notation that it leaves in it.

    It writes every spelling, `YouTube/Youtube`, and `#dar+me` for a form that it lacks. It may
    also leave a tag, or a space before a comma or a full stop.
    """
    if "/" in text and "/" not in source:
        text = _OTHER_SPELLING.sub("", text, concurrent=False)
    if "+" in text and "+" not in source:
        text = _NOT_GENERATED.sub(lambda words: words[1].replace("+", " "), text, concurrent=False)
    if "<" in text and "<" not in source:
        text = _TAG.sub("", text, concurrent=False)
    if " ," not in source and " ." not in source:
        text = _SPACE_BEFORE_STOP.sub("", text, concurrent=False)
    return text


def _mark_unknown(units: str, answer: Marked) -> Marked:
    """The answer with an `UNKNOWN` mark on each word that the analyser did not know."""
    if "/*" not in units:
        return answer
    words = set(_UNKNOWN_WORD.findall(units.lower()))
    marks = (Mark(*w.span(), UNKNOWN) for w in _WORD.finditer(answer.text) if w[0].lower() in words)
    return Marked(answer.text, (*answer.marks, *marks))


def _lower_stray_capitals(source: str, answer: Marked, language: str) -> Marked:
    """Take back the capitals that we gave, and one that a rule handed on: `Zenda Quiere`."""
    if source.islower():
        return answer
    words = set(_WORD.findall(source))
    first, _, rest = source.partition(" ")
    second = len(first) + 1 if answer.text.startswith(f"{first} ") and rest[:1].islower() else 0

    def lower(word: regex.Match[str]) -> str:
        is_stray = word[0] not in words and (word.start() == second or word[0].lower() in words)
        is_pronoun = word[0] in CAPITAL_PRONOUNS.get(language, ())
        return word[0].lower() if is_stray and not is_pronoun else word[0]

    return answer._replace(text=_CAPITALISED_INSIDE.sub(lower, answer.text))
