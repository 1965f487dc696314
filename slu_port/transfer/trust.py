"""How far to trust each translation, from evidence that needs no reference.

Two things are weighed apart. Signs of an error, such as a lost negation, count against any row.
Closeness to the source and to the other translators is all that vouches for a rule-based row. A
person or a neural model departs from both to be idiomatic, so there it only orders the rows.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz.distance import Indel

from slu_port.core.arrays import Floats
from slu_port.core.languages import base_language
from slu_port.core.rows import Origin, Row, group_rows
from slu_port.core.utterance import Utterance
from slu_port.lang.identifying import is_in_another_language
from slu_port.lang.numbers import write_in_digits
from slu_port.lang.tokens import fold, spoken_words
from slu_port.lang.words import has_negation
from slu_port.translators.engine import Grade
from slu_port.translators.shield.translator import Shielded

# Closeness places a row within its author's range. A table's is above any rule-based row, and a
# neural translator's is wide enough to order the review sheet.
_RULE_BASED_RANGE, _FLUENT_RANGE, _TABLE_RANGE = (0.0, 0.9), (0.7, 1.0), (0.9, 1.0)

# Each sign gives odds of an error, and they add up. Good rows seldom reach these even odds.
_EVEN_RIVAL_LEAD, _EVEN_CONFIDENCE = 0.2, 0.8
_NOT_THE_LANGUAGE, _MOST_WORDS_KEPT = 20.0, 0.75
_UNTRANSLATED_ODDS, _WORDS_TAKEN_AS_CHANGED = 0.02, 20
# A person who leaves out a negation or a number has mostly found an idiom: `me da igual`.
_LOST_DETAIL, _LOST_IN_TABLE = 2.0, 0.75

# Closeness is in log odds, and counts from what is usual in the corpus, since that differs by
# language pair and translator. The weights follow each sign's bearing on chrF.
_USUAL = 2.5
_AGREEMENT, _LIKENESS, _UNTRANSLATED = 9.0, 14.0, -4.0
_OTHER_INTENT, _OTHER_CONCEPTS = -1.5, -0.5
_UNREAD = -0.5
_MIN_TELLING_CHARS = 3
_COMPARED_CHARS = 300
_PAIRS_AT_ONCE = 2_000
_DIGITS = re.compile(r"[1-9]\d*")


class Meaning(NamedTuple):
    """What the encoder, and a model of the source language, make of a translation."""

    likeness: float
    """The cosine of its meaning and its source's."""
    parse: Utterance | None
    rival_lead: float = 0.0
    """How much nearer it is to another source. An idiom is far from its own, but near no other."""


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
        # A table slips by a few rows, so the rivals in one batch are enough.
        cosines = embed(texts) @ embed(sources).T
        own, leads = cosines.diagonal(), cosines.max(1) - cosines.diagonal()
        parses = parse(texts) if parse else [None] * len(batch)
        meanings |= dict(
            zip(batch, map(Meaning, own.tolist(), parses, leads.tolist()), strict=True)
        )
    return meanings


def list_fluent(translators: Sequence[Shielded]) -> list[str]:
    """Name the translators that are not rule-based."""
    return [each.name for each in translators if each.route.grade < Grade.RULES]


def weigh_rows(
    table: Sequence[Row],
    meanings: Meanings,
    *,
    fluent: Collection[str] = (),
    verbatim: Collection[str] = (),
) -> list[Row]:
    """Lower the trust of each translated example by the doubts about its words.

    `fluent` is from `list_fluent`. A user's table need not be named.
    `verbatim` names the labels whose values are kept or replaced, and so are no translations.
    """
    rows = (row for row in table if row.is_translation and row.kind == "utterance")
    groups = [group.rows for group in group_rows(rows)]
    languages = {row.source: row.language for row in table if row.origin == Origin.SOURCE}
    strays = _find_in_other_languages([row for own in groups for row in own])
    agreements = list(map(_measure_agreement, groups))
    usual_agreement = median([a for own in agreements for a in own if a is not None] or [0])
    usual_likeness = median([meaning.likeness for meaning in meanings.values()] or [0])
    tellings = [_list_telling_words(own[0].original) for own in groups]
    usually_kept = _measure_usually_kept(groups, tellings)
    weighed = {}
    for own, agreed, telling in zip(groups, agreements, tellings, strict=True):
        source = own[0].original
        said = " ".join(text for text, s in source.segments() if not (s and s.label in verbatim))
        is_negated = has_negation(said, languages.get(source, "und"))
        evidence = _weigh_meanings(own, meanings, usual_likeness)
        for row, agreement, (closeness, error) in zip(own, agreed, evidence, strict=True):
            closeness += _USUAL + _UNTRANSLATED * _measure_share(telling, row.text)
            closeness += 0 if agreement is None else _AGREEMENT * (agreement - usual_agreement)
            untranslated = _weigh_kept_words(row, telling, usually_kept)
            error += _NOT_THE_LANGUAGE if row in strays else untranslated
            loses_negation = bool(is_negated) and has_negation(row.text, row.language) is False
            for_each_loss = _LOST_IN_TABLE if row.origin == Origin.TABLE else _LOST_DETAIL
            error += for_each_loss * (loses_negation + _loses_numbers(said, row))
            low, high = _choose_range(row, fluent)
            trust = (low + (high - low) / (1 + math.exp(-closeness))) / (1 + error)
            weighed[row] = replace(row, trust=round(row.trust * trust, 3))
    return [weighed.get(row, row) for row in table]


