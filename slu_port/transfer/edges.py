"""Taking articles and prepositions that a translator absorbed into a span out of it again."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile

from msgspec.structs import replace

from slu_port.lang.tokens import tokenize
from slu_port.transfer.ported import Outcome

_MAX_FUNCTION_WORD_CHARS = 5
_MIN_FUNCTION_WORD_SHARE = 1 / 1000


def with_trimmed_edges(outcomes: Sequence[Outcome], glosses: Mapping[str, str]) -> list[Outcome]:
    """No span begins or ends with more function words than its translation on its own does.

    `glosses` holds those translations, by the span's text in the source.
    """
    function_words = _function_words(outcomes)
    return [_trimmed(outcome, glosses, function_words) for outcome in outcomes]


def _function_words(outcomes: Sequence[Outcome]) -> set[str]:
    """The short words that are common between spans."""
    rows = [version.row for outcome in outcomes for version in outcome.versions if version.origins]
    between = " ".join(text for row in rows for text, span in row.segments() if not span)
    counts = Counter(token.word for token in tokenize(between))
    least = counts.total() * _MIN_FUNCTION_WORD_SHARE
    return {
        w for w, count in counts.items() if count >= least and len(w) <= _MAX_FUNCTION_WORD_CHARS
    }


def _trimmed(
    outcome: Outcome, glosses: Mapping[str, str], function_words: Collection[str]
) -> Outcome:
    if not outcome.versions:
        return outcome
    source, (version,) = outcome.source, outcome.versions
    text, places = version.row.text, version.places
    for number, (start, end) in version.places.items():
        gloss = glosses.get(source.surface(source.spans[number]).strip(), text[start:end])
        if gloss == text[start:end] or not (tokens := tokenize(text[start:end])):
            continue
        words, own = [token.word for token in tokens], [token.word for token in tokenize(gloss)]
        first = _surplus(words, own, function_words)
        last = len(words) - 1 - _surplus(words[first:][::-1], own[::-1], function_words)
        places[number] = start + tokens[first].start, start + tokens[last].end
    if places == version.places:
        return outcome
    return replace(outcome, versions=(version.moved(places),), fault="span took in a neighbour")


def _surplus(words: Sequence[str], own: Sequence[str], function_words: Collection[str]) -> int:
    """How many of the first words are function words that `own` gives no reason for."""
    leading, expected = (
        list(takewhile(function_words.__contains__, phrase[:-1])) for phrase in (words, own)
    )
    extra = leading[: max(len(leading) - len(expected), 0)]
    return len(list(takewhile(lambda word: words.count(word) > own.count(word), extra)))
