"""One training example as Rasa reads it: its entity syntax, and its tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import regex
from msgspec.structs import replace

from slu_port.core.tokens import is_unspaced
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.markup import check_markup_length, matched_span

# Unlike our own markup, this has no escapes, and an entity starts at the first open bracket.
_ENTITY = re.compile(
    r"""\[ (?P<words>[^\]]++) \]
    (?: \( (?P<label>[^:)\[]++) (?: : (?P<value>[^)\[]++) )? \)
      | (?P<list>\[\s*+)? (?P<json>\{[^{}]++\}) (?(list) (?P<others>[^\]]*+) \] ) )
    | \[ [^\]]*+""",
    re.VERBOSE,
)
# Rasa's WhitespaceTokenizer keeps these together: punctuation of addresses between letters,
# anything next to a digit, and a sign in front of a number.
_TOKEN = regex.compile(
    r"""(?: (?<!\S) [^\w\s\#@&]++ (?=[0-9]) )?
    [\w\#@&]++
    (?: (?: [._~:/?\[\]()!$*+,;=-]++ | (?<=[0-9]) [^\w\s]++ | [^\w\s]++ (?=[0-9]) )
        [\w\#@&]++ )*""",
    regex.VERBOSE,
)


def parse_example(text: str, place: str) -> tuple[Utterance, bool]:
    """The utterance, and whether some words had several entities, of which the first is kept."""
    check_markup_length(text, place)
    segments, position, several = [], 0, False
    for match in _ENTITY.finditer(text):
        if match["words"]:
            segments.append(Segment(text[position : match.start()], None))
            segments.append(Segment(match["words"], matched_span(match, place)))
            position = match.end()
            several |= "{" in (match["others"] or "")
    segments.append(Segment(text[position:], None))
    return Utterance(text="").with_segments(segments), several


def on_whole_tokens(utterance: Utterance) -> Utterance:
    """Move span edges onto token edges, since Rasa ignores an entity that is not on them.

    A widened span keeps its words as its value. A token that two share goes to the first.
    """
    return utterance.with_spans(_aligned(utterance)) if utterance.spans else utterance


def _aligned(utterance: Utterance) -> Iterator[Span]:
    tokens = _tokens(utterance.text)
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    taken = 0
    for span in utterance.spans:
        first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
        if first == stop:  # only symbols, which are no token's
            yield span
        elif stop > taken:
            start, end, taken = starts[max(first, taken)], ends[stop - 1], stop
            widened = start < span.start or end > span.end
            value = span.value or (utterance.surface(span) if widened else None)
            yield replace(span, start=start, end=end, value=value)


def _tokens(text: str) -> list[tuple[int, int]]:
    """Scripts without spaces need another tokenizer, so there any character may be an edge."""
    tokens = []
    for match in _TOKEN.finditer(text):
        is_word = not any(map(is_unspaced, match[0]))
        tokens += [match.span()] if is_word else [(i, i + 1) for i in range(*match.span())]
    return tokens
