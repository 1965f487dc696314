"""Cutting an utterance down to what a format can hold. `writing` reports the difference."""

import re

from msgspec.structs import replace

from slu_port.core.utterance import Span, Utterance

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_ROUND = str.maketrans("[]", "()")


def without_confidences(utterance: Utterance) -> Utterance:
    """Only JSON lines hold a prediction's confidences and guesses."""
    spans = tuple(Span(s.start, s.end, s.label, s.value, s.role, s.group) for s in utterance.spans)
    return Utterance(id=utterance.id, text=utterance.text, intent=utterance.intent, spans=spans)


def labels_only(utterance: Utterance) -> Utterance:
    """No values, roles, groups or confidences."""
    spans = tuple(Span(span.start, span.end, span.label) for span in utterance.spans)
    return Utterance(id=utterance.id, text=utterance.text, intent=utterance.intent, spans=spans)


def one_word_labels(utterance: Utterance, forbidden: str = r"[\s\0]") -> Utterance:
    """Labels with an underscore for each character that the pattern forbids."""
    return utterance.with_spans(
        replace(span, label=re.sub(forbidden, "_", span.label)) for span in utterance.spans
    )


def without_brackets(utterance: Utterance) -> Utterance:
    """Round brackets for square ones, which keeps every offset."""
    return replace(utterance, text=utterance.text.translate(_ROUND))


def printable(text: str) -> str:
    """One trimmed line, with spaces for control characters."""
    return _UNPRINTABLE.sub(" ", text).strip()


def one_line(utterance: Utterance) -> Utterance:
    """Control characters become spaces, and no text, span or name starts or ends with one."""
    spaced = _UNPRINTABLE.sub(" ", utterance.text)
    shift = len(spaced) - len(spaced.lstrip())
    spans = []
    for span in utterance.spans:
        words = spaced[span.start : span.end]
        start = span.end - len(words.lstrip()) - shift
        if words.strip():
            spans.append(replace(span, start=start, end=start + len(words.strip())))
    return replace(
        utterance,
        id=_one_line_name(utterance.id),
        text=spaced.strip(),
        intent=_one_line_name(utterance.intent),
        spans=tuple(spans),
    )


def _one_line_name(name: str | int | None) -> str | None:
    return None if name is None else printable(str(name)) or None
