"""Transfer by markers: the whole sentence is translated with its spans marked."""

from itertools import pairwise

from slu_port.core.rows import Row
from slu_port.core.utterance import Utterance, any_overlap
from slu_port.lang.tokens import tokenize
from slu_port.transfer.outcomes import drop_labels, place_spans
from slu_port.translators.marks import Mark, Marked

# A translator may put an article or a preposition between a span's words, but not a phrase.
_MAX_INSERTED_WORDS = 2


def mark_spans(utterance: Utterance) -> Marked:
    """Put the utterance in the form that a translator takes, each span numbered by its position."""
    marks = (Mark(span.start, span.end, n) for n, span in enumerate(utterance.spans))
    return Marked(utterance.text, tuple(marks))


def transfer_by_markers(blank: Row, translation: Marked | None) -> Row:
    """Give the translation one span for each of the source's, or else the reason why not."""
    if translation is None or not translation.text.strip():
        return drop_labels(blank, "", "sentence not translated")
    text, places = translation.text, {}
    for number in range(len(blank.original.spans)):
        pieces = _pieces(translation, number)
        if not pieces:
            return drop_labels(blank, text, "marker lost")
        if any(_is_phrase(text[a[1] : b[0]]) for a, b in pairwise(pieces)):
            return drop_labels(blank, text, "span split")
        places[number] = pieces[0][0], max(end for _, end in pieces)
    row = place_spans(blank, text, places, "markers")
    return drop_labels(blank, text, "spans overlap") if any_overlap(row.utterance.spans) else row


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
