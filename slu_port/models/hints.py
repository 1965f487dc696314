"""How the entries of lists sway a tagger, and how its spans then settle on them.

An entry is evidence and no more, since `light` may be a device's name and a plain word too.
"""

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
from slu_port.lang.tokens import Spelling
from slu_port.values.lists import Lists, Match, Wordings, all_match, keep_valid_regexes, list_words
from slu_port.values.matching import list_entries

# In log odds. The longer an entry is, the less likely a text is to have it by chance.
_FOR_EACH_LETTER, _MOST = 0.6, 20.0
_AGAINST_UNLISTED = -3.0
_SHARE_IF_INFLECTED = 0.5
# A tagger has seldom seen such words together, so it doubts each one of a long entry.
_FORGIVEN = 0.5


class Listing(msgspec.Struct, frozen=True, dict=True):
    """A model's lists. Those that it was `given` once it was saved come before its `own`."""

    spelling: Spelling = Spelling()
    own: dict[str, Wordings] = {}
    regexes: dict[str, tuple[str, ...]] = {}
    given: dict[str, Wordings] = {}
    shaped: frozenset[str] = frozenset()
    """The labels of which every training span is a whole match of a regex."""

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
        regexes = {k: keep_valid_regexes(v) for k, v in resources.regexes.items() if k in said}
        shaped = (label for label in regexes if all_match(said[label], regexes[label]))
        return cls(spelling, own, regexes, shaped=frozenset(shaped))

    def find(self, text: str) -> list[Match]:
        """Find the matches in a cleaned text, the most certain first."""
        given, own = self._indexes
        if not (given or own):
            return []
        words = list_words(text, self.spelling)
        found = [match._replace(is_given=True) for match in given.find(text, words)]
        taken = {(match.start, match.end) for match in found}
        found += (match for match in own.find(text, words) if match[:2] not in taken)
        surest: dict[tuple[int, int], int] = {}
        found.sort(key=lambda match: match.form)
        return [match for match in found if surest.setdefault(match[:2], match.form) == match.form]

    def make_hints(
        self, text: str, matches: Sequence[Match], names: Mapping[str, Sequence[str]]
    ) -> tuple[Span, ...]:
        """Make a hint for each match and each of its label's `names`."""
        leads = [(0, len(text), label, _AGAINST_UNLISTED) for label in self.given]
        for match in matches:
            lead = min(_MOST, _FOR_EACH_LETTER * len(anyascii(text[match.start : match.end])))
            lead *= _SHARE_IF_INFLECTED if match.form else 1
            is_inner = any(_holds_more(other, match) for other in matches)
            leads.append((match.start, match.end, match.label, 0 if is_inner else lead))
        return tuple(
            Span(start, end, name, confidence=lead)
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
        scores, edges = emissions[stop - length : stop], offsets[stop - length : stop].tolist()
        before = scores.copy()
        for hint in row.spans:
            inside = [n for n, (a, b) in enumerate(edges) if a < hint.end and hint.start < b]
            if not inside or hint.label not in tags:
                continue
            if (lead := hint.confidence or 0) < 0:
                scores[:, tags[hint.label]] += lead
                continue
            cells = inside, [tags[hint.label][place > inside[0]] for place in inside]
            gains = lead / len(inside)
            if lead and len(inside) > 1:
                shortfalls = before[inside].max(1) - before[cells]
                gains += _FORGIVEN * (1 - 1 / len(inside)) * shortfalls
            scores[cells] = np.maximum(scores[cells], before[cells] + gains)


def settle_on_entries(
    spans: Sequence[Span], matches: Sequence[Match]
) -> list[tuple[Span, Match | None]]:
    """Widen each span over the longest entry of its label that it touches, and name that entry.

    A span is never narrowed, because `hot chocolate` is not `chocolate`. Of equal matches, the
    earlier is preferred.
    """
    settled: list[tuple[Span, Match | None]] = [(span, None) for span in spans]
    for match in _sort_longest_first(matches):
        touched = [each for each in settled if overlap(each[0], match)]
        own = [span for span, _ in touched if span.label == match.label]
        if own and all(
            not (entry or _holds_more(span, match)) and (span in own or _holds_more(match, span))
            for span, entry in touched
        ):
            surest = max(own, key=lambda span: span.confidence or 0)
            settled = [each for each in settled if each not in touched]
            settled.append((replace(surest, start=match.start, end=match.end), match))
    return sorted(settled, key=lambda each: each[0].start)


def _sort_longest_first(matches: Sequence[Match]) -> list[Match]:
    return sorted(matches, key=lambda each: each.start - each.end)


def _holds_more(span: Extent, match: Extent) -> bool:
    return (
        span.start <= match.start
        and match.end <= span.end
        and span.end - span.start > match.end - match.start
    )
