"""The one reader of numbers, in words or digits, for every language that CLDR can spell.

CLDR's rules only write numbers. So the reader has them write those below a hundred, and the round
ones above, in every gender and case. Larger numbers are sums and products of those words.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import product
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import regex
from babel import Locale, localedata
from babel.core import get_global
from babel.numbers import get_decimal_symbol, get_group_symbol

from slu_port.lang.phrases import LETTER, Phrases, is_word_edge, to_key
from slu_port.lang.tokens import fold, normalise

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine


_LONGEST_NUMBER = 300
"""In characters. It keeps the reading of a long text linear."""
_LATIN_WORD = regex.compile(r"\p{Latin}+")
# In these, any word may take an acute accent for stress, as Dutch `één` (one) does.
_STRESSED_BY_ACUTE = frozenset({"af", "da", "fy", "nb", "nl", "nn", "no"})
_SIGN = regex.compile(rf"(?<!{LETTER}|\d\S? ?|-)[-−–]|^- ", regex.V1)
_ROUND_NUMBERS = [
    *((factor, 100) for factor in range(1, 10)),
    *((factor, 10**power) for power in range(3, 13) for factor in (1, 2, 3, 5)),
]


class Number(NamedTuple):
    """A number at `text[start:end]`."""

    start: int
    end: int
    value: Decimal
    is_ordinal: bool = False


class _Term(NamedTuple):
    """A part of a sum. What is added after it must be less than `room`."""

    value: Decimal
    room: int


def open_locale(language: str) -> Locale:
    """Open CLDR's locale for a language tag or, failing that, the nearest that it has."""
    parts = language.split("-")
    names = ("_".join(parts[:length]) for length in range(len(parts), 0, -1))
    return Locale.parse(next(filter(localedata.exists, names), "root"))


def find_conjunction(locale: Locale) -> str:
    """Find the key of the language's `and`."""
    patterns = locale.list_patterns["standard"]
    return to_key(patterns.get("2", patterns["end"]).format("", "")).strip(",")


