"""What taggers need not know about a concept: its role, group, value and exact edges."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.tokens import normalise, tokenize
from slu_port.core.utterance import Span, Utterance
from slu_port.models.sentences import unaccented

_LONGEST_WORD = 40


class _Concept(msgspec.Struct, frozen=True, array_like=True):
    label: str
    role: str | None
    group: str | None


def folded_label(span: Span) -> str:
    """One name for a span's label, role and group."""
    if span.role is None and span.group is None:
        return span.label
    return f"{span.label}|{span.role or ''}|{span.group or ''}"


def folded(row: Utterance) -> Utterance:
    """The row as a tagger learns it."""
    spans = (Span(span.start, span.end, folded_label(span)) for span in row.spans)
    return Utterance(id=row.id, text=row.text, intent=row.intent, spans=tuple(spans))


class Concepts(msgspec.Struct, frozen=True):
    """Turns a tagger's spans, which cover whole tokens, into the corpus's kind of span."""

    names: dict[str, _Concept]
    values: dict[str, dict[str, str]]
    """Canonical values, by label and by the words said."""
    prefixes: dict[str, int]
    """How many characters are left outside a span whose first word starts in this way."""
    suffixes: dict[str, int]
    """The same for the last word, read backwards."""

    @classmethod
    def learn(
        cls, rows: Sequence[Utterance], source: Sequence[Utterance], resources: Resources
    ) -> "Concepts":
        """Learn from annotated rows and their synonyms; of `source`, only the labels matter."""
        names = {
            folded_label(span): _Concept(span.label, span.role, span.group)
            for row in (*rows, *source)
            for span in row.spans
        }
        return cls(names, _values(rows, resources), *_affixes(rows))

    @classmethod
    def pooled(cls, parts: Sequence["Concepts"]) -> "Concepts":
        """The labels of all the parts, with the values and edges of the first."""
        return replace(parts[0], names=dict(ChainMap(*(part.names for part in parts))))

    def restore(self, span: Span, text: str, confidence: float | None) -> Span:
        """A tagger's span of `text`, in full."""
        concept = self.names[span.label]
        start, end = self._trimmed(text, span.start, span.end)
        known = self.values.get(concept.label)
        value = known.get(_said(text[start:end])) if known else None
        return Span(start, end, concept.label, value, concept.role, concept.group, confidence)

    def _trimmed(self, text: str, start: int, end: int) -> tuple[int, int]:
        if self.prefixes:
            start += _cut(text[start:end], self.prefixes)
        if self.suffixes:
            end -= _cut(text[start:end][::-1], self.suffixes)
        return start, end


def _cut(surface: str, cuts: dict[str, int]) -> int:
    """How much to cut from the first word, by the longest known start that leaves some of it."""
    word = surface.lower().partition(" ")[0][:_LONGEST_WORD]
    starts = (word[:length] for length in range(len(word), 0, -1))
    return next((cuts[start] for start in starts if cuts.get(start, len(word)) < len(word)), 0)


def _said(surface: str) -> str:
    return " ".join(map(unaccented, normalise(surface).split()))


def _values(rows: Sequence[Utterance], resources: Resources) -> dict[str, dict[str, str]]:
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in rows:
        for span in row.spans:
            if span.value is not None:
                votes[span.label, _said(row.surface(span))][span.value] += 1
            elif resources.synonyms and row.surface(span) in resources.synonyms:
                votes[span.label, _said(row.surface(span))][row.surface(span)] += 1
    values: dict[str, dict[str, str]] = defaultdict(dict)
    for (label, said), counts in votes.items():
        values[label][said] = counts.most_common(1)[0][0]
    for known in values.values():
        for value in sorted(set(known.values())):
            for synonym in resources.synonyms.get(value, ()):
                known.setdefault(_said(synonym), value)
    return dict(values)


def _affixes(rows: Sequence[Utterance]) -> tuple[dict[str, int], dict[str, int]]:
    first_words: Counter[tuple[str, int]] = Counter()
    last_words: Counter[tuple[str, int]] = Counter()
    for row in rows:
        tokens = tokenize(row.text) if row.spans else []
        for span in row.spans:
            for start, end, word in tokens:
                if start <= span.start < end:
                    first_words[word, span.start - start] += 1
                if start < span.end <= end:
                    last_words[word[::-1], end - span.end] += 1
    return _usual_cuts(first_words), _usual_cuts(last_words)


def _usual_cuts(words: Counter[tuple[str, int]]) -> dict[str, int]:
    """`words` counts each word with the length of the prefix that a span left outside.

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
