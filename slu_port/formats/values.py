"""Canonical values: those that synonyms imply, and the labels whose values are a closed set."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.tokens import normalise
from slu_port.core.utterance import Span, Utterance

Lists = Mapping[str, Sequence[str]]

_MIN_MENTIONS = 5
_MAX_SHARE_SEEN_ONCE = 0.25


def distinct(lists: Iterable[tuple[str, Iterable[str]]]) -> dict[str, tuple[str, ...]]:
    """Lists of one name merged, in order and without repeats. Empty ones are left out."""
    merged: dict[str, dict[str, None]] = defaultdict(dict)
    for name, items in lists:
        merged[name] |= dict.fromkeys(items)
    return {name: tuple(items) for name, items in merged.items() if items}


def value_index(synonyms: Lists) -> dict[str, str]:
    """The canonical value of each normalised wording. A value is a wording of itself."""
    index = {normalise(value): value for value in synonyms}
    return index | {normalise(way): value for value, ways in synonyms.items() for way in ways}


def stated_synonyms(
    rows: Iterable[Utterance], label: str | None = None
) -> dict[str, tuple[str, ...]]:
    """The wordings that spans, or the spans of one label, give each value."""
    return distinct(
        (span.value, [row.surface(span)])
        for row in rows
        for span in row.spans
        if span.value and label in (None, span.label)
    )


def implied(span: Span, words: str, index: Mapping[str, str]) -> Span:
    """The span with its own value, or else with the one that the index gives its words."""
    return _with_value(span, span.value or index.get(normalise(words)))


def closed_labels(rows: Iterable[Utterance]) -> frozenset[str]:
    """Labels with a canonical value, and labels whose wordings mostly repeat.

    The share of mentions that were seen only once estimates the chance of a new value.
    """
    closed, mentions = set(), defaultdict[str, Counter[str]](Counter)
    for row in rows:
        for span in row.spans:
            mentions[span.label][normalise(row.surface(span))] += 1
            if span.value is not None:
                closed.add(span.label)
    for label, counts in mentions.items():
        seen_once = sum(count == 1 for count in counts.values())
        if counts.total() >= _MIN_MENTIONS and seen_once <= _MAX_SHARE_SEEN_ONCE * counts.total():
            closed.add(label)
    return frozenset(closed)


def one_value_per_wording(corpus: Corpus) -> tuple[Corpus, list[str]]:
    """Give each wording its commonest value, and list those that had several beyond case."""
    synonyms = corpus.resources.synonyms
    pairs = [(way, value) for value, ways in synonyms.items() for way in ways]
    pairs += [(row.surface(s), s.value) for row in corpus for s in row.spans if s.value]
    votes = defaultdict[str, Counter[str]](Counter)
    for way, value in pairs:
        votes[normalise(way)][value] += 1
    winners = {way: values.most_common(1)[0][0] for way, values in votes.items() if len(values) > 1}
    rows = tuple(
        row.with_spans(
            _with_value(span, winners.get(normalise(row.surface(span)), span.value))
            for span in row.spans
        )
        for row in corpus
    )
    kept = distinct(
        (value, [way for way in ways if winners.get(normalise(way), value) == value])
        for value, ways in synonyms.items()
    )
    resources = replace(corpus.resources, synonyms=kept)
    contested = sorted(way for way in winners if len(set(map(normalise, votes[way]))) > 1)
    return replace(corpus, utterances=rows, resources=resources), contested


def _with_value(span: Span, value: str | None) -> Span:
    return msgspec.structs.replace(span, value=value)
