"""Canonical values: those that synonyms imply, and the labels whose values are a closed set."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import msgspec

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import normalise

_MIN_MENTIONS = 5
_MAX_SHARE_SEEN_ONCE = 0.25
_MIN_LEAD = 2


def merge_lists(lists: Iterable[tuple[str, Iterable[str]]]) -> dict[str, tuple[str, ...]]:
    """Merge the lists that have one name, in order and without repeats. Empty ones are left out."""
    merged: dict[str, dict[str, None]] = defaultdict(dict)
    for name, items in lists:
        merged[name] |= dict.fromkeys(items)
    return {name: tuple(items) for name, items in merged.items() if items}


def index_values(synonyms: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The canonical value of each normalised wording. A value is a wording of itself."""
    index = {normalise(value): value for value in synonyms}
    return index | {normalise(way): value for value, ways in synonyms.items() for way in ways}


def collect_synonyms(
    rows: Iterable[Utterance], label: str | None = None
) -> dict[str, tuple[str, ...]]:
    """The wordings that spans, or the spans of one label, give each value."""
    return merge_lists(
        (span.value, [row.surface(span)])
        for row in rows
        for span in row.spans
        if span.value and label in (None, span.label)
    )


def with_listed_value(span: Span, words: str, index: Mapping[str, str]) -> Span:
    """The span with its own value, or else with the one that the index gives its words."""
    return _with_value(span, span.value or index.get(normalise(words)))


def find_closed_labels(rows: Iterable[Utterance], resources: Resources) -> frozenset[str]:
    """The labels whose values come from a fixed set, whatever format the rows came in.

    Such a label is declared so, has a list or a canonical value, or has wordings that mostly
    repeat. The share of mentions that were seen only once estimates the chance of a new value.
    """
    closed = {*resources.closed_labels, *resources.lookups}
    mentions, listed = defaultdict[str, Counter[str]](Counter), index_values(resources.synonyms)
    for row in rows:
        for span in row.spans:
            mentions[span.label][words := normalise(row.surface(span))] += 1
            if span.value is not None or words in listed:
                closed.add(span.label)
    for label, counts in mentions.items():
        seen_once = sum(count == 1 for count in counts.values())
        if counts.total() >= _MIN_MENTIONS and seen_once <= _MAX_SHARE_SEEN_ONCE * counts.total():
            closed.add(label)
    return frozenset(closed - resources.open_labels)


def with_closed_labels(corpus: Corpus) -> Corpus:
    """The corpus with each label declared closed or open, so that any subset of it agrees."""
    closed = find_closed_labels(corpus, corpus.resources)
    others = corpus.resources.open_labels.union(s.label for row in corpus for s in row.spans)
    resources = replace(corpus.resources, closed_labels=closed, open_labels=others - closed)
    return replace(corpus, resources=resources)


def with_canonical_values(
    rows: Sequence[Utterance], resources: Resources, closed: Collection[str] | None = None
) -> list[Utterance]:
    """The rows with a value for every span of a closed label.

    Words have the value that other rows or the synonyms give them. Failing that, they are their
    own value, spelt as their list or most of their mentions spell it.
    """
    closed = find_closed_labels(rows, resources) if closed is None else closed
    stated, spelt = (defaultdict[tuple[str, str], Counter[str]](Counter) for _ in range(2))
    for row in rows:
        for span in row.spans:
            words = " ".join(row.surface(span).split())
            votes = spelt if span.value is None else stated
            votes[span.label, normalise(words)][words if span.value is None else span.value] += 1
    named = {(label, normalise(v)): v for (label, _), values in stated.items() for v in values}
    named |= {(label, normalise(v)): v for label, vs in resources.lookups.items() for v in vs}
    synonyms = index_values(resources.synonyms)
    given = {key: find_prevailing_value(votes) for key, votes in stated.items()}

    def valued(row: Utterance, span: Span) -> Span:
        if span.value is not None or span.label not in closed:
            return span
        key = span.label, normalise(" ".join(row.surface(span).split()))
        if key in given:
            return _with_value(span, given[key])
        listed = synonyms.get(key[1]) or named.get(key)
        return _with_value(span, listed or spelt[key].most_common(1)[0][0])

    return [row.with_spans(valued(row, span) for span in row.spans) for row in rows]


def find_prevailing_value(votes: Counter[str]) -> str | None:
    """The value with at least twice the votes of any other, or None if there is no such value.

    Values that differ only in letter case count as one.
    """
    totals = Counter(map(normalise, votes.elements()))
    (best, count), *rivals = totals.most_common(2)
    if rivals and count < _MIN_LEAD * rivals[0][1]:
        return None
    return next(value for value, _ in votes.most_common() if normalise(value) == best)


def settle_rival_values(corpus: Corpus) -> tuple[Corpus, list[str]]:
    """Give each wording its prevailing value or none, and list those that had several."""
    synonyms = corpus.resources.synonyms
    pairs = [(way, value) for value, ways in synonyms.items() for way in ways]
    pairs += [(row.surface(s), s.value) for row in corpus for s in row.spans if s.value]
    votes = defaultdict[str, Counter[str]](Counter)
    for way, value in pairs:
        votes[normalise(way)][value] += 1
    winners = {
        way: find_prevailing_value(values) for way, values in votes.items() if len(values) > 1
    }
    rows = tuple(
        row.with_spans(
            _with_value(span, winners.get(normalise(row.surface(span)), span.value))
            for span in row.spans
        )
        for row in corpus
    )
    kept = merge_lists(
        (value, [way for way in ways if winners.get(normalise(way), value) == value])
        for value, ways in synonyms.items()
    )
    resources = replace(corpus.resources, synonyms=kept)
    contested = sorted(way for way in winners if len(set(map(normalise, votes[way]))) > 1)
    return replace(corpus, utterances=rows, resources=resources), contested


def _with_value(span: Span, value: str | None) -> Span:
    return msgspec.structs.replace(span, value=value)
