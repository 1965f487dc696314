"""Splits a text into the pieces of which quantities are made: numbers, units, months and so on.

The words come from CLDR, by way of Babel, and from the tables of dateparser and OVOS.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple

import regex
from babel import Locale
from babel.core import get_global
from babel.numbers import get_territory_currencies

from slu_port.lang.inflection import Vocabulary
from slu_port.lang.numbers import AT_ONE_O_CLOCK, BEFORE_CENTS
from slu_port.lang.phrases import Phrases, fold_in_place, is_word_edge, to_key
from slu_port.lang.spelled import find_conjunction, open_locale, open_reader
from slu_port.lang.tokens import Spelling

SECONDS = {
    "year": 365 * 86_400,
    "month": 30 * 86_400,
    "week": 7 * 86_400,
    "day": 86_400,
    "hour": 3_600,
    "minute": 60,
    "second": 1,
}
MARKS = frozenset({"filler", "and"})
"""The roles of words that add nothing to a value."""
SCALES = {"k": 1_000, "m": 1_000_000}
_SURE_SCALE = re.compile(r"(?<=\d)[kKM]")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WIDTHS = ("", "-short", "-narrow")
_CLOCK = re.compile(r"(?<!\d[.:])(\d\d?)(?:[:.h](\d\d))(?::\d\d)?(?![.:/]?\d)", re.ASCII)
_DATE = re.compile(r"(?<!\d[./-])(\d{1,4})([./-])(\d\d?)(?:\2(\d{1,4}))?(?![.:/-]?\d)", re.ASCII)
_SHORT_WORD = regex.compile(r"[\p{Ll}\p{Arabic}\p{Hebrew}]{1,2}|[\p{P}°]")
_LEAST_INFLECTED = 4
_TOO_LARGE = 10**18
"""Such a number is an unknown piece. Times a scale or a year, a lesser one fits in a `Decimal`."""

Senses = dict[str, Any]
"""What a piece may be, by role, as in `{"ordinal": 2, "unit": "second"}`."""
_Entries = Iterator[tuple[str, str, Any]]
"""Phrases, each with a role and its meaning in that role."""


class Piece(NamedTuple):
    """A word or phrase at `text[start:end]`. An unknown one has no senses."""

    start: int
    end: int
    senses: Senses


def split_pieces(text: str, language: str, kind: str) -> list[Piece]:
    """Split a text into the longest pieces that a quantity of this kind may have."""
    folded, offsets = fold_in_place(text)
    for_numbers = open_reader(language).hide_lookalikes(text, folded, offsets)
    pieces, start = list[Piece](), 0
    while start < len(folded):
        if folded[start] == " ":
            start += 1
            continue
        follows_number = bool(pieces) and "number" in pieces[-1].senses
        found = _list_readings(folded, for_numbers, start, language, kind, follows_number)
        end = next(end for end in range(start + 1, len(folded) + 1) if is_word_edge(folded, end))
        if end >= max(found, default=0) and kind != "number":
            word = Spelling.of(language).lower(text[offsets[start] : offsets[end]])
            found[end] = _guess_senses(word, language, kind, end in found) | found[end]
        end = max(found, default=end)
        pieces.append(Piece(offsets[start], offsets[end], found[end]))
        start = end
    if not any("currency" in each.senses for each in pieces):
        for piece in pieces:  # `5 m` and `5m` are mostly metres or minutes, unlike `5k` and `5M`
            if not _SURE_SCALE.match(text, piece.start):
                piece.senses.pop("scale", None)
    return pieces


def _list_readings(
    text: str, for_numbers: str, start: int, language: str, kind: str, follows_number: bool
) -> dict[int, Senses]:
    """List what may start at a place in a folded text, by where it would end."""
    phrases, reader = _open_phrases(language, kind), open_reader(language)
    found = defaultdict[int, Senses](dict)

    def match_phrases(offset: int) -> Iterator[tuple[int, Senses]]:
        return (each for each in phrases.match(text, offset, " -'.") if is_word_edge(text, each[0]))

    for end, senses in match_phrases(start):
        found[end] |= senses
    number = reader.read(for_numbers, start)
    if number and number.is_ordinal and (count := reader.read(for_numbers, start, ordinals=False)):
        units = _open_phrases(language, "unit").match(text[count.end : number.end].strip(" -"), 0)
        if not text[start].isdigit() and any(end > 2 for end, _ in units):
            number = count  # `twenty second timer`
    # After a number, `minus` is no sign, and `segundos` is no ordinal.
    is_other = number and (number.value < 0 or (number.is_ordinal and kind == "number"))
    if number and not (follows_number and is_other):
        role = "ordinal" if number.is_ordinal else "number"
        found[number.end] |= {role: number.value} if abs(number.value) < _TOO_LARGE else {}
    if kind == "time" and (clock := _CLOCK.match(text, start)):
        found[clock.end()]["clock"] = clock[1], clock[2]
    if kind == "time" and (date := _DATE.match(text, start)):
        found[date.end()]["date"] = tuple(filter(None, date.group(1, 3, 4)))
    return found


@lru_cache(maxsize=1 << 14)
def _guess_senses(word: str, language: str, kind: str, is_known: bool) -> Senses:
    """Guess at a word that no table has: it may be a fraction, a particle or an inflected form."""
    if word.isalpha() and (fraction := read_fraction(word, language)):
        return {"fraction": fraction}
    if _SHORT_WORD.fullmatch(word):
        return {"filler": word}
    if is_known:
        return {}
    bases = _open_vocabulary(language, kind).find_bases(word)
    senses = (each for base in bases for each in _open_phrases(language, kind)[base].items())
    return {role: meaning for role, meaning in senses if role not in ("filler", "one", "sign")}


def is_large_word(piece: Piece, text: str) -> bool:
    """Whether a piece is a number in words of a thousand or more, which may have a factor."""
    return text[piece.start].isalpha() and piece.senses.get("number", 0) >= 1_000


def read_fraction(word: str, language: str) -> Decimal | None:
    """Read `half` and `quarter`, which CLDR lacks. Rarer fractions are mostly ordinals as well."""
    from ovos_number_parser import is_fractional

    with suppress(NotImplementedError):
        if (value := is_fractional(word, language.partition("-")[0])) in (0.25, 0.5, 0.75):
            return Decimal(value)
    return None


@cache
def _open_phrases(language: str, kind: str) -> Phrases[Senses]:
    phrases = Phrases[Senses]()
    for phrase, role, meaning in _list_entries(language, kind):
        key = to_key(phrase)
        is_initial = len(key) == 1 and key.isascii()  # Spanish's `a` is seldom a year
        if not (is_initial and role == "unit" and meaning in ("year", "month")):
            phrases.add(key, {}).setdefault(role, meaning)
    return phrases


@cache
def _open_vocabulary(language: str, kind: str) -> Vocabulary:
    keys = {key for key in _open_phrases(language, kind) if len(key) >= _LEAST_INFLECTED}
    return Vocabulary(keys, Spelling.of(language))


def _list_entries(language: str, kind: str) -> _Entries:
    locale = open_locale(language)
    if kind in ("unit", "duration", "time"):
        yield from _list_units(locale)
    if kind in ("number", "amount"):
        yield from ((letter, "scale", scale) for letter, scale in SCALES.items())
    if kind == "amount":
        for each in (locale, Locale("en"), Locale("root")):  # `$` and `US$` are used anywhere
            yield from _list_currencies(each)
        yield BEFORE_CENTS.get(locale.language, ""), "and", None
    if kind == "time":
        yield from _list_calendar(locale)
        yield from _list_times_of_day(locale)
    if kind in ("duration", "time"):
        words = _list_dateparser_words(locale)
        yield from (each for each in words if kind == "time" or each[1] in ("unit", "filler"))
    if kind != "unit":
        yield find_conjunction(locale), "and", None


def _list_units(locale: Locale) -> _Entries:
    for unit in reversed(SECONDS):  # `m` is rather a minute than a month
        for width, patterns in locale._data["unit_patterns"].get(f"duration-{unit}", {}).items():
            for count, pattern in patterns.items():
                if count != "per" and "{0}" in pattern:
                    yield pattern.format(""), "unit", unit
                    if (width, count) == ("long", "one"):
                        yield pattern.format(""), "one", unit


def _list_currencies(locale: Locale) -> _Entries:
    """List the names and symbols of currencies, and the nouns in those names, such as `dollar`."""
    tenures = chain(*get_global("territory_currencies").values())
    codes = sorted({code for code, _, ended, is_tender in tenures if is_tender and not ended})
    # A bare `dollar` or `pound` is the country's own if it has one, and else the best known.
    likely = get_global("likely_subtags").get(locale.language, "").rpartition("_")[2]
    usual = [*get_territory_currencies(locale.territory or likely), "USD", "GBP", "EUR"]
    names = list[tuple[str, str]]()
    for code in codes:
        plurals = locale._data["currency_names_plural"].get(code, {}).values()
        names += [(name, code) for name in (locale.currencies.get(code), *plurals) if name]
        for sign in (locale.currency_symbols.get(code, code), code):
            yield sign, "currency", code
            yield sign, "sign", code in usual or not sign.isalpha()  # whether its case is free
    yield from ((name, "currency", code) for name, code in names)
    words = [(regex.findall(r"[\p{L}\p{M}]+", name.lower()) or [""], code) for name, code in names]
    # The nouns are at that end of the names where one word is commonest.
    side = max((0, -1), key=lambda n: max(Counter(w[n] for w, _ in words).values(), default=0))
    owners = defaultdict[str, set[str]](set)
    for each, code in words:
        owners[each[side]].add(code)
    for noun, own in owners.items():
        only = min(own) if len(own) == 1 else None
        yield noun, "currency", next((code for code in usual if code in own), only)


def _list_calendar(locale: Locale) -> _Entries:
    for role, names in (("month", locale.months), ("weekday", locale.days)):
        for context in names.values():
            for width in context.keys() & {"wide", "abbreviated"}:
                yield from ((name, role, number) for number, name in context[width].items())
    fields: Mapping[str, Any] = locale._data["date_fields"]
    for field in (*SECONDS, *_WEEKDAYS):
        for entry in (fields.get(field + width, {}) for width in _WIDTHS):
            relative = entry.get("relative", {})
            for step, phrase in relative.items():
                if [*relative.values()].count(phrase) > 1:
                    continue  # Hindi has one word for yesterday and tomorrow
                if field in SECONDS:
                    yield phrase, "shift", (field, step)
                else:
                    yield phrase, "weekday_shift", (_WEEKDAYS.index(field), step)
    for name in ("week", "month"):  # their phrases start with `this`, `next` or `the`
        for phrase in fields.get(name, {}).get("relative", {}).values():
            yield from ((word, "relative", None) for word in phrase.split()[:1])
    for unit in SECONDS:
        for tense, sign in (("future", 1), ("past", -1)):
            for pattern in fields.get(unit, {}).get(tense, {}).values():
                before, _, after = pattern.partition("{0}")
                yield before, "direction", sign
                yield after, *(("unit", unit) if before else ("directed_unit", (unit, sign)))


def _list_times_of_day(locale: Locale) -> _Entries:
    hours = {"am": (0, 12), "pm": (12, 24)}
    for period, (rule, *_) in locale.day_period_rules.get(None, {}).items():
        first, last = (int(rule.get(edge, rule.get("at", 0))) for edge in ("from", "before"))
        hours[period] = first // 3_600, last // 3_600
    for context in locale.day_periods.values():
        for names in (context.get(width, {}) for width in ("wide", "abbreviated")):
            yield from ((names[each], "period", hours[each]) for each in names if each in hours)
            parts = (names[each] for each in names.keys() - {"am", "pm"})
            yield from ((name, "countable", None) for name in parts if name.isalpha())
    yield from ((name, "period", hours[name]) for name in ("am", "pm"))
    for skeleton, role in (("H", "o_clock"), ("d", "day_mark")):
        yield re.sub(r"^[Hd]+", "", str(locale.datetime_skeletons.get(skeleton, ""))), role, None
    yield from ((word, "at", None) for word in _list_at_words(locale))
    if word := AT_ONE_O_CLOCK.get(locale.language):
        yield from ((word, "at", 1), (word, "filler", None))


def _list_at_words(locale: Locale) -> list[str]:
    """List the words that CLDR puts between a date and its time."""
    joining = locale._data.get("datetime_formats_relative", {}).get("long", "")
    return re.findall(r"'([^']+)'", joining)


def _list_dateparser_words(locale: Locale) -> _Entries:
    """List the colloquial words that dateparser's contributors have added to CLDR's."""
    try:
        words = import_module(f"dateparser.data.date_translation_data.{locale.language}").info
    except ModuleNotFoundError as error:
        if error.name == "dateparser":
            raise
        return
    weekdays = [name.lower() for name in Locale("en").days["format"]["wide"].values()]
    roles = {
        **{unit: ("unit", unit) for unit in reversed(SECONDS)},
        **{name: ("weekday", _WEEKDAYS.index(name[:3])) for name in weekdays},
        **{"in": ("direction", 1), "ago": ("direction", -1), "skip": ("filler", None)},
    }
    for name, (role, meaning) in roles.items():
        # It does not tell `3時`, three o'clock, from three hours.
        own = (word for word in words.get(name, ()) if role != "unit" or len(word) > 1)
        yield from ((word, role, meaning) for word in own)
    if not _list_at_words(locale):  # then the word for `at` is among those that dateparser skips
        others = {*words.get("pertain", ()), *words.get("in", ()), find_conjunction(locale)}
        skipped = (word for word in words["skip"] if word[0].isalpha() and word not in others)
        for phrase in skipped:
            yield phrase, "at", None
            yield from ((word, "filler", None) for word in phrase.split()[1:])  # `las 6:30`
