"""Apertium's stream format. Marks travel as word-bound blanks: `[[0]]rouge[[/]]`."""

import re
import unicodedata
from collections.abc import Iterator

from slu_port.translators.marks import Piece, from_pieces, to_pieces
from slu_port.translators.protocol import Marked

_RESERVED = re.compile(r"[\[\]^$/<>\\{}]")
# Even when escaped, a post-generator deletes `~`, and a generator may turn `@` into `<sent>`.
_DISGUISED = str.maketrans("~@", "\ue07e\ue040")
_UNDISGUISED = {disguise: real for real, disguise in _DISGUISED.items()}
_CONTROL = re.compile(r"[\s\x00-\x1f\x7f\ufffe\uffff]+")
# A full stop keeps rules from reaching into the next segment. Unspaced, it makes "no" "Núm.".
_ENDING = " .[][#{}]"
_NO_AT_AN_END = re.compile(r"(?<=\b[Nn]o)\.(?!\S| *\d)")
# One pair has no translation of "what's", and another takes it for a genitive.
_SHORT_IS = re.compile(r"\b(what|where|when|how)'s\b", re.IGNORECASE)
_PART = re.compile(r"\[\[([^\]]*)\]\]|((?:[^\\\[]|\\.)+)", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def escape(text: str) -> str:
    """Text that no stage reads as syntax."""
    text = _CONTROL.sub(" ", unicodedata.normalize("NFC", text)).replace("’", "'")
    text = _SHORT_IS.sub(r"\1 is", _NO_AT_AN_END.sub(" .", text))
    return _RESERVED.sub(r"\\\g<0>", text.translate(_DISGUISED))


def encode(sentence: Marked, index: int) -> bytes:
    """A numbered segment."""
    return ("".join(map(_bound, to_pieces(sentence))) + _ENDING.format(index)).encode()


def decode(segment: bytes, index: int) -> Marked | None:
    """A segment's translation; None unless it still ends with its own number.

    An empty one is an answer too: once cached, no rerun loads the dictionaries for it.
    """
    text, _, number = segment.decode(errors="replace").rpartition("[][#")
    if number.rstrip() != f"{index}]":
        return None
    return from_pieces(_pieces(text.translate(_UNDISGUISED).rstrip().removesuffix(".")))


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
