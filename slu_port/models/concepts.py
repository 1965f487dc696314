"""What taggers need not know about a concept: its role, group, value and exact edges."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from unicodedata import combining

import msgspec
from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.rows import Group
from slu_port.core.utterance import Span, Utterance, overlap
from slu_port.formats.values import find_closed_labels, merge_lists, with_canonical_values
from slu_port.lang.numbers import Numbers
from slu_port.lang.tokens import Spelling, is_unspaced
from slu_port.lang.words import NEGATIVE_ENDINGS
from slu_port.models.cleaning import Cleaned
from slu_port.models.hints import Listing, settle_on_entries
from slu_port.values.lists import Form, Match, Wordings
from slu_port.values.matching import LabelValues, Nearness, find_linking_words, learn_values
from slu_port.values.quantities import Quantities

_LONGEST_WORD = 40

_Edge = tuple[str, int]
"""A span's first or last word, and how many of its characters the span leaves out."""


class _Concept(msgspec.Struct, frozen=True, array_like=True):
    label: str
    role: str | None
    group: str | None


def _fold_label(span: Span) -> str:
    """Fold a span's label, role and group into one name."""
    if span.role is None and span.group is None:
        return span.label
    return f"{span.label}|{span.role or ''}|{span.group or ''}"


def fold_labels(row: Utterance) -> Utterance:
    """Give the row as a tagger learns it, with one name for each span and nothing else."""
    spans = (Span(span.start, span.end, _fold_label(span)) for span in row.spans)
    return Utterance(id=row.id, text=row.text, intent=row.intent, spans=tuple(spans))


class Concepts(msgspec.Struct, frozen=True, dict=True):
    """Turns a tagger's spans, which cover whole tokens, into the corpus's kind of span."""

    names: dict[str, _Concept]
    values: dict[str, Wordings]
    prefixes: dict[str, int]
    """How many characters are left outside a span whose first word starts in this way."""
    suffixes: dict[str, int]
    """The same for the last word, read backwards."""
    whole_words: frozenset[str] = frozenset()
    """Folded words of known concepts that only look as if they had such an affix."""
    closed: frozenset[str] = frozenset()
    """The labels whose unknown words get a `nearest_value`."""
    spelling: Spelling = Spelling()
    numbers: Numbers = Numbers()
    nearness: Nearness = Nearness()
    longest_word: int = _LONGEST_WORD
    """How much of a word is searched for an affix."""
    quantities: Quantities = Quantities()
    listing: Listing = Listing()

    @classmethod
    def learn(
        cls,
        groups: Sequence[Group],
        cleaned: Sequence[Utterance],
        resources: Resources,
        spelling: Spelling,
    ) -> "Concepts":
        """Learn from rows as they were written. Source rows serve if no others do.

        Affixes come from the `cleaned` rows, since they are cut from cleaned text.
        """
        source = [each.source for each in groups if each.source is not None]
        rows = [row for each in groups for row in each.utterances]
        names = {
            _fold_label(span): _Concept(span.label, span.role, span.group)
            for row in (*rows, *source)
            for span in row.spans
        }
        # Translations multiply the mentions, and their errors the wordings.
        utterances = [each.original for each in groups if each.rows] or source
        closed = find_closed_labels(utterances, resources)
        valued = with_canonical_values(rows or source, resources, closed)
        values = learn_values(valued, resources, closed, spelling)
        numbers = Numbers.learn(utterances, spelling.language)
        nearness = Nearness(negative_endings=NEGATIVE_ENDINGS.get(spelling.language))
        affixes = _learn_affixes(cleaned, spelling)
        learnt = cls(names, values, *affixes, frozenset(), closed, spelling, numbers, nearness)
        return replace(
            learnt,
            whole_words=learnt._find_whole_words(cleaned, resources),
            listing=Listing.learn([*rows, *source], values, resources, closed, spelling),
        )

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """Each label, with the names under which a tagger knows it: one for each role and group."""
        pairs = ((concept.label, [name]) for name, concept in self.names.items())
        return {label: list(names) for label, names in merge_lists(pairs).items()}

    def restore(
        self, tagged: Sequence[Span], cleaned: Cleaned, matches: Sequence[Match] = ()
    ) -> list[Span]:
        """Give a tagger's spans of the cleaned text their roles, exact edges and values.

        `matches` are what the `listing` found in it.
        """
        text = cleaned.with_marks
        cut = (self.listing.cut_to_shape(self._unfold_label(span), matches) for span in tagged)
        settled = settle_on_entries(list(chain.from_iterable(cut)), matches)
        spans = [self._with_entry(span, match, cleaned) for span, match in settled]
        edges = {(span.start, span.end) for span in spans}
        whole = (  # `2,5` is no longer the entry `2`
            span if (span.start, span.end) in edges else replace(span, value=None)
            for span in self.numbers.keep_whole(text, spans)
        )
        return self.quantities.complete(text, [self._with_value(span, text) for span in whole])

    def _with_entry(self, span: Span, match: Match | None, cleaned: Cleaned) -> Span:
        """Give a span its edges, and the value of the entry that it lies on, if any."""
        if match is None or match.form != Form.EXACT:
            span = self._with_edges(span, cleaned)
        if match is None or match.value is None:
            return span
        # Words that training showed are themselves, and no form of another word.
        known = not match.is_given and self._with_value(span, cleaned.with_marks).value
        return replace(span, value=known or match.value)

    def _unfold_label(self, span: Span) -> Span:
        label, role, group = msgspec.structs.astuple(self.names[span.label])
        return Span(span.start, span.end, label, None, role, group, span.confidence)

    def _with_edges(self, span: Span, cleaned: Cleaned) -> Span:
        """Cut a span's affixes, unless a closed label knows the words by other edges."""
        edges = [self._trim(cleaned.text, span.start, span.end)]
        if span.label in self.closed and span.label in self.values:
            edges += self._list_other_edges(cleaned.text, span)
        spans = [replace(span, start=start, end=end) for start, end in dict.fromkeys(edges)]

        def rate_doubt(candidate: Span) -> tuple[bool, bool]:
            valued = self._with_value(candidate, cleaned.with_marks)
            return valued.value is None, valued.nearest_value is None

        return min(spans, key=rate_doubt) if len(spans) > 1 else spans[0]

    def _list_other_edges(self, text: str, span: Span) -> Iterator[tuple[int, int]]:
        """List the span's edges with no affix cut, and without a dangling last word."""
        yield span.start, span.end
        rest, _, last = text[span.start : span.end].rpartition(" ")
        if rest and self.spelling.normalise(last) in self._linking_words:
            yield span.start, span.start + len(rest.rstrip())

    @cached_property
    def _linking_words(self) -> set[str]:
        return find_linking_words(self.values.values(), self.spelling.language, self.nearness)

    def _with_value(self, span: Span, text: str) -> Span:
        """Give known words their value. Words that are merely alike may mean its opposite."""
        if span.value is not None:
            return span
        words, label = text[span.start : span.end], span.label
        given = self.listing.list_alike(label, words)
        sources = [LabelValues(given, self.spelling, self.nearness)] if given else []
        sources += [self._label_values[label]] if label in self.values else []
        for values in sources:
            if (value := values.find_value(words)) is not None:
                return replace(span, value=value)
        for values in sources if given or label in self.closed else ():
            if near := values.find_nearest(words):
                likeness = round(near.likeness, 3)
                return replace(span, nearest_value=near.value, value_confidence=likeness)
        return span

    @cached_property
    def _label_values(self) -> dict[str, LabelValues]:
        rules = self.spelling, self.nearness
        return {label: LabelValues(known, *rules) for label, known in self.values.items()}

    def _trim(self, text: str, start: int, end: int) -> tuple[int, int]:
        lower, fold = self.spelling.lower, self.spelling.fold
        if self.prefixes and fold(word := text[start:end].split(" ")[0]) not in self.whole_words:
            cut = _measure_cut(lower(word)[: self.longest_word], self.prefixes)
            if cut and self.spelling.edition > 1:  # a prefix takes its vowel marks with it
                cut = next((n for n in range(cut, len(word)) if not combining(word[n])), 0)
            start += cut
        if self.suffixes and fold(word := text[start:end].split(" ")[-1]) not in self.whole_words:
            end -= _measure_cut(lower(word)[::-1][: self.longest_word], self.suffixes)
        return start, end

    def _find_whole_words(self, rows: Sequence[Utterance], resources: Resources) -> frozenset[str]:
        if not (self.prefixes or self.suffixes):
            return frozenset()
        listed = chain(*resources.lookups.values(), *resources.synonyms.values())
        surfaces = (row.surface(span) for row in rows for span in row.spans)
        votes = Counter(
            word for words in chain(surfaces, listed) for word in _list_edge_words(words)
        )
        for first, last in _list_edge_tokens(rows, self.spelling):
            votes.subtract({word for word, cut in (first, last) if cut})
        return frozenset(
            self.spelling.fold(word)
            for word in +votes
            if self._trim(word, 0, len(word)) != (0, len(word))
        )


