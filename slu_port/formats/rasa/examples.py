"""One training example as Rasa reads it: its entity syntax, and its tokens."""

import re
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
    """Widen spans, since Rasa ignores an entity that starts or ends inside a token.

    The words first marked become the value. A token that two spans share goes to the first.
    """
    return utterance.with_spans(_widened(utterance)) if utterance.spans else utterance


def _widened(utterance: Utterance) -> Iterator[Span]:
    # Scripts without spaces need another tokenizer, whose words we cannot know.
    tokens = [m.span() for m in _TOKEN.finditer(utterance.text) if not any(map(is_unspaced, m[0]))]
    around = {inside: token for token in tokens for inside in range(token[0] + 1, token[1])}
    taken = 0
    for span in utterance.spans:
        start = max(around.get(span.start, (span.start, 0))[0], taken)
        end = around.get(span.end, (0, span.end))[1]
        if words := utterance.text[start:end].lstrip():
            moved = replace(span, start=end - len(words), end=end)
            yield (
                span
                if moved == span
                else replace(moved, value=span.value or utterance.surface(span))
            )
            taken = end
