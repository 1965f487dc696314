"""Marked sentences as runs of text, from which each back end writes its own markup."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from slu_port.translators.protocol import Mark, Marked


class Piece(NamedTuple):
    """A run of text, and the numbers of the spans that it belongs to."""

    text: str
    numbers: tuple[int, ...] = ()


def plain(text: str | None) -> Marked | None:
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
    """Joined with single spaces. Neighbouring words of one span become one mark."""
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
