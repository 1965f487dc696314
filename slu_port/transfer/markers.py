"""Transfer by markers: the whole sentence is translated with its spans marked."""

from itertools import pairwise

from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, are_apart
from slu_port.lang.tokens import tokenize
from slu_port.transfer.ported import Outcome
from slu_port.translators.protocol import Mark, Marked

# A translator may put an article or a preposition between a span's words, but not a phrase.
_MAX_INSERTED_WORDS = 2


def marked(row: Utterance) -> Marked:
    """The row as a translator takes it, each span numbered by its position."""
    return Marked(row.text, tuple(Mark(s.start, s.end, n) for n, s in enumerate(row.spans)))


def by_markers(row: Utterance, translation: Marked | None) -> Outcome:
    """The translation with one span for each of the row's, or the reason why there is none."""
    if translation is None or not translation.text.strip():
        return Outcome(row, fault="sentence not translated")
    places = {}
    for number in range(len(row.spans)):
        pieces = _pieces(translation, number)
        if not pieces:
            return Outcome(row, fault="marker lost")
        if any(_is_phrase(translation.text[a[1] : b[0]]) for a, b in pairwise(pieces)):
            return Outcome(row, fault="span split")
        places[number] = pieces[0][0], max(end for _, end in pieces)
    if not are_apart(places):
        return Outcome(row, fault="spans overlap")
    return Outcome(row, (Version.placed(row, translation.text, places, "markers", 1.0),))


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
