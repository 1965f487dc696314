"""One training example as Rasa reads it: its entity syntax, and its tokens."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from contextlib import suppress

import regex
from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.markup import (
    check_markup_length,
    has_same_segments,
    parse_span,
    render_markup,
    without_brackets,
)
from slu_port.lang.tokens import is_unspaced

TypedValues = Collection[tuple[str, str, str]]
"""The label, key and JSON of each value, role or group that was given as a number or a boolean."""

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
    """Parse an example, and say whether some words had several entities. The first is kept."""
    check_markup_length(text, place)
    segments, position, several = [], 0, False
    for match in _ENTITY.finditer(text):
        if match["words"]:
            segments.append(Segment(text[position : match.start()], None))
            segments.append(Segment(match["words"], parse_span(match, place)))
            position = match.end()
            several |= "{" in (match["others"] or "")
    segments.append(Segment(text[position:], None))
    return Utterance(text="").with_segments(segments), several


def find_typed_values(text: str) -> Iterator[tuple[str, str, str]]:
    """Find an example's numbers and booleans. Spans hold only text, so types are kept apart."""
    for match in _ENTITY.finditer(text) if "{" in text else ():
        attributes = json.loads(match["json"] or "{}")
        for key, value in attributes.items():
            if isinstance(value, int | float):
                yield attributes["entity"], key, json.dumps(value)


def format_example(utterance: Utterance, typed: TypedValues = ()) -> str:
    """The utterance in Rasa's markup. A value that only repeats the words is left unsaid."""

    def repeats_words(span: Span) -> bool:
        return (
            span.value == utterance.surface(span) and (span.label, "value", span.value) not in typed
        )

    def restore_types(match: re.Match[str]) -> str:
        text, attributes = match[0], json.loads(match["json"] or "{}")
        for key, value in attributes.items():
            if (attributes["entity"], key, value) in typed:
                text = text.replace(f'"{key}": "{value}"', f'"{key}": {value}')
        return text

    spans = (replace(span, value=None) if repeats_words(span) else span for span in utterance.spans)
    text = render_markup(disambiguate_brackets(utterance.with_spans(spans)))
    return _ENTITY.sub(restore_types, text) if typed else text


def disambiguate_brackets(utterance: Utterance) -> Utterance:
    """Make round any square brackets that Rasa would misread, since its syntax has no escapes."""
    with suppress(CorpusError):
        if not re.search(r"[\[\]]", utterance.text) or has_same_segments(
            parse_example(render_markup(utterance), "")[0], utterance
        ):
            return utterance
    return without_brackets(utterance)


def widen_to_tokens(utterance: Utterance) -> Utterance:
    """Move span edges onto token edges, since Rasa ignores an entity that is not on them.

    A widened span keeps its words as its value. A token that two share goes to the first.
    """
    return utterance.with_spans(_align_spans(utterance)) if utterance.spans else utterance


def _align_spans(utterance: Utterance) -> Iterator[Span]:
    tokens = _tokenize(utterance.text)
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


def _tokenize(text: str) -> list[tuple[int, int]]:
    """The offsets of Rasa's tokens. In scripts without spaces, each character counts as one."""
    tokens = []
    for match in _TOKEN.finditer(text):
        is_word = not any(map(is_unspaced, match[0]))
        tokens += [match.span()] if is_word else [(i, i + 1) for i in range(*match.span())]
    return tokens