class NumberReader:
    """Reads numbers in folded text. Nothing in it changes once it is made."""

    def __init__(self, language: str) -> None:
        locale = open_locale(language)
        self._digits = _compile_digits(get_decimal_symbol(locale), get_group_symbol(locale))
        self._words = Phrases[tuple[int, bool]]()
        self._minus, self._point, self._and, self._ordinal = (Phrases[None]() for _ in range(4))
        self._and.add(find_conjunction(locale), None)
        self._stress = "\u0301" if locale.language in _STRESSED_BY_ACUTE else None
        self._says_zero = False
        self._spellings: dict[str, set[str]] = {}
        rules = list(_list_rules(language.partition("-")[0]))
        spellings = [(engine, name) for engine, name in rules if name.startswith("spellout")]
        spellings.sort(key=lambda each: "ordinal" in each[1])  # a word that is both is a cardinal
        for (engine, name), value in product(spellings, range(100)):
            if not re.search(r"\d", word := self._spell(engine, name, value)):
                self._words.add(word, (value, "ordinal" in name))
        for engine, name in spellings:
            self._learn_larger(engine, name, "ordinal" in name)
        for engine, name in rules:
            for count in range(1, 32) if name.startswith("digits-ordinal") else ():
                self._ordinal.add(self._spell(engine, name, count).partition(str(count))[2], None)

    def _spell(self, engine: "RbnfEngine", name: str, number: int | str) -> str:
        """Give the key of a number's words, and note how they are written with their accents."""
        written = _write(engine, name, number)
        for word in _LATIN_WORD.findall(written, concurrent=False):
            self._spellings.setdefault(fold(word), set()).add(word)
        return to_key(written)

    def _learn_larger(self, engine: "RbnfEngine", name: str, is_ordinal: bool) -> None:
        """Learn what is new in a rule set's words for large, negative and decimal numbers."""

        def spell(number: int | str) -> str:
            word = self._spell(engine, name, number)
            return "" if re.search(r"\d", word) else word

        def is_new(word: str, value: int) -> bool:
            known = self.read(word, 0)
            return not known or known.end != len(word) or known.value != value

        def cut_start(word: str, value: int) -> str | None:
            ends = [end for end, (found, _) in self._words.match(word, 0) if found == value]
            return word[ends[-1] :] if ends else None

        # A faulty rule spells two numbers alike, and then the lesser is meant.
        words = {spell(factor * power): (factor, power) for factor, power in _ROUND_NUMBERS[::-1]}
        for word, (factor, power) in sorted(words.items(), key=lambda each: prod(each[1])):
            if is_new(word, factor * power):
                rest = cut_start(word, factor)
                self._words.add(rest or word, (power if rest else factor * power, is_ordinal))
        if not is_ordinal:
            self._says_zero |= spell(105) == spell(100) + spell(0) + spell(5) != ""
            for value in range(1, 20):  # as in `ciento dos`, and Chinese's `hundred one ten`
                if is_new(word := spell(100 + value), 100 + value):
                    if word.startswith(spell(100)) and is_word_edge(word, len(spell(100))):
                        self._words.add(word.removeprefix(spell(100)), (value, False))
                    elif word.endswith(spell(value)):
                        self._words.add(word.removesuffix(spell(value)), (100, False))
            for value in range(20, 100, 10):  # `quatre-vingts`, but `quatre-vingt mille`
                if is_new(word := spell(value * 1_000), value * 1_000) and word.endswith(
                    spell(1_000)
                ):
                    self._words.add(word.removesuffix(spell(1_000)), (value, False))
            if (word := spell(-2)).endswith(spell(2)):
                self._minus.add(word.removesuffix(spell(2)), None)
            if (word := cut_start(spell("2.5"), 2) or "").endswith(spell(5)):
                self._point.add(word.removesuffix(spell(5)), None)

    def hide_lookalikes(self, text: str, folded: str, offsets: Sequence[int]) -> str:
        """Blot out of a folded text the words that only folding made into number words.

        Turkish `ön` (front) is not `on` (ten). A typist may leave accents out, but adds none.
        """

        def hide(word: regex.Match[str]) -> str:
            if not (spellings := self._spellings.get(word[0])):
                return word[0]
            accents = _list_accents(text[offsets[word.start()] : offsets[word.end()]])
            typed = {each for each in accents if each[1] != self._stress}
            is_number = any(typed <= _list_accents(each) for each in spellings)
            return word[0] if is_number else "X" * len(word[0])

        return folded if text.isascii() else _LATIN_WORD.sub(hide, folded, concurrent=False)

    def read(self, text: str, start: int, *, ordinals: bool = True) -> Number | None:
        """Read the longest number that starts here."""
        sign = _SIGN.match(text, start, concurrent=False)
        after_sign = sign.end() if sign else _skip(self._minus, text, start)
        if after_sign and (number := self._read_unsigned(text, _skip_gap(text, after_sign), False)):
            return Number(start, number.end, -number.value)
        return self._read_unsigned(text, start, ordinals)

    def _read_unsigned(self, text: str, start: int, ordinals: bool) -> Number | None:
        found, seen = dict[int, tuple[Number, int]](), set[tuple[int, tuple[_Term, ...]]]()
        paths: list[tuple[int, tuple[_Term, ...]]] = [(start, ())]
        while paths:
            for end, terms, is_ordinal in self._extend(text, *paths.pop()):
                if end - start > _LONGEST_NUMBER or (is_ordinal and not ordinals):
                    continue
                if is_word_edge(text, end):
                    value = self._add_up(terms)
                    found.setdefault(end, (Number(start, end, value, is_ordinal), terms[-1].room))
                if not is_ordinal and (end, terms) not in seen:
                    seen.add((end, terms))
                    paths.append((end, terms))
        if not found:
            return None
        best, room = found[max(found)]
        # In `one hundred and two hundred`, the `two` belongs to the `hundred` that is left over.
        if room < (power := self._read_power(text, best.end)):
            return max((each for each, own in found.values() if own >= power), default=best)
        return best

    def _add_up(self, terms: Sequence[_Term]) -> Decimal:
        """Where 105 is `hundred zero five`, as in Chinese, `hundred five` is short for 150."""
        *rest, last = terms
        follows_power = self._says_zero and rest and rest[-1].value and rest[-1].room >= 100
        factor = rest[-1].room // 10 if follows_power and last.value in range(10) else 1
        return sum((term.value for term in rest), last.value * factor)

    def _read_power(self, text: str, after: int) -> int:
        """Give the value of the next word if it multiplies, as `thousand` does, and else 0."""
        atoms = self._match_atoms(text, _skip_gap(text, after))
        powers = (
            room
            for end, value, room, _ in atoms
            if value == room >= 100 and is_word_edge(text, end)
        )
        return max(powers, default=0)

    def _extend(
        self, text: str, end: int, terms: tuple[_Term, ...]
    ) -> Iterator[tuple[int, tuple[_Term, ...], bool]]:
        """List each way in which one more word continues a number, and whether it is ordinal."""
        start = _skip_gap(text, end) if terms else end
        for stop, value, room, is_ordinal in self._match_atoms(text, start):
            if value == room >= 100:
                if multiplied := _multiply(terms, room):
                    yield stop, multiplied, is_ordinal
            elif not value and terms and terms[-1].room >= 100 and not text[start].isdigit():
                # Chinese says `thousand zero thirty`.
                yield stop, (*terms, _Term(value, terms[-1].room)), is_ordinal
            elif terms == (_Term(Decimal(), 0),) and value < 10 and text[start].isalpha():
                yield stop, (_Term(value, 0),), is_ordinal  # `zero five`
            elif not terms or (value < terms[-1].room and terms[-1].room >= 100):
                yield stop, (*terms, _Term(value, room)), is_ordinal
        if not terms:
            return
        if after := _skip(self._and, text, start):
            for stop, value, room, is_ordinal in self._match_atoms(text, _skip_gap(text, after)):
                # `veinte y uno` passes for CLDR's `veintiuno`; `fifty and two hundred` is a range.
                is_range = terms[-1].room < 100 and self._read_power(text, stop)
                if value < terms[-1].room and not is_range:
                    yield stop, (*terms, _Term(value, room)), is_ordinal
        if (after := _skip(self._point, text, start)) and terms[-1].value == int(terms[-1].value):
            digits = ""
            while len(digits) < 12 and (
                atoms := [*self._match_atoms(text, _skip_gap(text, after))]
            ):
                after, value, _, is_ordinal = atoms[-1]
                if is_ordinal or value % 1 or value >= 100:
                    return
                digits += str(value)
                yield after, (*terms, _Term(Decimal(f"0.{digits}"), 0)), False

    def _match_atoms(self, text: str, start: int) -> Iterator[tuple[int, Decimal, int, bool]]:
        """List the end, value and room of each single word or numeral, and if it is ordinal."""
        if found := self._digits.match(text, start):
            whole = re.sub(r"\D", "", found["whole"] or "")
            value = Decimal(f"{whole or 0}.{found['part']}" if found["part"] else whole or 0)
            if found["over"]:
                value += Decimal(found["over"]) / Decimal(found["under"])
            yield found.end(), value, 0, False
            mark = text.startswith((".", "-", ":"), found.end())
            for end, _ in self._ordinal.match(text, found.end() + mark, gaps=""):
                yield end, value, 0, True
        for end, (count, is_ordinal) in self._words.match(text, start):
            # `ten and five` is more often a time than a sum, so ten leaves no room.
            room = 10 ** (len(str(count)) - len(str(count).rstrip("0"))) if count > 10 else 0
            yield end, Decimal(count), room, is_ordinal


