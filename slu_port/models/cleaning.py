"""Hides from a model what training never showed it: other Unicode forms, capitals, punctuation."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec
import regex
from msgspec.structs import replace

from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import SYMBOL, Spelling

_MARK = regex.compile(r"[\p{P}\p{So}]")
_ENDING = regex.compile(r"(?<=([\p{L}\p{M}\p{N}]{0,30}))\p{STerm}(?![\p{L}\p{N}])")
_GRAPHEME = regex.compile(r"\X")
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{N}]")
_USUAL_SHARE = 0.02


class Cleaned(NamedTuple):
    """Cleaned text. If its length changed, the two lists hold the matching offsets."""

    text: str
    with_marks: str
    """The same, before unknown marks became spaces."""
    with_capitals: str
    """The same again, with the capitals that it had."""
    raw_offsets: Sequence[int] = ()
    offsets: Sequence[int] = ()

    def move_in(self, span: Span) -> Span:
        """Move a span of the raw text into the cleaned one."""
        return _move(span, self.raw_offsets, self.offsets)

    def move_out(self, span: Span) -> Span:
        """Move a span of the cleaned text into the raw one."""
        return _move(span, self.offsets, self.raw_offsets)


class Cleaner(msgspec.Struct, frozen=True):
    """Cleans a text to look like the training rows. `marks` are named by `_find_marks`."""

    keeps_case: bool
    """Only some models of release 0.2.0 do."""
    marks: frozenset[str]
    spelling: Spelling = Spelling()
    symbols: frozenset[str] = frozenset()
    """Emoji and the like, which are kept however rare they are."""
    lone_marks: frozenset[str] = frozenset()
    """The marks of rows that have no word, such as `:)`. They are kept in such texts."""

    @classmethod
    def learn(cls, rows: Sequence[Utterance], spelling: Spelling) -> "Cleaner":
        """Keep the marks that are usual, and those that mostly belong to a concept."""
        seen: Counter[str] = Counter()
        votes: Counter[str] = Counter()
        for row in rows:
            for offset, mark, use in _find_marks(row.text, spelling):
                seen[mark] += 1
                labelled = any(span.start <= offset < span.end for span in row.spans)
                votes[use] += 1 if labelled else -1
        usual = max(2, _USUAL_SHARE * len(rows))
        marks = {mark for mark, count in seen.items() if count >= usual}
        marks |= {use for use, lead in votes.items() if lead >= 0}
        return cls(False, frozenset(marks), spelling)

    def with_signs(self, texts: Iterable[str]) -> "Cleaner":
        """Also keep the marks that carry the meaning of these training texts."""
        distinct = set(texts)
        wordless = "".join(text for text in distinct if not _WORD_CHARACTER.search(text))
        symbols, lone_marks = SYMBOL.findall("".join(distinct)), _MARK.findall(wordless)
        return replace(self, symbols=frozenset(symbols), lone_marks=frozenset(lone_marks))

    def says_something(self, text: str) -> bool:
        """Whether a cleaned text has a word, or a mark that training gave a meaning."""
        return any(c.isalnum() or c in self.symbols or c in self.lone_marks for c in text)

    def clean(self, raw: str) -> Cleaned:
        """Put the text in lower case and NFC, with spaces for unknown marks."""
        cleaned = self._recase(raw)
        if len(cleaned) == len(raw) and unicodedata.is_normalized("NFC", raw):
            return Cleaned(self._blank_marks(cleaned), cleaned, raw)
        pieces = _GRAPHEME.findall(raw)
        changed = [self._recase(piece) for piece in pieces]
        offsets = (list(accumulate(map(len, side), initial=0)) for side in (pieces, changed))
        composed = (unicodedata.normalize("NFC", piece) for piece in pieces)
        cased = (a if len(a) == len(b) else b for a, b in zip(composed, changed, strict=True))
        whole = "".join(changed)
        return Cleaned(self._blank_marks(whole), whole, "".join(cased), *offsets)

    def clean_row(self, row: Utterance) -> Utterance:
        """Clean an annotated row, and move its spans with the text."""
        cleaned = self.clean(row.text)
        spans: list[Span] = []
        for span in map(cleaned.move_in, row.spans):
            overlaps = spans and span.start < spans[-1].end
            if not overlaps and cleaned.text[span.start : span.end].strip():
                spans.append(span)
        return replace(row, text=cleaned.text, spans=tuple(spans))

    def _recase(self, text: str) -> str:
        return unicodedata.normalize("NFC", text) if self.keeps_case else self.spelling.lower(text)

    def _blank_marks(self, text: str) -> str:
        marks = _find_marks(text, self.spelling)
        hidden = [offset for offset, *names in marks if self.marks.isdisjoint(names)]
        if not hidden:
            return text
        signs = self.symbols if _WORD_CHARACTER.search(text) else self.symbols | self.lone_marks
        characters = list(text)
        for offset in hidden:
            characters[offset] = text[offset] if text[offset] in signs else " "
        return "".join(characters)


def _find_marks(text: str, spelling: Spelling) -> Iterator[tuple[int, str, str]]:
    """Each mark's offset, its name, and the name of this use of it.

    A mark that may end a sentence is told by the word before it, or the one in `p. m.` would
    teach that every full stop is part of a concept.
    """
    if not _MARK.search(text):
        return
    last_word = _WORD_CHARACTER.search(text[::-1])
    words_end = len(text) - last_word.start() if last_word else 0
    for match in _MARK.finditer(text):
        offset = match.start()
        mark = match[0].replace("’", "'") + ("$" if offset >= words_end else "")
        ending = _ENDING.match(text, offset)
        yield offset, mark, spelling.normalise(ending[1]) + mark if ending else mark


def _move(span: Span, here: Sequence[int], there: Sequence[int]) -> Span:
    if not here:
        return span
    start, end = bisect_right(here, span.start) - 1, bisect_left(here, span.end)
    return replace(span, start=there[start], end=there[end])
