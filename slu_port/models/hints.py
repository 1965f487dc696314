"""How the entries of lists sway a tagger, and how its spans then settle on them.

An entry is evidence and no more, since `light` may be a device's name and a plain word too.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from slu_port.core.arrays import Floats
from slu_port.core.corpus import Resources
from slu_port.core.utterance import Extent, Span, Utterance, overlap
from slu_port.lang.tokens import Spelling
from slu_port.values.lists import Lists, Match, Wordings, keep_valid_regexes, list_words
from slu_port.values.matching import list_entries

# In log odds. Several words are far less likely than one to be an entry by chance.
_FOR_AN_ENTRY, _FOR_EACH_MORE_WORD = 4.0, 5.0
_AGAINST_UNLISTED = -3.0
_SHARE_IF_INFLECTED = 0.5


class Listing(msgspec.Struct, frozen=True, dict=True):
    """A model's lists. Those that it was `given` once it was saved come before its `own`."""

    spelling: Spelling = Spelling()
    own: dict[str, Wordings] = {}
    regexes: dict[str, tuple[str, ...]] = {}
    given: dict[str, Wordings] = {}

    @classmethod
    def learn(
        cls,
        labels: Collection[str],
        values: Mapping[str, Wordings],
        resources: Resources,
        closed: Collection[str],
        spelling: Spelling,
    ) -> "Listing":
        """Take the lookup tables, synonyms and regexes of the labels that the model finds."""
        entries = {
            label: list_entries(label, values.get(label, {}).values(), resources, closed)
            for label in labels
        }
        own: dict[str, Wordings] = {
            label: {" ".join(words.split()): value for words, value in reversed(pairs)}
            for label, pairs in entries.items()
            if pairs
        }
        regexes = {k: keep_valid_regexes(v) for k, v in resources.regexes.items() if k in labels}
        return cls(spelling, own, regexes)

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
            lead = _FOR_AN_ENTRY + _FOR_EACH_MORE_WORD * text.count(" ", match.start, match.end)
            lead *= _SHARE_IF_INFLECTED if match.form else 1
            is_inner = any(_holds_more(other, match) for other in matches)
            leads.append((match.start, match.end, match.label, 0 if is_inner else lead))
        return tuple(
            Span(start, end, name, confidence=lead)
            for start, end, label, lead in leads
            for name in names[label]
        )

    def list_alike(self, label: str, words: str) -> Wordings:
        """List the few given entries of a label that are most like some words."""
        return self._indexes[0].entries[label].list_alike(words) if label in self.given else {}

    @cached_property
    def _indexes(self) -> tuple[Lists, Lists]:
        return Lists(self.given, {}, self.spelling), Lists(self.own, self.regexes, self.spelling)


def add_hints(
    emissions: Floats,
    rows: Sequence[Utterance],
    tokens: Sequence[Sequence[Extent]],
    tags: Mapping[str, tuple[int, int]],
) -> None:
    """Add to the scores of all the rows' tokens. `tags` begin and go on with each concept."""
    start = 0
    for row, own in zip(rows, tokens, strict=True):
        gains: dict[tuple[int, int], float] = {}
        for hint in row.spans:
            lead = hint.confidence or 0
            inside = [start + n for n, token in enumerate(own) if overlap(token, hint)]
            for place in inside if hint.label in tags else ():
                for tag in tags[hint.label] if lead < 0 else [tags[hint.label][place > inside[0]]]:
                    gain = lead if lead < 0 else lead / len(inside)
                    gains[place, tag] = max(gains.get((place, tag), gain), gain)
        for cell, gain in gains.items():
            emissions[cell] += gain
        start += len(own)


def settle_on_entries(
    spans: Sequence[Span], matches: Sequence[Match]
) -> list[tuple[Span, Match | None]]:
    """Widen each span over the longest entry of its label that it touches, and name that entry.

    A span is never narrowed, because `hot chocolate` is not `chocolate`. Of equal matches, the
    earlier is preferred.
    """
    settled: list[tuple[Span, Match | None]] = [(span, None) for span in spans]
    for match in sorted(matches, key=lambda each: each.start - each.end):
        touched = [each for each in settled if overlap(each[0], match)]
        if touched and all(
            span.label == match.label and not entry and not _holds_more(span, match)
            for span, entry in touched
        ):
            surest = max((span for span, _ in touched), key=lambda span: span.confidence or 0)
            settled = [each for each in settled if each not in touched]
            settled.append((replace(surest, start=match.start, end=match.end), match))
    return sorted(settled, key=lambda each: each[0].start)


def _holds_more(span: Extent, match: Match) -> bool:
    return (
        span.start <= match.start
        and match.end <= span.end
        and span.end - span.start > match.end - match.start
    )
