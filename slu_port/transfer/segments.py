"""The transfer of García et al.: each segment is translated on its own, and the order is kept."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping

from slu_port.core.utterance import Segment, Utterance
from slu_port.core.versions import Version
from slu_port.lang.tokens import is_unspaced
from slu_port.transfer.ported import Outcome
from slu_port.translators.checks import has_letters

# The labels are certain, but words translated out of context are often wrong.
_TRUST = 0.8
_MIN_SAME_ORDER = 2 / 3


def segment_texts(rows: Iterable[Utterance], verbatim: Collection[str] = ()) -> list[str]:
    """What `by_segments` will look up. Values of the `verbatim` labels are not translated."""
    segments = (segment for row in rows for segment in row.segments())
    return [segment.text.strip() for segment in segments if _is_translated(segment, verbatim)]


def by_segments(
    row: Utterance, translations: Mapping[str, str], verbatim: Collection[str] = ()
) -> Outcome:
    """The row with each segment replaced by its translation."""
    pieces: list[Segment] = []
    touches = False
    for segment in row.segments():
        if text := segment.text.strip():
            if _is_translated(segment, verbatim) and not (text := translations.get(text, "")):
                return Outcome(row, fault="segment not translated")
            touches = touches and not segment.text[0].isspace()
            if pieces and _needs_space(pieces[-1].text[-1], text[0], touches):
                pieces.append(Segment(" ", None))
            pieces.append(Segment(text, segment.span))
        touches = not segment.text[-1].isspace()
    if not pieces:
        return Outcome(row, fault="empty text")
    origins = tuple(range(len(row.spans)))
    return Outcome(row, (Version(row.with_segments(pieces), "segments", _TRUST, origins),))


def keeps_order(outcomes: Iterable[Outcome]) -> bool:
    """Whether whole-sentence translations show that the method's assumption mostly holds."""
    same = [
        _pattern(outcome.source) == _pattern(outcome.versions[0].row)
        for outcome in outcomes
        if outcome.source.spans and outcome.versions
    ]
    return sum(same) > _MIN_SAME_ORDER * len(same)


def _pattern(row: Utterance) -> list[str | None]:
    return [s.label if s else None for text, s in row.segments() if s or has_letters(text)]


def _is_translated(segment: Segment, verbatim: Collection[str]) -> bool:
    return has_letters(segment.text) and not (segment.span and segment.span.label in verbatim)


def _needs_space(left: str, right: str, touched: bool) -> bool:
    if is_unspaced(left) or is_unspaced(right):
        return False
    # Punctuation stays attached, but `l'` and `hôtel` must not become `elhotel`.
    return not touched or all(unicodedata.category(edge)[0] in "LMN" for edge in (left, right))