@cache
def open_reader(language: str) -> NumberReader:
    """Give the reader for a language tag. If CLDR cannot spell its numbers, it reads digits."""
    return NumberReader(language)


def write_number(value: Decimal) -> str:
    """Write a value with a decimal point and nothing needless, as in `-12.5`."""
    written = f"{value:.10f}".rstrip("0").rstrip(".")
    return "0" if written == "-0" else written


def _multiply(terms: tuple[_Term, ...], power: int) -> tuple[_Term, ...]:
    """Multiply the terms that are less than a word such as `thousand`. None may be left over."""
    kept = tuple(term for term in terms if term.value >= power and term.room >= power)
    value = sum((term.value for term in terms[len(kept) :]), Decimal(kept == terms)) * power
    return () if kept and value >= kept[-1].room else (*kept, _Term(value, power))


def _skip(phrases: Phrases[None], text: str, start: int) -> int | None:
    return max((end for end, _ in phrases.match(text, start)), default=None)


def _skip_gap(text: str, offset: int) -> int:
    is_hyphen = text[offset : offset + 1] == "-" and text[offset + 1 : offset + 2].isalpha()
    return offset + (is_hyphen or text.startswith(" ", offset))


def _compile_digits(decimal: str, group: str) -> re.Pattern[str]:
    """Match a numeral. Only before just three digits does the locale decide what a mark means."""
    marks = "'٬" + ("." if decimal == "," else ",")
    # Where commas part the thousands, `5 100` is two numbers.
    space = " (?=0)" if group == "," else " "
    grouped = (
        rf"[1-9]\d{{0,2}}(?:(?:[{marks}]\d{{2,3}}){{0,4}}[{marks}]\d{{3}}"
        rf"|{space}\d{{3}}(?: \d{{3}}){{0,4}})|[1-9]\d{{0,2}}(?:{re.escape(decimal)}\d{{3}}){{2,5}}"
    )
    fraction = r"(?P<over>\d{1,3})/(?P<under>[1-9]\d{0,2})"
    return re.compile(
        rf"(?<!\d[.,:/])(?=\d|(?<![\w.,])[.,]\d)(?P<whole>{grouped}|\d{{1,18}})?"
        rf"(?:[.,٫](?P<part>\d{{1,9}})|(?:(?<=\d) |(?<!\d)){fraction})?(?![.,:/]?\d)",
        re.ASCII,
    )


