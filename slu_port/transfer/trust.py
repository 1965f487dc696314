"""How far to trust each translation, from evidence that needs no reference.

Evidence is in log odds, and counts from what is usual in the corpus, since that differs by
language pair and translator. The weights follow each sign's bearing on chrF.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz.distance import Indel

from slu_port.core.arrays import Floats
from slu_port.core.rows import Row, RowKind, group_rows
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import spoken_words

_USUAL = 2.5
_AGREEMENT, _LIKENESS, _UNTRANSLATED = 9.0, 14.0, -4.0
_OTHER_INTENT, _OTHER_CONCEPTS = -1.5, -0.5
_UNREAD = -0.5
_MIN_TELLING_CHARS = 3
_COMPARED_CHARS = 300
_PAIRS_AT_ONCE = 2_000


class Meaning(NamedTuple):
    """What the encoder, and a model of the source language, make of a translation."""

    likeness: float
    """The cosine of its meaning and its source's."""
    parse: Utterance | None


Meanings = Mapping[tuple[str, str], Meaning]
"""By the source's text and the translation's."""


def read_meanings(
    rows: Sequence[Row],
    embed: Callable[[Sequence[str]], Floats],
    parse: Callable[[Sequence[str]], Sequence[Utterance]] | None = None,
) -> Meanings:
    """Compare each row with its source by their unit vectors, and parse it if there is a model."""
    meanings: dict[tuple[str, str], Meaning] = {}
    pairs = list(dict.fromkeys((row.original.text, row.text) for row in rows))
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        batch = pairs[start : start + _PAIRS_AT_ONCE]
        sources, texts = zip(*batch, strict=True)
        cosines = (embed(sources) * embed(texts)).sum(1).tolist()
        parses = parse(texts) if parse else [None] * len(batch)
        meanings |= dict(zip(batch, map(Meaning, cosines, parses), strict=True))
    return meanings


def weigh_rows(table: Sequence[Row], meanings: Meanings, kind: RowKind = "utterance") -> list[Row]:
    """Lower the trust of this kind of translation by the doubts about its words."""
    rows = (row for row in table if row.is_translation and row.kind == kind)
    groups = [group.rows for group in group_rows(rows)]
    agreements = list(map(_measure_agreement, groups))
    usual_agreement = median([a for own in agreements for a in own if a is not None] or [0])
    usual_likeness = median([meaning.likeness for meaning in meanings.values()] or [0])
    weighed = {}
    for own, agreed in zip(groups, agreements, strict=True):
        telling = _list_telling_words(own[0].original)
        evidence = _weigh_meanings(own, meanings, usual_likeness)
        for row, agreement, by_meaning in zip(own, agreed, evidence, strict=True):
            odds = _USUAL + by_meaning + _UNTRANSLATED * _measure_share(telling, row.text)
            odds += 0 if agreement is None else _AGREEMENT * (agreement - usual_agreement)
            weighed[row] = replace(row, trust=round(row.trust / (1 + math.exp(-odds)), 3))
    return [weighed.get(row, row) for row in table]


def _measure_agreement(rows: Sequence[Row]) -> list[float | None]:
    """Measure each row's mean likeness in spelling to the other translators' best."""
    texts = [row.text[:_COMPARED_CHARS].lower() for row in rows]
    best = {row.translator: text for row, text in reversed(list(zip(rows, texts, strict=True)))}
    if len(best) < 2:
        return [None] * len(rows)
    return [
        fmean(Indel.normalized_similarity(text, best[n]) for n in best if n != row.translator)
        for row, text in zip(rows, texts, strict=True)
    ]


def _list_telling_words(source: Utterance) -> set[str]:
    """List the words outside spans that a translation should not keep, if they are long enough."""
    between = " ".join(text for text, span in source.segments() if not span)
    return {w for w in spoken_words(between) if len(w) >= _MIN_TELLING_CHARS and w.isalpha()}


def _measure_share(words: set[str], translation: str) -> float:
    """Measure the share of a translation's words that are among these."""
    own = spoken_words(translation)
    return sum(word in words for word in own) / max(len(own), 1)


def _weigh_meanings(rows: Sequence[Row], meanings: Meanings, usual: float) -> list[float]:
    """Give the evidence for each row. An unread one counts as a little worse than the worst."""
    source = rows[0].original

    def weigh(meaning: Meaning) -> float:
        parse = meaning.parse or source
        return (
            _LIKENESS * (meaning.likeness - usual)
            + _OTHER_INTENT * (source.intent is not None and parse.intent != source.intent)
            + _OTHER_CONCEPTS * (_list_labels(parse) != _list_labels(source))
        )

    found = (meanings.get((source.text, row.text)) for row in rows)
    known = [weigh(meaning) if meaning else None for meaning in found]
    unread = min((each + _UNREAD for each in known if each is not None), default=0.0)
    return [unread if each is None else each for each in known]


def _list_labels(row: Utterance) -> list[str]:
    return sorted(span.label for span in row.spans)
