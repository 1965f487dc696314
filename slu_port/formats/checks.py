"""What is wrong with a corpus that is well-formed enough to read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import spoken_words, tokenize

RARE_BELOW = 3
_LONG_SPAN_WORDS = 12
_LEFTOVER_MARKUP = re.compile(r"\] ?[({]|\[[^\s\[\]]++ : |</\w++>")
_PUNCTUATION = ",;:!?¿¡"


class Finding(msgspec.Struct, frozen=True):
    """One problem. `is_error` marks those that make a model or its scores wrong."""

    place: str
    kind: str
    message: str
    is_error: bool = False

    def __str__(self) -> str:
        return (
            f"{self.place}: {'error' if self.is_error else 'warning'}: {self.message} [{self.kind}]"
        )


class _CheckedRow(NamedTuple):
    row: Utterance
    place: str
    words: tuple[str, ...]


def check_corpora(train: Corpus, held_out: Sequence[Corpus] = ()) -> list[Finding]:
    """Check each corpus, and check the dev and test sets in `held_out` against `train`."""
    training, *others = [_place_rows(corpus) for corpus in (train, *held_out)]
    findings = list(_find_rare_names(training))
    for rows in (training, *others):
        findings += [
            *_find_conflicts(rows),
            *_find_repeated_ids(rows),
            *_find_suspicious_rows(rows),
        ]
    for rows in others:
        findings += [*_find_overlap(rows, training), *_find_unseen_names(rows, training)]
    return sorted(findings, key=lambda finding: (not finding.is_error, finding.kind))


def _place_rows(corpus: Corpus) -> list[_CheckedRow]:
    return [
        _CheckedRow(row, corpus.place(index), tuple(spoken_words(row.text)) or (row.text.strip(),))
        for index, row in enumerate(corpus)
    ]


def _index_places(rows: Sequence[_CheckedRow]) -> Mapping[str, list[str]]:
    """The places of each intent and label."""
    places = defaultdict(list)
    for row, place, _ in rows:
        intent = [f"intent {row.intent}"] if row.intent else []
        for name in (*intent, *(f"label {span.label}" for span in row.spans)):
            places[name].append(place)
    return places


def _describe_labels(row: Utterance) -> str:
    spans = [f"[{' '.join(spoken_words(row.surface(s)))}]({s.label})" for s in row.spans]
    return " ".join([row.intent or "", *spans]).strip() or "no labels"


def _find_conflicts(rows: Sequence[_CheckedRow]) -> Iterator[Finding]:
    firsts: dict[tuple[str, ...], _CheckedRow] = {}
    for this in rows:
        first = firsts.setdefault(this.words, this)
        if first is not this and _describe_labels(first.row) != _describe_labels(this.row):
            message = (
                f"{this.row.text!r} has {_describe_labels(this.row)} here, and "
                f"{_describe_labels(first.row)} at {first.place}; make them agree"
            )
            yield Finding(this.place, "conflict", message, is_error=True)


def _find_repeated_ids(rows: Sequence[_CheckedRow]) -> Iterator[Finding]:
    """Repeated ids make one finding, since a ported corpus repeats them on purpose."""
    counts = Counter(str(row.id) for row, *_ in rows if row.id is not None)
    if repeated := [this for this in rows if counts[str(this.row.id)] > 1]:
        message = (
            f"{len(repeated):,} rows share an id, such as {repeated[0].row.id}, and count as "
            "versions of one utterance; give other rows ids of their own"
        )
        yield Finding(repeated[0].place, "repeated-id", message)


def _find_overlap(
    rows: Sequence[_CheckedRow], training: Sequence[_CheckedRow]
) -> Iterator[Finding]:
    places = {words: place for _, place, words in reversed(training)}
    for row, place, words in rows:
        if words in places:
            message = f"{row.text!r} is also training data, at {places[words]}; remove one"
            yield Finding(place, "overlap", message, is_error=True)


def _find_rare_names(training: Sequence[_CheckedRow]) -> Iterator[Finding]:
    for name, places in _index_places(training).items():
        if len(places) < RARE_BELOW:
            times = "once" if len(places) == 1 else "twice"
            message = f"the {name} occurs only {times}; add examples, or correct its spelling"
            yield Finding(places[0], "rare", message)


def _find_unseen_names(
    rows: Sequence[_CheckedRow], training: Sequence[_CheckedRow]
) -> Iterator[Finding]:
    known = _index_places(training)
    for name, places in _index_places(rows).items():
        if name not in known:
            message = f"the training data lacks the {name} ({len(places)} here); add examples of it"
            yield Finding(places[0], "unseen", message, is_error=True)


def _find_suspicious_rows(rows: Sequence[_CheckedRow]) -> Iterator[Finding]:
    has_intents = any(row.intent for row, *_ in rows)
    for row, place, _ in rows:
        if not row.text.strip():
            yield Finding(place, "empty", "this utterance has no words; remove it")
        if has_intents and not row.intent:
            yield Finding(place, "no-intent", "other rows have an intent; give this one its own")
        if _LEFTOVER_MARKUP.search(row.text):
            yield Finding(place, "span", f"{row.text!r} has markup that was not read; correct it")
        for span in row.spans:
            if fault := _find_span_fault(row, span):
                message = f"[{row.surface(span)}]({span.label}) {fault}; check its edges"
                yield Finding(place, "span", message)


def _find_span_fault(row: Utterance, span: Span) -> str | None:
    words = row.surface(span)
    if words != words.strip():
        return "starts or ends with a space"
    if not spoken_words(words):
        return "has no letter or digit"
    if words != words.strip(_PUNCTUATION):
        return "starts or ends with punctuation"
    if any(t.start < edge < t.end for t in tokenize(row.text) for edge in (span.start, span.end)):
        return "starts or ends inside a word"
    return "is unusually long" if len(words.split()) > _LONG_SPAN_WORDS else None
