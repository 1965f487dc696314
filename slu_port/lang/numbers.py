"""Numbers in each language: where one starts and ends, its value, and its notation.

A span must hold a number in digits whole, and with its sign. Number words are read by
`spelled.py`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

import msgspec
import regex
from msgspec.structs import replace

from slu_port.core.languages import base_language
from slu_port.core.utterance import Span, Utterance, overlap
from slu_port.lang.phrases import fold_in_place
from slu_port.lang.tokens import UNSPACED

_SIGNS = r"\p{Pd}+−＋"
# A hyphen that follows a word or another number, as in `A-4` or `5%-10%`, is no sign.
_SIGN = rf"(?<![[\p{{L}}\p{{M}}{_SIGNS}]--[{UNSPACED}]]|\d\S?)[{_SIGNS}]\p{{Sc}}?"
_BARE_FRACTION = rf"(?<![^\s\p{{Sc}}\p{{Ps}}{_SIGNS}])[.,]"
_SPACED_THOUSANDS = r"(?: \d{3}(?!\d))+"
_WIDE_THOUSANDS = r"，\d{3}(?!\d)"
_FRACTION = r" ?[¼-¾⅐-⅞]| \d/\d{1,2}(?![\d/])"
_LIST = regex.compile(r",\d+,(?!\d{3}$)\d+$")  # `1,2,3` has no groups of thousands
_LOOSE_MARKS = frozenset(" :/")
"""These stand between two numbers about as often as inside one."""
# In these, the words beside an hour agree with it: `a la 1:30`, but `a las 2:30`.
_HOURS_AGREE = frozenset({"an", "ast", "ca", "el", "es", "fr", "gl", "it", "oc", "pt", "sc"})
AT_ONE_O_CLOCK = {"ca": "a la", "es": "a la", "it": "all'"}
"""CLDR has only the plural `at`. Galician's and Portuguese's are left out, as they fold to `a`."""
BEFORE_CENTS = {"ca": "amb", "es": "con", "gl": "con"}
"""Besides `and`, as in `veinte euros con cincuenta`."""
NUMERAL = re.compile(r"\d+(?:[.,:]\d+)*")
_PADDED_CODE = re.compile(r"0\d[\d -]*\d")
_WORD_START = regex.compile(r"(?<!\w)\p{L}")
_SEPARATOR = re.compile(r"[.,:]")


class Numbers(msgspec.Struct, frozen=True, dict=True):
    """How a corpus writes its numbers. The defaults serve saved folders that record none."""

    joiners: str = ".,'’٫٬．\u00a0\u2009\u202f"
    """The marks that hold digits together."""
    spaced_thousands: bool = False
    """Whether `1 500` is one number."""
    partings: frozenset[tuple[str, str]] = frozenset()
    """Each label and mark at which the corpus itself ends spans, as in `[10](hour):30`."""

    @classmethod
    def learn(cls, rows: Iterable[Utterance], language: str) -> "Numbers":
        """Make the rules for `language`, noting the marks at which these rows mostly end spans.

        A span that only leaves out a sign or a fraction is a slip, and teaches nothing.
        """
        rules = _WIDEST
        votes: Counter[tuple[str, str]] = Counter()
        for row in rows:
            for span in row.spans:
                for mark, start, end in rules._find_cuts(row.text, span):
                    votes[span.label, mark] += bool(
                        mark in _LOOSE_MARKS or _find_spans_in(row.spans, start, end)
                    )
                whole = rules._pattern.findall(row.surface(span))
                votes.subtract((span.label, mark) for mark in set("".join(whole)))
        return replace(rules, partings=frozenset(+votes)).in_language(language)

    def in_language(self, language: str) -> "Numbers":
        """The same rules for text in another language."""
        return replace(self, spaced_thousands=_groups_without_commas(language))

    def widen(self, text: str, span: Span, spans: Sequence[Span]) -> Span:
        """Widen one of a text's `spans` over each number that it holds only a part of."""
        for mark, start, end in self._find_cuts(text, span):
            others = {(each.label, each.role) for each in _find_spans_in(spans, start, end)}
            is_two_concepts = mark in _LOOSE_MARKS and others - {(span.label, span.role)}
            if not (is_two_concepts or (span.label, mark) in self.partings):
                span = replace(span, start=min(span.start, start), end=max(span.end, end))
        return span

    def keep_whole(self, text: str, spans: Sequence[Span]) -> list[Span]:
        """Widen a parse's spans over whole numbers. Two that then overlap become the surer."""
        joined: list[Span] = []
        for span in (self.widen(text, each, spans) for each in spans):
            while joined and overlap(joined[-1], span):
                both = joined.pop(), span
                start, end = min(s.start for s in both), max(s.end for s in both)
                span = replace(max(both, key=lambda s: s.confidence or 0), start=start, end=end)
            joined.append(span)
        return joined

    def _find_cuts(self, text: str, span: Span) -> Iterator[tuple[str, int, int]]:
        """For each edge that lies inside a number, the mark there and the part that is cut off."""
        for number in self._pattern.finditer(text, concurrent=False):
            start, end = number.span()
            for edge, rest in ((span.start, (start, span.start)), (span.end, (span.end, end))):
                if start < edge < end and not _LIST.search(number[0]):
                    yield regex.sub(r"\d", "", text[edge - 1 : edge + 1])[:1], *rest

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        # In any language, `000` is no number of its own.
        spaced = r"\d{1,3}" + ("" if self.spaced_thousands else "(?= 0)") + _SPACED_THOUSANDS
        rest = rf"(?:[{regex.escape(self.joiners)}]\d+|{_WIDE_THOUSANDS})*(?:{_FRACTION})?"
        return regex.compile(rf"(?:{_SIGN})?(?:{_BARE_FRACTION})?(?:{spaced}|\d+){rest}", regex.V1)


