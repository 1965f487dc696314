"""BIO tags, derived from character spans and back."""

from collections.abc import Sequence
from typing import NamedTuple

from slu_port.core.utterance import Span

OUTSIDE = "O"


class Token(NamedTuple):
    """`word` is the normalised form of `text[start:end]`."""

    start: int
    end: int
    word: str


class Chunk(NamedTuple):
    """A concept over `tokens[first:stop]`."""

    first: int
    stop: int
    label: str

    def span(self, tokens: Sequence[Token], confidence: float | None = None) -> Span:
        """The same concept in character offsets."""
        start, end = tokens[self.first].start, tokens[self.stop - 1].end
        return Span(start, end, self.label, confidence=confidence)


def chunks_of_spans(tokens: Sequence[Token], spans: Sequence[Span]) -> list[Chunk]:
    """Spans widened to whole tokens. A token that two spans share goes to the first."""
    chunks, stop = [], 0
    for span in spans:
        first = stop
        while first < len(tokens) and tokens[first].end <= span.start:
            first += 1
        stop = first
        while stop < len(tokens) and tokens[stop].start < span.end:
            stop += 1
        if stop > first:
            chunks.append(Chunk(first, stop, span.label))
    return chunks


def chunks_of_tags(tags: Sequence[str]) -> list[Chunk]:
    """As in conlleval, an `I-` that continues no concept of its label starts one."""
    chunks: list[Chunk] = []
    for index, tag in enumerate(tags):
        if tag == OUTSIDE:
            continue
        label = tag[2:]
        if tag[0] == "I" and chunks and chunks[-1].stop == index and chunks[-1].label == label:
            chunks[-1] = Chunk(chunks[-1].first, index + 1, label)
        else:
            chunks.append(Chunk(index, index + 1, label))
    return chunks


def to_tags(tokens: Sequence[Token], spans: Sequence[Span]) -> list[str]:
    """One BIO tag for each token."""
    tags = [OUTSIDE] * len(tokens)
    for first, stop, label in chunks_of_spans(tokens, spans):
        tags[first:stop] = [f"B-{label}"] + [f"I-{label}"] * (stop - first - 1)
    return tags


def to_spans(tokens: Sequence[Token], tags: Sequence[str]) -> tuple[Span, ...]:
    """The character spans that BIO tags describe."""
    return tuple(chunk.span(tokens) for chunk in chunks_of_tags(tags))
