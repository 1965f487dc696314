"""Marks as the HTML tags that services and language models carry through a sentence."""

import html
import re

from slu_port.translators.marks import Piece, from_pieces, to_pieces
from slu_port.translators.protocol import Marked

_TAG = re.compile(r"""<\s*span\s+id\s*=\s*["']?(\d{1,6})["']?\s*>|<\s*/\s*span\s*>""", re.I)


def to_tagged(sentence: Marked) -> str:
    """`<span id="0">Oslo</span>`, with the user's own `<`, `>` and `&` escaped."""
    return "".join(
        "".join(f'<span id="{number}">' for number in numbers)
        + html.escape(text, quote=False)
        + "</span>" * len(numbers)
        for text, numbers in to_pieces(sentence)
    )


def from_tagged(tagged: str | None) -> Marked | None:
    """None for blank text or broken tags, whose remains would otherwise pass for words."""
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
