"""How the entries of lists sway a tagger, and how its spans then settle on them.

An entry is evidence and no more, since `light` may be a device's name and a plain word too.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import msgspec
import numpy as np
from anyascii import anyascii
from msgspec.structs import replace

from slu_port.core.arrays import Floats, Ints
from slu_port.core.corpus import Resources
from slu_port.core.utterance import Extent, Span, Utterance, overlap
from slu_port.formats.values import merge_lists
from slu_port.lang.inflection import NAMES_WITHOUT_CASES
from slu_port.lang.tokens import Spelling
from slu_port.values.lists import (
    Form,
    Lists,
    Match,
    Wordings,
    all_match,
    choose_regexes,
    list_words,
)
from slu_port.values.matching import list_entries


class Leads(msgspec.Struct, frozen=True):
    """What a match adds to a tagger's scores, in log odds."""

    for_each_letter: float = 0.6
    """The longer an entry is, the less likely a text is to have it by chance."""
    most: float = 20.0
    share_if_inflected: float = 0.5
    unlisted: float = -3.0
    forgiven: float = 0.5
    """The share of a tagger's doubt about a long entry's words, which it seldom saw together."""


class Listing(msgspec.Struct, frozen=True, dict=True):
    """A model's lists. Those that it was `given` once it was saved come before its `own`."""

    spelling: Spelling = Spelling()
    own: dict[str, Wordings] = {}
    regexes: dict[str, tuple[str, ...]] = {}
    given: dict[str, Wordings] = {}
    shaped: frozenset[str] = frozenset()
    """The labels of which every training span is a whole match of a regex."""
    leads: Leads = Leads()
    name_labels: frozenset[str] = frozenset()
    """The labels for names. No list has them all, and one name often starts with another."""

    @classmethod
    def learn(
        cls,
        rows: Sequence[Utterance],
        values: Mapping[str, Wordings],
        resources: Resources,
        closed: Collection[str],
        spelling: Spelling,
    ) -> "Listing":
        """Take the lookup tables, synonyms and regexes of the labels that these rows have."""
        said = merge_lists((span.label, [row.surface(span)]) for row in rows for span in row.spans)
        entries = {
            label: list_entries(label, values.get(label, {}).values(), resources, closed)
            for label in said
        }
        own: dict[str, Wordings] = {
            label: {" ".join(words.split()): value for words, value in reversed(pairs)}
            for label, pairs in entries.items()
            if pairs
        }
        regexes = {
            label: choose_regexes(label, patterns, rows, spelling)
            for label, patterns in resources.regexes.items()
            if label in said
        }
        shaped = (label for label in regexes if all_match(said[label], regexes[label]))
        return cls(spelling, own, regexes, shaped=frozenset(shaped))

    def find(self, text: str) -> list[Match]:
        """Find the matches in a cleaned text, the most certain first."""
        given, own = self._indexes
        if not (given or own):
            return []
        words = list_words(text, self.spelling)
        ours, theirs = (filter(self._is_possible, each.find(text, words)) for each in (own, given))
        found = [match._replace(is_given=True) for match in theirs]
        taken = {(match.start, match.end) for match in found}
        found += (match for match in ours if match[:2] not in taken)
        surest: dict[tuple[int, int], int] = {}
        found.sort(key=lambda match: match.form)
        return [match for match in found if surest.setdefault(match[:2], match.form) == match.form]

    def _is_possible(self, match: Match) -> bool:
        """Whether its label has such forms. A name has only cases, in the languages with those."""
        has_cases = self.spelling.language not in NAMES_WITHOUT_CASES
        return match.label not in self.name_labels or match.form <= (
            Form.INFLECTED if has_cases else Form.EXACT
        )

    def make_hints(
        self, text: str, matches: Sequence[Match], names: Mapping[str, Sequence[str]]
    ) -> tuple[Span, ...]:
        """Make a hint for each match and each of its label's `names`.

        A hint's `confidence` is its lead, and its `value_confidence` the share of doubt forgiven.
        """
        rules = self.leads
        leads = [
            (0, len(text), label, rules.unlisted) for label in self.given.keys() - self.name_labels
        ]
        outer = _find_outermost(matches)
        for match in matches:
            letters = len(anyascii(text[match.start : match.end])) * (match[:2] in outer)
            lead = min(rules.most, rules.for_each_letter * letters)
            leads.append((*match[:3], lead * (rules.share_if_inflected if match.form else 1)))
        return tuple(
            Span(start, end, name, confidence=lead, value_confidence=rules.forgiven)
            for start, end, label, lead in leads
            for name in names[label]
        )

    def cut_to_shape(self, span: Span, matches: Sequence[Match]) -> list[Span]:
        """Cut a span down to the matches in it, if its label's regexes describe whole spans."""
        parts: list[Span] = []
        for match in _sort_longest_first(matches) if span.label in self.shaped else ():
            is_inside = (
                match.label == span.label and span.start <= match.start < match.end <= span.end
            )
            if is_inside and not any(overlap(part, match) for part in parts):
                parts.append(replace(span, start=match.start, end=match.end))
        return parts or [span]

    def list_alike(self, label: str, words: str) -> Wordings:
        """List the few given entries of a label that are most like some words."""
        return self._indexes[0].entries[label].list_alike(words) if label in self.given else {}

    @cached_property
    def _indexes(self) -> tuple[Lists, Lists]:
        return Lists(self.given, {}, self.spelling), Lists(self.own, self.regexes, self.spelling)


