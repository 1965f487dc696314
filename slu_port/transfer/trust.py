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

from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions
from slu_port.lang.tokens import spoken_words

_USUAL = 2.5
_AGREEMENT, _LIKENESS, _UNTRANSLATED = 9.0, 14.0, -4.0
_OTHER_INTENT, _OTHER_CONCEPTS = -1.5, -0.5
_UNREAD = -0.5
_MIN_TELLING_CHARS = 3
_COMPARED_CHARS = 300


class Reading(NamedTuple):
    """What the encoder, and a model of the source language, make of a translation."""

    likeness: float
    """The cosine of its meaning and its source's."""
    parse: Utterance


Readings = Mapping[tuple[str, str], Reading]
"""By the source's text and the translation's."""


def weighed(utterances: Sequence[Versions], readings: Readings) -> list[Versions]:
    """Each version's trust in its labels, lowered by the doubts about its words."""
    agreements = [_agreements(each.targets) for each in utterances]
    usual_agreement = median([a for own in agreements for a in own if a is not None] or [0])
    usual_likeness = median([reading.likeness for reading in readings.values()] or [0])

    def weigh(each: Versions, agreed: list[float | None]) -> Versions:
        assert each.source is not None
        left_over = _left_over(each.source)
        read = _meaning_evidence(each.source, each.targets, readings, usual_likeness)
        targets = []
        for version, agreement, meaning in zip(each.targets, agreed, read, strict=True):
            odds = _USUAL + meaning + _UNTRANSLATED * left_over(version.row.text)
            odds += 0 if agreement is None else _AGREEMENT * (agreement - usual_agreement)
            targets.append(replace(version, trust=round(version.trust / (1 + math.exp(-odds)), 3)))
        return Versions(each.source, tuple(targets))

    return list(map(weigh, utterances, agreements))


def _agreements(versions: Sequence[Version]) -> list[float | None]:
    """Each version's mean likeness in spelling to the other translators' best."""
    texts = [version.row.text[:_COMPARED_CHARS].lower() for version in versions]
    best = {v.translator: text for v, text in reversed(list(zip(versions, texts, strict=True)))}
    if len(best) < 2:
        return [None] * len(versions)
    return [
        fmean(Indel.normalized_similarity(text, best[n]) for n in best if n != version.translator)
        for version, text in zip(versions, texts, strict=True)
    ]


def _left_over(source: Utterance) -> Callable[[str], float]:
    """The share of a translation's words that stand as in the source, other than its values."""
    between = " ".join(text for text, span in source.segments() if not span)
    words = {w for w in spoken_words(between) if len(w) >= _MIN_TELLING_CHARS and w.isalpha()}

    def share(translation: str) -> float:
        said = spoken_words(translation)
        return sum(word in words for word in said) / max(len(said), 1)

    return share


def _meaning_evidence(
    source: Utterance, versions: Sequence[Version], readings: Readings, usual: float
) -> list[float]:
    """A version that was not read counts as a little worse than the worst that was."""

    def evidence(reading: Reading) -> float:
        likeness, parse = reading
        return (
            _LIKENESS * (likeness - usual)
            + _OTHER_INTENT * (source.intent is not None and parse.intent != source.intent)
            + _OTHER_CONCEPTS * (_labels(parse) != _labels(source))
        )

    found = (readings.get((source.text, version.row.text)) for version in versions)
    known = [evidence(reading) if reading else None for reading in found]
    unread = min((each + _UNREAD for each in known if each is not None), default=0.0)
    return [unread if each is None else each for each in known]


def _labels(row: Utterance) -> list[str]:
    return sorted(span.label for span in row.spans)
