"""The two methods of transfer that need no word alignment.

By markers, the whole sentence is translated with its spans marked. By segments, as García et al.
do it, each segment is translated on its own, and their order is kept. The third method, projection,
is in `placing`.
"""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

from msgspec.structs import replace

from slu_port.core.rows import Row
from slu_port.core.utterance import Segment, Utterance, any_overlap
from slu_port.lang.tokens import is_unspaced, tokenize
from slu_port.transfer.outcomes import drop_labels, place_spans
from slu_port.translators.checks import has_letters
from slu_port.translators.marks import Mark, Marked

# A translator may put an article or a preposition between a span's words, but not a phrase.
_MAX_INSERTED_WORDS = 2

# The labels are certain, but words translated out of context are often wrong.
_TRUST = 0.8
_MIN_SAME_ORDER = 2 / 3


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
        pieces = _find_pieces(translation, number)
        if not pieces:
            return drop_labels(blank, text, "marker lost")
        if any(_is_phrase(text[a[1] : b[0]]) for a, b in pairwise(pieces)):
            return drop_labels(blank, text, "span split")
        places[number] = pieces[0][0], max(end for _, end in pieces)
    row = place_spans(blank, text, places, "markers")
    return drop_labels(blank, text, "spans overlap") if any_overlap(row.utterance.spans) else row


def _find_pieces(translation: Marked, number: int) -> list[tuple[int, int]]:
    """The stretches that carry this number, in order and without white space at their edges."""
    pieces = []
    for start, end, marked_number in sorted(translation.marks):
        text = translation.text[start:end]
        if marked_number == number and text.strip():
            pieces.append((start + len(text) - len(text.lstrip()), start + len(text.rstrip())))
    return pieces


def _is_phrase(gap: str) -> bool:
    return len(tokenize(gap)) > _MAX_INSERTED_WORDS


def list_segment_texts(rows: Iterable[Utterance], verbatim: Collection[str] = ()) -> list[str]:
    """List the segments to translate, which are all but the values of the `verbatim` labels."""
    segments = (segment for row in rows for segment in row.segments())
    return [segment.text.strip() for segment in segments if _is_translated(segment, verbatim)]


def transfer_by_segments(
    blank: Row, translations: Mapping[str, str], verbatim: Collection[str] = ()
) -> Row:
    """Replace each segment of the source row by its translation."""
    source, blank = blank.original, replace(blank, method="segments")
    pieces: list[Segment] = []
    touches = False
    for segment in source.segments():
        if text := segment.text.strip():
            if _is_translated(segment, verbatim) and not (text := translations.get(text, "")):
                return drop_labels(blank, "", "segment not translated")
            touches = touches and not segment.text[0].isspace()
            if pieces and _needs_space(pieces[-1].text[-1], text[0], touches):
                pieces.append(Segment(" ", None))
            pieces.append(Segment(text, segment.span))
        touches = not segment.text[-1].isspace()
    if not pieces:
        return drop_labels(blank, "", "empty text")
    utterance, numbers = source.with_segments(pieces), tuple(range(len(source.spans)))
    return replace(blank, utterance=utterance, trust=_TRUST, span_sources=numbers)


def keeps_order(rows: Iterable[Row]) -> bool:
    """Whether these whole-sentence translations mostly have their segments in the same order."""
    same = [
        _list_labels_in_order(row.original) == _list_labels_in_order(row.utterance)
        for row in rows
        if row.original.spans
    ]
    return sum(same) > _MIN_SAME_ORDER * len(same)


def _list_labels_in_order(row: Utterance) -> list[str | None]:
    return [s.label if s else None for text, s in row.segments() if s or has_letters(text)]


def _is_translated(segment: Segment, verbatim: Collection[str]) -> bool:
    return has_letters(segment.text) and not (segment.span and segment.span.label in verbatim)


def _needs_space(left: str, right: str, touched: bool) -> bool:
    if is_unspaced(left) or is_unspaced(right):
        return False
    # Punctuation stays attached, but `l'` and `hôtel` must not become `elhotel`.
    return not touched or all(unicodedata.category(edge)[0] in "LMN" for edge in (left, right))
