"""Sentences with marked spans, and editing them so that each mark stays on its words.

A back end writes its own markup from a sentence's pieces, and reads its answer back into pieces.
"""

import html
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

_TAG = re.compile(r"""<\s*span\s+id\s*=\s*["']?(\d{1,6})["']?\s*>|<\s*/\s*span\s*>""", re.I)


class Mark(NamedTuple):
    """`text[start:end]` belongs to the span numbered `number`."""

    start: int
    end: int
    number: int


class Marked(NamedTuple):
    """A sentence with marked spans. In a translation, marks may be missing, split or shared."""

    text: str
    marks: tuple[Mark, ...]


class Piece(NamedTuple):
    """A run of text, and the numbers of the spans that it belongs to."""

    text: str
    numbers: tuple[int, ...] = ()


def from_text(text: str | None) -> Marked | None:
    """A back end's text as a sentence without marks; None if it is blank or missing."""
    return Marked(text.strip(), ()) if text and not text.isspace() else None


def to_pieces(sentence: Marked) -> list[Piece]:
    """The text cut at the edges of its marks."""
    text, marks = sentence
    edges = sorted({0, len(text), *(edge for mark in marks for edge in (mark.start, mark.end))})
    return [
        Piece(text[start:end], tuple(m.number for m in marks if m.start <= start < m.end))
        for start, end in pairwise(edges)
    ]


def from_pieces(pieces: Iterable[Piece]) -> Marked:
    """The pieces joined, with single spaces. Neighbouring words of one span become one mark."""
    text, gap = "", ""
    marks: list[Mark] = []
    latest: dict[int, int] = {}
    for piece, numbers in pieces:
        if words := " ".join(piece.split()):
            previous_end = len(text)
            text += (" " if text and (gap or piece[0].isspace()) else "") + words
            for number in dict.fromkeys(numbers):
                if number in latest and marks[latest[number]].end == previous_end:
                    marks[latest[number]] = marks[latest[number]]._replace(end=len(text))
                else:
                    latest[number] = len(marks)
                    marks.append(Mark(len(text) - len(words), len(text), number))
        if piece:
            gap = " " if piece[-1].isspace() else ""
    return Marked(text, tuple(marks))


def to_tagged(sentence: Marked) -> str:
    """The sentence as HTML for a service, `<span id="0">Oslo</span>`, with its own text escaped."""
    return "".join(
        "".join(f'<span id="{number}">' for number in numbers)
        + html.escape(text, quote=False)
        + "</span>" * len(numbers)
        for text, numbers in to_pieces(sentence)
    )


def from_tagged(tagged: str | None) -> Marked | None:
    """Read a service's HTML; None if it is blank, or has broken tags that could pass for words."""
    parts = _TAG.split(tagged or "")
    texts, tags = parts[::2], parts[1::2]
    if any("<" in text or ">" in text for text in texts):
        return None
    numbers: list[int] = []
    pieces = [Piece(html.unescape(texts[0]))]
    for tag, text in zip(tags, texts[1:], strict=True):
        if tag is None and not numbers:
            return None
        numbers = numbers[:-1] if tag is None else [*numbers, int(tag)]
        pieces.append(Piece(html.unescape(text), tuple(numbers)))
    sentence = from_pieces(pieces)
    return sentence if sentence.text and not numbers else None


def cut(sentence: Marked, start: int, end: int) -> Marked:
    """A stretch of a sentence, with the parts of its marks that lie in it."""
    marks = (
        Mark(max(mark.start, start) - start, min(mark.end, end) - start, mark.number)
        for mark in sentence.marks
        if max(mark.start, start) < min(mark.end, end)
    )
    return Marked(sentence.text[start:end], tuple(marks))


def join(stretches: Iterable[Marked]) -> Marked:
    """The stretches one after another, as they are. Marks of one span that meet become one."""
    text = ""
    marks: list[Mark] = []
    ends: dict[tuple[int, int], int] = {}
    for stretch in stretches:
        for start, end, number in stretch.marks:
            index = ends.pop((number, len(text) + start), len(marks))
            if index == len(marks):
                marks.append(Mark(len(text) + start, 0, number))
            marks[index] = marks[index]._replace(end=len(text) + end)
            ends[number, len(text) + end] = index
        text += stretch.text
    return Marked(text, tuple(marks))


def splice(sentence: Marked, edits: Iterable[tuple[int, int, Marked]]) -> Marked:
    """The sentence with other text from each start to its end. The edits are in order."""
    stretches, position = [], 0
    for start, end, replacement in edits:
        stretches += [cut(sentence, position, start), replacement]
        position = end
    return join([*stretches, cut(sentence, position, len(sentence.text))])


def reword(stretch: Marked, wording: str) -> Marked:
    """A stretch in other words. If their length differs, they take the marks of all of it."""
    if len(wording) == len(stretch.text):
        return Marked(wording, stretch.marks)
    return Marked(wording, tuple(Mark(0, len(wording), mark.number) for mark in stretch.marks))