def _choose_range(row: Row, fluent: Collection[str]) -> tuple[float, float]:
    if row.method == "segments":  # pieces that were translated apart make no idiom
        return _RULE_BASED_RANGE
    if row.origin == Origin.TABLE:
        return _TABLE_RANGE
    return _FLUENT_RANGE if row.translator in fluent else _RULE_BASED_RANGE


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
    words = spoken_words(_join_outside_spans(source))
    return {word for word in words if len(word) >= _MIN_TELLING_CHARS and word.isalpha()}


def _join_outside_spans(row: Utterance) -> str:
    return " ".join(text for text, span in row.segments() if not span)


def _count_kept(row: Row, telling: set[str]) -> int:
    return len(telling.intersection(spoken_words(row.text)))


def _measure_usually_kept(groups: Sequence[Sequence[Row]], tellings: Sequence[set[str]]) -> float:
    """Measure the share of words that translated rows keep, which is high in kindred languages."""
    kept, total = 1, _WORDS_TAKEN_AS_CHANGED
    for rows, telling in zip(groups, tellings, strict=True):
        for count in (_count_kept(row, telling) for row in rows):
            if count <= _MOST_WORDS_KEPT * len(telling):
                kept, total = kept + count, total + len(telling)
    return kept / total


def _weigh_kept_words(row: Row, telling: set[str], usually_kept: float) -> float:
    """Give the odds that a row which keeps most of its words was not translated.

    One word alone may be a loan.
    """
    if (kept := _count_kept(row, telling)) <= max(1, _MOST_WORDS_KEPT * len(telling)):
        return 0.0
    return _UNTRANSLATED_ODDS / max(usually_kept**kept, _UNTRANSLATED_ODDS / _NOT_THE_LANGUAGE)


def _find_in_other_languages(rows: Sequence[Row]) -> set[Row]:
    """Find the rows that are not in their language.

    If most of a translator's seem so, it writes a variety that the identifier does not know.
    """
    found = [
        r for r in rows if is_in_another_language(_join_outside_spans(r.utterance), r.language)
    ]
    strays, totals = (Counter(row.translator for row in own) for own in (found, rows))
    return {row for row in found if 2 * strays[row.translator] <= totals[row.translator]}


def _loses_numbers(source: str, row: Row) -> bool:
    """Whether none of the source's numbers is left. Some may go, as `2:30` is `dos y media`."""
    if not (numbers := set(_DIGITS.findall(fold(source)))):
        return False
    in_digits = write_in_digits(row.text, base_language(row.language))
    return numbers.isdisjoint(_DIGITS.findall(fold(f"{row.text} {in_digits}")))


def _measure_share(words: set[str], translation: str) -> float:
    """Measure the share of a translation's words that are among these."""
    own = spoken_words(translation)
    return sum(word in words for word in own) / max(len(own), 1)


def _weigh_meanings(
    rows: Sequence[Row], meanings: Meanings, usual: float
) -> list[tuple[float, float]]:
    """Give each row's closeness and odds of an error. An unread one is worse than the worst."""
    source = rows[0].original

    def weigh(meaning: Meaning) -> tuple[float, float]:
        parse = meaning.parse or source
        has_other_intent = source.intent not in (None, parse.intent)
        closeness = (
            _LIKENESS * (meaning.likeness - usual)
            + _OTHER_INTENT * has_other_intent
            + _OTHER_CONCEPTS * (_list_labels(parse) != _list_labels(source))
        )
        sure = _to_odds(parse.intent_confidence or 0) / _to_odds(_EVEN_CONFIDENCE)
        return closeness, has_other_intent * sure + (meaning.rival_lead / _EVEN_RIVAL_LEAD) ** 4

    found = [meanings.get((source.text, row.text)) for row in rows]
    known = {meaning: weigh(meaning) for meaning in found if meaning}
    unread = (
        min((closeness + _UNREAD for closeness, _ in known.values()), default=0.0),
        max((error for _, error in known.values()), default=0.0),
    )
    return [known[meaning] if meaning else unread for meaning in found]


def _to_odds(chance: float) -> float:
    return chance / max(1 - chance, 1e-3)


def _list_labels(row: Utterance) -> list[str]:
    return sorted(span.label for span in row.spans)