def _list_rules(language: str) -> Iterable[tuple["RbnfEngine", str]]:
    """List the rule sets of a language and then of its regions, which have words of their own."""
    from unicode_rbnf import RbnfEngine  # it takes 50 ms, and most models need no number words

    family = language, get_global("parent_exceptions").get(language)
    for code in sorted({*RbnfEngine.get_supported_languages(), "es_419"}):  # the library omits it
        if code.partition("_")[0] in family:
            engine = RbnfEngine.for_language(code)
            for name, rules in engine.rulesets.items():
                if not (rules.is_private or re.search("year|verbose", name)):
                    yield engine, name


def list_spellings(number: int, language: str) -> list[str]:
    """List a whole number's ways of being written in words, one for each gender and case."""
    words = (_write(engine, name, number) for engine, name in _list_cardinal_rules(language))
    return sorted({word for word in words if word and not re.search(r"\d", word)})


@cache
def _list_cardinal_rules(language: str) -> list[tuple["RbnfEngine", str]]:
    rules = _list_rules(language)
    return [rule for rule in rules if re.match("spellout-(cardinal|numbering)", rule[1])]


def _list_accents(word: str) -> set[tuple[int, str]]:
    """List what folding takes from a word's letters, each by its place in the folded word."""
    # Romanian's comma below is often typed as a cedilla.
    letters = unicodedata.normalize("NFKD", normalise(word)).replace("\u0326", "\u0327")
    return {(len(fold(letters[:n])), each) for n, each in enumerate(letters) if not each.isascii()}


def _write(engine: "RbnfEngine", name: str, number: int | str) -> str:
    from unicode_rbnf.engine import RbnfError

    with suppress(RbnfError, RecursionError):
        return "".join(engine.iter_format_number(number, name)).replace("\N{SOFT HYPHEN}", "")
    return ""
