"""Repairing the edges of the spans that a translator or the aligner placed.

There are three rules, each used where its evidence is at hand. A rule only proposes edges, and
`_move_spans` decides whether a span may take them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile

from msgspec.structs import replace

from slu_port.core.bio import Token
from slu_port.core.rows import Row
from slu_port.core.utterance import Span, Utterance, overlap
from slu_port.lang.numbers import Numbers
from slu_port.lang.tokens import normalise, tokenize

_MAX_FUNCTION_WORD_CHARS = 5
_MIN_FUNCTION_WORD_SHARE = 1 / 1000
_MIN_VOTES, _MIN_SHARE_OF_VOTES = 2, 0.6

_Rule = Callable[[Row, Span, Span], tuple[int, int] | None]
"""From a row, a span of its source and the span that it became, to a better start and end."""

_Surrounding = tuple[object, ...]
"""Which edge of which concept, and the words around it."""


def _move_spans(row: Row, rule: _Rule) -> Row:
    """Apply a rule to each span, unless the span would leave its own words or run into another."""
    spans = list(row.utterance.spans)
    for number, (original, span) in enumerate(row.pair_spans()):
        if (edges := rule(row, original, span)) and edges != (span.start, span.end):
            moved = replace(span, start=edges[0], end=edges[1])
            if [other for other in spans if overlap(moved, other)] == [span]:
                spans[number] = moved
    if tuple(spans) == row.utterance.spans:
        return row
    return replace(row, utterance=replace(row.utterance, spans=tuple(spans)))


def widen_numbers(row: Row, numbers: Numbers) -> Row:
    """Give each span the rest of any number that it holds a part of, such as its sign."""

    def widen(row: Row, original: Span, span: Span) -> tuple[int, int]:
        whole = numbers.widen(row.text, span, row.utterance.spans)
        return whole.start, whole.end

    return _move_spans(row, widen)


def trim_function_words(rows: Sequence[Row], glosses: Mapping[str, str]) -> list[Row]:
    """Take out the articles and prepositions that a translator absorbed into a span.

    A span keeps as many as its gloss has, which is the translation of its words on their own.
    """
    function_words = _find_function_words(rows)

    def trim(row: Row, original: Span, span: Span) -> tuple[int, int] | None:
        surface = row.utterance.surface(span)
        gloss = glosses.get(row.original.surface(original).strip(), surface)
        if gloss == surface or not (tokens := tokenize(surface)):
            return None
        words, own = [token.word for token in tokens], [token.word for token in tokenize(gloss)]
        first = _count_surplus(words, own, function_words)
        last = len(words) - 1 - _count_surplus(words[first:][::-1], own[::-1], function_words)
        return span.start + tokens[first].start, span.start + tokens[last].end

    moved = ((row, _move_spans(row, trim)) for row in rows)
    return [
        new if new is old else replace(new, fault="span took in a neighbour") for old, new in moved
    ]


def _find_function_words(rows: Sequence[Row]) -> set[str]:
    """Find the short words that are common between spans."""
    segments = (segment for row in rows if row.span_sources for segment in row.utterance.segments())
    counts = Counter(t.word for t in tokenize(" ".join(text for text, s in segments if not s)))
    least = counts.total() * _MIN_FUNCTION_WORD_SHARE
    return {
        w for w, count in counts.items() if count >= least and len(w) <= _MAX_FUNCTION_WORD_CHARS
    }


def _count_surplus(
    words: Sequence[str], own: Sequence[str], function_words: Collection[str]
) -> int:
    """How many of the first words are function words that `own` gives no reason for."""
    leading, expected = (
        list(takewhile(function_words.__contains__, phrase[:-1])) for phrase in (words, own)
    )
    extra = leading[: max(len(leading) - len(expected), 0)]
    return len(list(takewhile(lambda word: words.count(word) > own.count(word), extra)))


def follow_parses(
    table: Sequence[Row], parses: Mapping[str, Utterance], fixed_labels: Container[str] = ()
) -> list[Row]:
    """Move the translations' edges to where a model of the source rows alone draws them.

    That model never saw a translator's slips. `parses` are its own, by text, and a text without
    one gets the moves that the others mostly got. A span stays as it is if it has one of the
    `fixed_labels`, or kept the very words of a source span.
    """

    def move_loose(row: Row, rule: _Rule) -> Row:
        if not (row.is_translation and row.utterance.spans):
            return row
        source = row.original
        kept = {(span.label, normalise(source.surface(span))) for span in source.spans}

        def unless_fixed(row: Row, original: Span, span: Span) -> tuple[int, int] | None:
            words = span.label, normalise(row.utterance.surface(span))
            is_fixed = span.label in fixed_labels or words in kept
            return None if is_fixed else rule(row, original, span)

        return _move_spans(row, unless_fixed)

    def take_parsed(row: Row, original: Span, span: Span) -> tuple[int, int] | None:
        alike = [s for s in parses[row.text].spans if s.label == span.label and overlap(s, span)]
        return (alike[0].start, alike[0].end) if len(alike) == 1 else None

    parsed = {row: move_loose(row, take_parsed) for row in table if row.text in parses}
    examples = {old.utterance: new.utterance for old, new in parsed.items() if old.is_translation}
    take_usual = partial(_take_usual_moves, _find_usual_moves(examples))
    return [parsed[row] if row.text in parses else move_loose(row, take_usual) for row in table]


def _find_usual_moves(examples: Mapping[Utterance, Utterance]) -> dict[_Surrounding, int]:
    """Find by how many tokens an edge mostly moved, for each way of describing the edge."""
    votes = defaultdict[_Surrounding, Counter[int]](Counter)
    for before, after in examples.items():
        tokens = tokenize(before.text) if before.spans else []
        for old, new in zip(before.spans, after.spans, strict=True):
            pairs = zip(_find_edge_tokens(tokens, old), _find_edge_tokens(tokens, new), strict=True)
            for side, (was, now) in enumerate(pairs):
                for surrounding in _describe_edge(tokens, old, side, was):
                    votes[surrounding][now - was] += 1
    return {
        surrounding: move
        for surrounding, counts in votes.items()
        for move, count in counts.most_common(1)
        if count >= max(_MIN_VOTES, _MIN_SHARE_OF_VOTES * counts.total())
    }


def _take_usual_moves(
    moves: Mapping[_Surrounding, int], row: Row, original: Span, span: Span
) -> tuple[int, int] | None:
    tokens = tokenize(row.text)
    edges = _find_edge_tokens(tokens, span)
    first, last = (
        edge + next((moves[s] for s in _describe_edge(tokens, span, side, edge) if s in moves), 0)
        for side, edge in enumerate(edges)
    )
    if not 0 <= first <= last < len(tokens):
        return None
    start = span.start if first == edges[0] else tokens[first].start
    return start, span.end if last == edges[1] else tokens[last].end


def _describe_edge(
    tokens: Sequence[Token], span: Span, side: int, edge: int
) -> Iterator[_Surrounding]:
    """Describe an edge by the words around it, from the most telling description to the least."""
    outward = 1 if side else -1
    outer, own, inner = (
        tokens[place].word if 0 <= place < len(tokens) else ""
        for place in (edge + outward, edge, edge - outward)
    )
    yield side, span.label, outer, own, inner
    yield side, span.label, outer, own
    yield side, span.label, own


def _find_edge_tokens(tokens: Sequence[Token], span: Span) -> tuple[int, int]:
    """The span's first and last tokens."""
    first = sum(token.end <= span.start for token in tokens)
    return first, sum(token.start < span.end for token in tokens) - 1
