"""Mending the edges of transferred concepts, by a model that learned the source rows alone.

A translator moves articles and prepositions in and out of a concept. That model never saw its
slips, and draws edges in the translation as the corpus's own annotators would.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from msgspec.structs import replace

from slu_port.core.bio import Token
from slu_port.core.utterance import Span, Utterance
from slu_port.core.versions import Version, Versions
from slu_port.lang.tokens import normalise, tokenize

_MIN_VOTES = 2
_MIN_SHARE = 0.6

_Setting = tuple[object, ...]
"""Which edge of which concept, and the words around it."""


def mended(
    data: Sequence[Versions], parses: Mapping[str, Utterance], fixed_labels: Container[str] = ()
) -> list[Versions]:
    """Every version with mended edges. `parses` are that model's, by text.

    A text without a parse gets the moves that the others taught. What people wrote stays as it
    is, and so do concepts that have `fixed_labels` or that kept the source's very words.
    """
    loose = {
        version.row: list(_loose_spans(version.row, each.source, fixed_labels))
        for each in data
        for version in filter(_is_mendable, each.targets)
    }
    done = {r: _as_parsed(r, loose[r], parses[r.text]) for r in loose if r.text in parses}
    moves = _usual_moves(done)
    done |= {row: _as_usual(row, loose[row], moves) for row in loose if row not in done}
    return [
        Versions(
            each.source,
            tuple(replace(v, row=done[v.row]) if _is_mendable(v) else v for v in each.targets),
        )
        for each in data
    ]


def _is_mendable(version: Version) -> bool:
    return bool(version.translator and version.row.spans)


def _loose_spans(row: Utterance, source: Utterance | None, fixed: Container[str]) -> Iterator[int]:
    said = {(s.label, normalise(source.surface(s))) for s in source.spans} if source else set()
    for number, span in enumerate(row.spans):
        if span.label not in fixed and (span.label, normalise(row.surface(span))) not in said:
            yield number


def _as_parsed(row: Utterance, numbers: Sequence[int], parse: Utterance) -> Utterance:
    """A concept takes the edges of the one parsed concept of its label that it overlaps."""
    for number in numbers:
        span = row.spans[number]
        alike = [s for s in parse.spans if s.label == span.label and _overlap(s, span)]
        if len(alike) == 1:
            row = _moved(row, number, alike[0].start, alike[0].end)
    return row


def _as_usual(row: Utterance, numbers: Sequence[int], moves: Mapping[_Setting, int]) -> Utterance:
    tokens = tokenize(row.text) if numbers else []
    for number in numbers:
        span = row.spans[number]
        edges = _edges(tokens, span)
        first, last = (
            edge + next((moves[s] for s in _settings(tokens, span, side, edge) if s in moves), 0)
            for side, edge in enumerate(edges)
        )
        if (first, last) != edges and 0 <= first <= last < len(tokens):
            start = span.start if first == edges[0] else tokens[first].start
            row = _moved(row, number, start, span.end if last == edges[1] else tokens[last].end)
    return row


def _usual_moves(done: Mapping[Utterance, Utterance]) -> dict[_Setting, int]:
    """By how many tokens an edge in each setting mostly moved."""
    votes = defaultdict[_Setting, Counter[int]](Counter)
    for row, after in done.items():
        tokens = tokenize(row.text)
        for old, new in zip(row.spans, after.spans, strict=True):
            pairs = zip(_edges(tokens, old), _edges(tokens, new), strict=True)
            for side, (was, now) in enumerate(pairs):
                for setting in _settings(tokens, old, side, was):
                    votes[setting][now - was] += 1
    return {
        setting: move
        for setting, counts in votes.items()
        for move, count in counts.most_common(1)
        if count >= max(_MIN_VOTES, _MIN_SHARE * counts.total())
    }


def _settings(tokens: Sequence[Token], span: Span, side: int, edge: int) -> Iterator[_Setting]:
    """From the most telling to the least."""
    outward = 1 if side else -1
    outer, own, inner = (
        tokens[place].word if 0 <= place < len(tokens) else ""
        for place in (edge + outward, edge, edge - outward)
    )
    yield side, span.label, outer, own, inner
    yield side, span.label, outer, own
    yield side, span.label, own


def _edges(tokens: Sequence[Token], span: Span) -> tuple[int, int]:
    """The span's first and last tokens."""
    first = sum(token.end <= span.start for token in tokens)
    return first, sum(token.start < span.end for token in tokens) - 1


def _moved(row: Utterance, number: int, start: int, end: int) -> Utterance:
    """Unchanged if the concept would leave its own words or run into another."""
    before, span, after = row.spans[:number], row.spans[number], row.spans[number + 1 :]
    moved = replace(span, start=start, end=end)
    if not _overlap(moved, span) or any(_overlap(moved, other) for other in before + after):
        return row
    return replace(row, spans=(*before, moved, *after))


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end
