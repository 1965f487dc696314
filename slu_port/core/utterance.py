"""One annotated utterance. Character spans are the only stored annotation."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, Protocol

import msgspec

from slu_port.core.errors import CorpusError

MAX_UTTERANCE_CHARS = 10_000
ROLE_MARK = "#"


class Span(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A concept at `text[start:end]`, counted in code points.

    `value` is its canonical value, where it has one. `role` and `group` are Rasa's.
    """

    start: int
    end: int
    label: str
    value: str | None = None
    role: str | None = None
    group: str | None = None
    confidence: float | None = None
    value_confidence: float | None = None
    """From 0 to 1, how alike the words are to `nearest_value`, or to a value mended in speech."""
    nearest_value: str | None = None
    """In a prediction, the known value that unknown words resemble. They may well mean another."""
    unit: str | None = None
    """The currency of an amount, such as `EUR`, if its words name one."""


class Slot(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A concept that a reference asks for without saying where. Any one of `values` is right."""

    label: str
    values: tuple[str, ...]
    role: str | None = None

    @property
    def name(self) -> str:
        """The label and the role as files write them, such as `city#from`."""
        return f"{self.label}{ROLE_MARK}{self.role}" if self.role else self.label


class Extent(Protocol):
    """Anything that lies at `text[start:end]`, such as a span or a token."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def overlap(one: Extent, other: Extent) -> bool:
    """Whether two stretches of a text share a character."""
    return one.start < other.end and other.start < one.end


def any_overlap(extents: Iterable[Extent]) -> bool:
    """Whether any two of these stretches share a character."""
    return any(overlap(*pair) for pair in pairwise(sorted(extents, key=lambda each: each.start)))


class Segment(NamedTuple):
    """A stretch of an utterance: one concept, or the unlabelled words between two."""

    text: str
    span: Span | None


class RankedIntent(msgspec.Struct, frozen=True, gc=False):
    """One of the intents that a model thinks likely."""

    intent: str
    confidence: float


class Utterance(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True, gc=False):
    """A reference or a prediction. Its spans are in order and do not overlap."""

    id: str | int | None = None
    text: str
    intent: str | None = None
    intent_confidence: float | None = None
    spans: tuple[Span, ...] = ()
    intent_ranking: tuple[RankedIntent, ...] = ()
    """In a prediction, the likeliest intents, from `intent` down."""
    off_topic: bool | None = None
    """In a prediction, whether the text is unlike all that the model was trained on."""
    # Files write `slots` as an object, which could not be hashed, so it is encoded by another name.
    slots: tuple[Slot, ...] | None = msgspec.field(default=None, name="slot_list")
    """In a reference, the values that a parse must have, where they are given apart from spans."""

    @property
    def has_only_slots(self) -> bool:
        """Whether its lack of spans says nothing about the text, as `slots` stand in for them."""
        return self.slots is not None and not self.spans

    def list_slots(self) -> tuple[Slot, ...]:
        """List what a parse must have: `slots`, or else each span's value, or else its words."""
        if self.slots is not None:
            return self.slots
        return tuple([Slot(s.label, (s.value or self.surface(s),), s.role) for s in self.spans])

    def surface(self, span: Span) -> str:
        """The words that a span covers, as written."""
        return self.text[span.start : span.end]

    def segments(self) -> list[Segment]:
        """The text cut at span edges. Joined again, the segments give the text back."""
        segments, position = [], 0
        for span in self.spans:
            if span.start > position:
                segments.append(Segment(self.text[position : span.start], None))
            segments.append(Segment(self.surface(span), span))
            position = span.end
        if position < len(self.text):
            segments.append(Segment(self.text[position:], None))
        return segments

    def with_spans(self, spans: Iterable[Span]) -> "Utterance":
        """A copy with other spans, put in order."""
        return msgspec.structs.replace(self, spans=tuple(sorted(spans, key=lambda s: s.start)))

    def with_segments(self, segments: Iterable[Segment], separator: str = "") -> "Utterance":
        """A copy whose text is these segments joined, each span moved to its segment."""
        texts, spans, position = [], [], 0
        for text, span in segments:
            if span is not None:
                spans.append(
                    msgspec.structs.replace(span, start=position, end=position + len(text))
                )
            texts.append(text)
            position += len(text) + len(separator)
        return msgspec.structs.replace(self, text=separator.join(texts), spans=tuple(spans))

    def to_json(self) -> str:
        """One JSON line, without the line break. It has `spans` or `slots`, even when empty."""
        fields = msgspec.to_builtins(self)
        if fields.pop("slot_list", None) is None:
            fields.setdefault("spans", ())
        else:
            fields["slots"] = {}
        for slot in self.slots or ():
            fields["slots"].setdefault(slot.name, []).append(slot.values)
        return msgspec.json.encode(fields).decode()


def check_length(text: str, place: str) -> None:
    """Refuse a text that is far longer than anything said in one turn."""
    if len(text) > MAX_UTTERANCE_CHARS:
        raise CorpusError(
            f"{place}: {len(text):,} characters, and an utterance may have "
            f"{MAX_UTTERANCE_CHARS:,}; split it into sentences"
        )


def checked(utterance: Utterance, place: str) -> Utterance:
    """The utterance with its spans in order, or an error that starts with `place`."""
    check_length(utterance.text, place)
    position = 0
    for span in utterance.spans:
        if span.start < position:
            return _checked_in_order(utterance, place)
        _check_span(utterance, span, place)
        position = span.end
    return utterance


def _checked_in_order(utterance: Utterance, place: str) -> Utterance:
    ordered = utterance.with_spans(utterance.spans)
    previous = None
    for span in ordered.spans:
        _check_span(ordered, span, place)
        if previous is not None and span.start < previous.end:
            raise CorpusError(
                f"{place}: the spans {previous.label} {previous.start}-{previous.end} and "
                f"{span.label} {span.start}-{span.end} overlap; give each character one label"
            )
        previous = span
    return ordered


def _check_span(utterance: Utterance, span: Span, place: str) -> None:
    if not 0 <= span.start < span.end <= len(utterance.text):
        raise CorpusError(
            f"{place}: the span {span.label} {span.start}-{span.end} is empty or outside the "
            f"text's {len(utterance.text)} characters; count code points from 0, end excluded"
        )
    if not span.label:
        raise CorpusError(f"{place}: the span {span.start}-{span.end} has no label; name it")
    if utterance.surface(span).isspace():
        raise CorpusError(
            f"{place}: the span {span.label} {span.start}-{span.end} covers only white space; "
            "move it onto its words"
        )
