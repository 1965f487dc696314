"""Numbers written in digits, which a span must hold whole and with their sign."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import msgspec
import regex
from msgspec.structs import replace

from slu_port.core.languages import base_language
from slu_port.core.utterance import Span, Utterance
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
        """The rules for text in `language`, with the partings that these rows mostly have.

        A span that only leaves out a sign or a fraction is a slip, and teaches nothing.
        """
        rules = cls(f"{cls().joiners}:/", spaced_thousands=True)
        votes: Counter[tuple[str, str]] = Counter()
        for row in rows:
            for span in row.spans:
                for mark, start, end in rules._cuts(row.text, span):
                    votes[span.label, mark] += bool(
                        mark in _LOOSE_MARKS or _spans_in(row.spans, start, end)
                    )
                whole = rules._pattern.findall(row.surface(span))
                votes.subtract((span.label, mark) for mark in set("".join(whole)))
        return replace(rules, partings=frozenset(+votes)).in_language(language)

    def in_language(self, language: str) -> "Numbers":
        """The same rules for text in another language."""
        return replace(self, spaced_thousands=_groups_without_commas(language))

    def widened(self, text: str, span: Span, spans: Sequence[Span]) -> Span:
        """One of a text's `spans`, with the rest of each number that it holds a part of."""
        for mark, start, end in self._cuts(text, span):
            others = {(each.label, each.role) for each in _spans_in(spans, start, end)}
            is_two_concepts = mark in _LOOSE_MARKS and others - {(span.label, span.role)}
            if not (is_two_concepts or (span.label, mark) in self.partings):
                span = replace(span, start=min(span.start, start), end=max(span.end, end))
        return span

    def kept_whole(self, text: str, spans: Sequence[Span]) -> list[Span]:
        """A parse's spans, widened. Those that then share a number become the surer of them."""
        joined: list[Span] = []
        for span in (self.widened(text, each, spans) for each in spans):
            while joined and span.start < joined[-1].end:
                both = joined.pop(), span
                start, end = min(s.start for s in both), max(s.end for s in both)
                span = replace(max(both, key=lambda s: s.confidence or 0), start=start, end=end)
            joined.append(span)
        return joined

    def _cuts(self, text: str, span: Span) -> Iterator[tuple[str, int, int]]:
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


def _spans_in(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    return [span for span in spans if span.start < end and start < span.end]


def _groups_without_commas(language: str) -> bool:
    """Where commas do not part the thousands, people often type a space."""
    from babel import localedata
    from babel.numbers import get_group_symbol

    code = base_language(language)
    return localedata.exists(code) and get_group_symbol(code) != ","