def add_hints(
    emissions: Floats,
    rows: Sequence[Utterance],
    lengths: Ints,
    offsets: Ints,
    tags: Mapping[str, tuple[int, int]],
) -> None:
    """Add the rows' hints to the scores of all their tokens, which start and end at `offsets`.

    `tags` are those that begin and go on with each concept.
    """
    for row, stop, length in zip(rows, lengths.cumsum().tolist(), lengths.tolist(), strict=True):
        if not row.spans:
            continue
        scores = emissions[stop - length : stop]
        starts, ends = offsets[stop - length : stop].reshape(-1, 2).T.tolist()
        before = scores.copy()
        for hint in row.spans:
            inside = [*range(bisect_right(ends, hint.start), bisect_left(starts, hint.end))]
            if not inside or hint.label not in tags:
                continue
            if (lead := hint.confidence or 0) < 0:
                scores[:, tags[hint.label]] += lead
                continue
            cells = inside, [tags[hint.label][place > inside[0]] for place in inside]
            gains = lead / len(inside)
            if lead and len(inside) > 1:
                shortfalls = before[inside].max(1) - before[cells]
                gains += (hint.value_confidence or 0) * (1 - 1 / len(inside)) * shortfalls
            scores[cells] = np.maximum(scores[cells], before[cells] + gains)


def settle_on_entries(
    spans: Sequence[Span], matches: Sequence[Match]
) -> list[tuple[Span, Match | None]]:
    """Widen each span over the longest entry of its label that it touches, and name that entry.

    A span is never narrowed, because `hot chocolate` is not `chocolate`. Of equal matches, the
    earlier is preferred.
    """
    settled: list[tuple[Span, Match | None]] = [(span, None) for span in spans]
    settled.sort(key=lambda each: each[0].start)
    for match in _sort_longest_first(matches):
        first = bisect_right(settled, match.start, key=lambda each: each[0].end)
        place = slice(first, bisect_left(settled, match.end, key=lambda each: each[0].start))
        touched = settled[place]
        own = [span for span, _ in touched if span.label == match.label]
        if own and all(
            not (entry or _holds_more(span, match)) and (span in own or _holds_more(match, span))
            for span, entry in touched
        ):
            surest = max(own, key=lambda span: span.confidence or 0)
            settled[place] = [(replace(surest, start=match.start, end=match.end), match)]
    return settled


def _find_outermost(matches: Sequence[Match]) -> set[tuple[int, int]]:
    """Find the edges of the matches that lie inside no longer one."""
    outer, reach = set(), 0
    for match in sorted(matches, key=lambda each: (each.start, -each.end)):
        if match.end > reach:
            outer.add(match[:2])
            reach = match.end
    return outer


def _sort_longest_first(matches: Sequence[Match]) -> list[Match]:
    return sorted(matches, key=lambda each: each.start - each.end)


def _holds_more(span: Extent, match: Extent) -> bool:
    return (
        span.start <= match.start
        and match.end <= span.end
        and span.end - span.start > match.end - match.start
    )