def _measure_cut(word: str, cuts: dict[str, int]) -> int:
    """Measure how much to cut from a word, by the longest known start that leaves some of it."""
    starts = (word[:length] for length in range(len(word), 0, -1))
    return next((cuts[start] for start in starts if cuts.get(start, len(word)) < len(word)), 0)


def _list_edge_words(surface: str) -> set[str]:
    words = surface.lower().split()
    return {*words[:1], *words[-1:]}


def _list_edge_tokens(
    rows: Sequence[Utterance], spelling: Spelling
) -> Iterator[tuple[_Edge, _Edge]]:
    """List each span's first and last token. A cluster of an unspaced script is never cut."""
    for row in rows:
        tokens = spelling.tokenize(row.text) if row.spans else []
        for span in row.spans:
            inside = [token for token in tokens if overlap(token, span)]
            if inside and not (is_unspaced(inside[0].word) and is_unspaced(inside[-1].word)):
                first, last = inside[0], inside[-1]
                before, after = max(0, span.start - first.start), max(0, last.end - span.end)
                yield (first.word, before), (last.word, after)


def _learn_affixes(
    rows: Sequence[Utterance], spelling: Spelling
) -> tuple[dict[str, int], dict[str, int]]:
    edges = list(_list_edge_tokens(rows, spelling))
    last_words = Counter((word[::-1], cut) for _, (word, cut) in edges)
    return _find_usual_cuts(Counter(first for first, _ in edges)), _find_usual_cuts(last_words)


def _find_usual_cuts(words: Counter[_Edge]) -> dict[str, int]:
    """Find the prefixes that are mostly cut. `words` counts each word with the length cut from it.

    A prefix that was cut from just one word may be a slip, and applies only to that word.
    """
    hosts = Counter(word[:cut] for word, cut in words if cut)
    cuts = {word[:cut] if hosts[word[:cut]] > 1 else word: cut for word, cut in words if cut}
    votes: Counter[str] = Counter()
    for (word, cut), count in words.items():
        for length in range(max(cut, 1), min(len(word), _LONGEST_WORD) + 1):
            if (start := word[:length]) in cuts and cuts[start] < len(word):
                votes[start] += count if cuts[start] == cut else -count
    return {start: cuts[start] for start in +votes}