_WIDEST = Numbers(f"{Numbers().joiners}:/", spaced_thousands=True)


def cuts_digits(text: str, span: Span) -> bool:
    """Whether a span has an edge amid digits that may be one number, as in `[2] 500`."""
    return any(_WIDEST._find_cuts(text, span))


def _find_spans_in(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    return [span for span in spans if overlap(span, Span(start, end, ""))]


def _groups_without_commas(language: str) -> bool:
    """Where commas do not part the thousands, people often type a space."""
    from babel import localedata
    from babel.numbers import get_group_symbol

    code = base_language(language)
    return localedata.exists(code) and get_group_symbol(code) != ","


@lru_cache(maxsize=1 << 16)
def read_number(words: str, language: str) -> str | None:
    """Read number words as digits, such as `twenty five` as `25`. Other words give None."""
    digits = write_in_digits(words, language)
    return digits if digits != words and digits.isdecimal() else None


def write_in_digits(text: str, language: str) -> str:
    """Write a text's number words in digits, and an ordinal with a full stop, as in `3.`."""
    from slu_port.lang.spelled import open_reader, write_number

    (folded, offsets), reader = fold_in_place(text), open_reader(language)
    folded, written, done = reader.hide_lookalikes(text, folded, offsets), "", 0
    for word in _WORD_START.finditer(folded):
        number = reader.read(folded, word.start()) if offsets[word.start()] >= done else None
        if number and not folded[number.end : number.end + 1].isalnum():
            digits = write_number(number.value) + "." * number.is_ordinal
            written, done = (
                written + text[done : offsets[number.start]] + digits,
                offsets[number.end],
            )
    return written + text[done:]


@lru_cache(maxsize=1 << 16)
def is_ordinal(word: str, language: str) -> bool:
    """Whether a word that `read_number` does not know is a number all the same, as `third` is."""
    return write_in_digits(word, language) != word


def is_padded_code(words: str) -> bool:
    """Whether digits are a code whose leading zero counts, as in `08001`. `05` is only five."""
    return _PADDED_CODE.fullmatch(words) is not None


def strip_separators(numeral: str) -> str:
    """Keep only a numeral's digits, to compare it across languages."""
    return _SEPARATOR.sub("", numeral)


def write_like(new: str, old: str, old_translated: str, language: str) -> str | None:
    """Write `new` as an example's translation writes `old`: if `3.40` is `3,40`, `5.25` is `5,25`.

    None if the example does not show how, since `1,500` may mean one and a half to the reader,
    and None for a number of another sort: a time is no count or price.
    """
    found = NUMERAL.findall(new)
    if len(found) != 1 or NUMERAL.sub("0", new) != NUMERAL.sub("0", old):
        return None
    separators = _SEPARATOR.findall(found[0])
    translated = _SEPARATOR.findall(old_translated)
    changes_agreement = ":" in old and _is_one_o_clock(new) != _is_one_o_clock(old)
    if changes_agreement and language in _HOURS_AGREE:
        return None
    if separators == _SEPARATOR.findall(old) and len(separators) == len(translated):
        return _SEPARATOR.sub(lambda _: translated.pop(0), found[0])
    is_time = set(separators) == {":"} and ":" in old
    return found[0] if is_time or not separators else None


def _is_one_o_clock(time: str) -> bool:
    return time.partition(":")[0].lstrip("0") == "1"
