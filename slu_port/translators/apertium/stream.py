"""Apertium's stream format. Marks travel as word-bound blanks: `[[0]]rouge[[/]]`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from slu_port.translators.marks import Piece, from_pieces, to_pieces
from slu_port.translators.protocol import Marked

_RESERVED = re.compile(r"[\[\]^$/<>@\\{}~]")
_CONTROL = re.compile(r"[\s\x00-\x1f\x7f\ufffe\uffff]+")
# A full stop keeps rules from reaching into the next segment. Unspaced, it makes "no" "Núm.".
_ENDING = " .[][#{}]"
_ENDED = re.compile(r"(.*)\[\]\[#(\d+)\]\s*", re.DOTALL)
_PART = re.compile(r"\[\[([^\]]*)\]\]|((?:[^\\\[]|\\.)+)", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def escape(text: str) -> str:
    """Text that no stage reads as syntax."""
    return _RESERVED.sub(r"\\\g<0>", _CONTROL.sub(" ", unicodedata.normalize("NFC", text)))


def encode(sentences: Sequence[Marked]) -> bytes:
    """Numbered segments, each ended by NUL, at which every stage flushes."""
    return "".join(
        "".join(map(_bound, to_pieces(sentence))) + _ENDING.format(index) + "\0"
        for index, sentence in enumerate(sentences)
    ).encode()


def decode(stream: bytes, count: int) -> list[Marked | None]:
    """The translations of `count` segments; None for one that is not back in its place."""
    answers: list[Marked | None] = [None] * count
    for index, segment in enumerate(stream.decode(errors="replace").split("\0")[:count]):
        if (ended := _ENDED.fullmatch(segment)) and int(ended[2]) == index:
            answers[index] = from_pieces(_pieces(ended[1].rstrip().removesuffix(".")))
    return answers


def _bound(piece: Piece) -> str:
    text = escape(piece.text)
    return f"[[{'; '.join(map(str, piece.numbers))}]]{text}[[/]]" if piece.numbers else text


def _pieces(segment: str) -> Iterator[Piece]:
    numbers: tuple[int, ...] = ()
    for blank, text in _PART.findall(segment):
        if text:
            yield Piece(_ESCAPED.sub(r"\1", text) if "\\" in text else text, numbers)
        else:
            numbers = tuple(map(int, re.findall(r"\d+", blank)))
