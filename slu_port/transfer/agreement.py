"""Dropping or repairing a translator's rows where the other translators agree against it.

Varied wording is why translators are combined, so a row is never faulted for wording alone.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.tokens import Token, tokenize
from slu_port.core.versions import Version, are_apart
from slu_port.transfer.ported import Outcome, Ported, distinct
from slu_port.transfer.sentences import STEMS

# By this much trust the others must outvote a span: two sure rows against one, or one sure row
# against a doubtful one.
_MARGIN = 0.5
_DOUBTFUL = 0.5
_UNRELATED, _CLOSE = 0.15, 0.6
# In a shorter sentence, a good translation may well share no word with another.
_MIN_COMPARED_STEMS = 6

Words = tuple[str, ...]


class _Reading(NamedTuple):
    """One translator's best version of an utterance, in the forms that are compared."""

    version: Version
    tokens: list[Token]
    stems: frozenset[str]
    values: dict[int, Words]

    @classmethod
    def of(cls, version: Version) -> "_Reading":
        tokens = tokenize(version.row.text)
        values = {
            number: tuple(token.word for token in tokens if token.start < end and token.end > start)
            for number, (start, end) in version.places.items()
        }
        return cls(version, tokens, frozenset(STEMS.stem(token.word) for token in tokens), values)


def reconcile(ports: Mapping[str, Ported]) -> dict[str, Ported]:
    """The ports of one corpus, each checked against the others."""
    if len(ports) < 2:
        return dict(ports)
    by_utterance = zip(*(ported.outcomes for ported in ports.values()), strict=True)
    checked = [_reconciled(outcomes) for outcomes in by_utterance]
    results = {}
    for column, (name, ported) in enumerate(ports.items()):
        results[name] = replace(ported, outcomes=tuple(row[column] for row in checked))
        if results[name].counts.vanished() != ported.counts.vanished():
            results[name].counts.warn_of_vanished(name)
    return results


def _reconciled(outcomes: Sequence[Outcome]) -> list[Outcome]:
    readings = {
        n: _Reading.of(each.versions[0]) for n, each in enumerate(outcomes) if each.versions
    }
    results = list(outcomes)
    for column, own in readings.items():
        others = [reading for other, reading in readings.items() if other != column]
        results[column] = _checked(outcomes[column], own, others)
    return results


def _checked(outcome: Outcome, own: _Reading, others: Sequence[_Reading]) -> Outcome:
    rest = outcome.versions[1:]
    if _is_unrelated(own, others):
        return replace(outcome, versions=rest, fault="unlike the other translations")
    if own.version.method == "segments":
        return outcome
    places = own.version.places
    for number, words in own.values.items():
        if not (agreed := _outvoting_value(number, own, others)):
            continue
        found = _only_place(agreed, own.tokens)
        if found and are_apart(places | {number: found}):
            places[number] = found
        elif own.version.trust < _DOUBTFUL and not _stems(words) & _stems(agreed):
            return replace(outcome, versions=rest, fault="span unlike the other translations'")
    if places == own.version.places:
        return outcome
    moved = own.version.moved(places)
    return replace(outcome, versions=distinct((moved, *rest)), fault="span moved by agreement")


def _is_unrelated(own: _Reading, others: Sequence[_Reading]) -> bool:
    return all(_overlap(own, other) < _UNRELATED for other in others) and any(
        len(left.stems) >= _MIN_COMPARED_STEMS and _overlap(left, right) > _CLOSE
        for left, right in combinations(others, 2)
    )


def _overlap(left: _Reading, right: _Reading) -> float:
    return 2 * len(left.stems & right.stems) / max(len(left.stems) + len(right.stems), 1)


def _outvoting_value(number: int, own: _Reading, others: Sequence[_Reading]) -> Words | None:
    votes: dict[Words, float] = defaultdict(float)
    for reading in (own, *others):
        if number in reading.values:
            votes[reading.values[number]] += reading.version.trust
    winner = max(votes, key=votes.__getitem__)
    return winner if votes[winner] > votes[own.values[number]] + _MARGIN else None


def _only_place(words: Words, tokens: Sequence[Token]) -> tuple[int, int] | None:
    stretches = (tokens[first : first + len(words)] for first in range(len(tokens)))
    found = [part for part in stretches if tuple(token.word for token in part) == words]
    return (found[0][0].start, found[0][-1].end) if len(found) == 1 else None


def _stems(words: Words) -> set[str]:
    return set(map(STEMS.stem, words))
