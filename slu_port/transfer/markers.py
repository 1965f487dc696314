"""Transfer by markers: the whole sentence is translated with its spans marked."""

from itertools import pairwise

import msgspec

from slu_port.core.tokens import tokenize
from slu_port.core.utterance import Span, Utterance
from slu_port.transfer.ported import Outcome, Version
from slu_port.translators.protocol import Mark, Marked

# A translator may put an article or a preposition between a span's words, but not a phrase.
_MAX_INSERTED_WORDS = 2


def marked(row: Utterance) -> Marked:
    """The row as a translator takes it, each span numbered by its position."""
    return Marked(row.text, tuple(Mark(s.start, s.end, n) for n, s in enumerate(row.spans)))


def by_markers(row: Utterance, translation: Marked | None) -> Outcome:
    """The translation with one span for each of the row's, or the reason why there is none."""
    if translation is None:
        return Outcome(row, fault="sentence not translated")
    spans = []
    for number, span in enumerate(row.spans):
        pieces = _pieces(translation, number)
        if not pieces:
            return Outcome(row, fault="marker lost")
        if any(_is_phrase(translation.text[a[1] : b[0]]) for a, b in pairwise(pieces)):
            return Outcome(row, fault="span split")
        spans.append(_covering(span, pieces))
    ported = msgspec.structs.replace(row, text=translation.text).with_spans(spans)
    if any(left.end > right.start for left, right in pairwise(ported.spans)):
        return Outcome(row, fault="spans overlap")
    return Outcome(row, (Version(ported, "markers", 1.0),))


def _pieces(translation: Marked, number: int) -> list[tuple[int, int]]:
    """The stretches that carry this number, in order and without white space at their edges."""
    pieces = []
    for start, end, marked_number in sorted(translation.marks):
        text = translation.text[start:end]
        if marked_number == number and text.strip():
            pieces.append((start + len(text) - len(text.lstrip()), start + len(text.rstrip())))
    return pieces


def _is_phrase(gap: str) -> bool:
    return len(tokenize(gap)) > _MAX_INSERTED_WORDS


def _covering(span: Span, pieces: list[tuple[int, int]]) -> Span:
    return msgspec.structs.replace(span, start=pieces[0][0], end=max(end for _, end in pieces))
