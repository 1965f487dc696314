"""The value of a number, an amount, a duration or a time, and where a text has one.

Every word must be accounted for, since no value is better than a wrong one.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from slu_port.core.errors import SettingsError
from slu_port.core.languages import language_tag
from slu_port.lang.spelled import write_number
from slu_port.values.times import read_time
from slu_port.values.vocabulary import SECONDS, Piece, split_pieces

KINDS = ("number", "amount", "duration", "time")
_MOST_PIECES = 16
_PATIENCE = 5
"""How many pieces that make no sense yet are read in search of a longer quantity."""
_MARKS = {"filler", "and"}
_COUNTS = {"number", "clock", "fraction", "o_clock"}
_AMID_HANGUL = re.compile("(?<=[가-힣])[가-힣]")
_standardise = lru_cache(maxsize=256)(language_tag)


class Quantity(NamedTuple):
    """A quantity at `text[start:end]`, with its value as `resolve` writes it."""

    start: int
    end: int
    value: str
    unit: str | None = None
    """An amount's currency, a duration's least unit, a time's grain, or `ordinal`."""


def resolve(text: str, kind: str, language: str, now: datetime | None = None) -> str | None:
    """Give the value of a text that is one `number`, `amount`, `duration` or `time`, or None.

    Values look like `-12.5` (an amount's too), `5400` (seconds), `2027-01-03` or
    `2027-01-03T18:30`. A time is relative to `now`, which is this machine's clock by default.
    """
    if kind not in KINDS:
        raise SettingsError(f"{kind!r} is not a kind of quantity; choose from {', '.join(KINDS)}")
    found = read_quantity(text, kind, _standardise(language), now)
    return found.value if found and is_definite(found, kind) else None


def is_definite(found: Quantity, kind: str) -> bool:
    """Whether the value says it all. `next week` is not its first day."""
    return kind != "time" or SECONDS[found.unit or ""] <= SECONDS["day"]


def read_quantity(
    text: str, kind: str, language: str, now: datetime | None = None
) -> Quantity | None:
    """Read a text that is one quantity and no more."""
    pieces = split_pieces(text, language, kind)
    if kind == "number":  # as in `50%` and `3.`
        pieces = [each for each in pieces if each.senses or text[each.start].isalnum()]
    return _read(pieces, kind, language, now or datetime.now())


def find_quantities(
    text: str, kind: str, language: str, now: datetime | None = None
) -> list[Quantity]:
    """Find the longest quantities of one kind, from left to right."""
    pieces, found, first = split_pieces(text, language, kind), list[Quantity](), 0
    now = now or datetime.now()
    while first < len(pieces):
        best, length = None, 0
        for size in range(1, min(_MOST_PIECES, len(pieces) - first) + 1):
            run = pieces[first : first + size]
            if not (run[-1].senses and _may_start(run[0])) or size > length + _PATIENCE:
                break
            if _stands_alone(run, kind, text) and (quantity := _read(run, kind, language, now)):
                best, length = quantity, size
        before, after = (
            pieces[max(first - 3, 0) : first],
            pieces[first + length : first + length + 2],
        )
        if best and kind == "time" and any(map(_changes_time, (*before, *after))):
            best = None
        if best and not (kind == "number" and _is_mere_syllable(best, text, language)):
            found.append(best)
        first += length or 1
    return found


def _is_mere_syllable(number: Quantity, text: str, language: str) -> bool:
    """Whether a Korean number word is part of another word, as 조 (trillion) is in 조금 (a bit)."""
    if _AMID_HANGUL.match(text, number.start):
        return True
    is_one = (
        _AMID_HANGUL.match(text, number.end) and not text[number.start : number.end - 1].isalpha()
    )
    return bool(is_one) and not read_quantity(
        text[number.start : number.end + 1], "duration", language
    )


def _changes_time(piece: Piece) -> bool:
    """Whether a time near this piece is only part of one, as in `half past 3 pm`."""
    roles = {"fraction", "month", "weekday", "weekday_shift", "shift", "period", "clock"}
    return "filler" not in piece.senses and not roles.isdisjoint(piece.senses)


def _may_start(piece: Piece) -> bool:
    """Whether a quantity amid other words may start here. German's `so` is seldom Sunday."""
    roles = piece.senses.keys()
    return bool(roles & {"number", "ordinal", "at", "direction", "sign"} or not roles & _MARKS)


def _stands_alone(run: Sequence[Piece], kind: str, text: str) -> bool:
    """Whether words are a quantity even amid others, as `may`, `5` and `hour` are not."""
    first, last = run[0].senses, run[-1].senses
    if kind == "number":  # `5m` is mostly metres or minutes
        return len(run) == 1 or (run[0].end == run[1].start and last.get("scale") == 1_000)
    if kind == "amount":
        shape = "".join(_name_part_of_amount(piece, text) for piece in run)
        return re.fullmatch(r"(S[Nn]K?|[Nn]K?F?[SC])(&?N)?", shape) is not None
    words = [piece for piece in run if piece.senses.keys() - _MARKS - {"at", "direction"}]
    if all(piece.senses.keys() & {"number", "ordinal"} for piece in words):
        return bool(words) and "at" in first and "number" in last
    if "filler" in last and not (
        len(run) > 1 and run[-1] in words and run[-2].senses.keys() & _COUNTS
    ):
        return False
    if kind == "duration":  # only a fraction needs small words, as in `half an hour`
        has_words = any(text[p.start].isalpha() and p.senses.keys() == {"filler"} for p in run)
        has_fraction = any("fraction" in piece.senses for piece in run)
        return len(words) > 1 and "and" not in last and (has_fraction or not has_words)
    if len(words) == 1 and words[0].senses.keys() & {"month", "weekday"}:
        name = text[words[0].start : words[0].end]
        return run[-1] is words[0] and " " not in name and len(name.encode()) > 3
    return "and" not in last


def _name_part_of_amount(piece: Piece, text: str) -> str:
    """Name a piece by a letter: a Number (`n` below ten), a Sign, a Currency's name, or a Filler."""
    senses = piece.senses
    if "number" in senses:
        return "N" if senses["number"] >= 10 else "n"
    if "sign" in senses:  # `TRY 5` is an amount, and `try 5` is not
        if senses["sign"] or text[piece.start : piece.end].isupper():
            return "S"
    elif "currency" in senses:
        return "C"
    return (
        "K" if "scale" in senses else "&" if "and" in senses else "F" if "filler" in senses else "?"
    )


def _read(pieces: Sequence[Piece], kind: str, language: str, now: datetime) -> Quantity | None:
    if not 0 < len(pieces) <= _MOST_PIECES:
        return None
    start, end = pieces[0].start, pieces[-1].end
    if kind != "time":
        readers = {"number": _read_number, "amount": _read_amount, "duration": _read_duration}
        found = readers[kind](pieces)
        return found and Quantity(start, end, write_number(found[0]), found[1])
    if not (moment := read_time(pieces, language, now)):
        return None
    has_clock = SECONDS[moment.grain] < SECONDS["day"]
    written = moment.start.isoformat()[: len("2027-01-03T18:30" if has_clock else "2027-01-03")]
    return Quantity(start, end, written, moment.grain)


_Reading = tuple[Decimal, str | None] | None


def _read_number(pieces: Sequence[Piece]) -> _Reading:
    match [piece.senses for piece in pieces]:
        case [{"number": value}]:
            return value, None
        case [{"ordinal": value}]:
            return value, "ordinal"
        case [{"number": value}, {"scale": scale}]:
            return value * scale, None
    return None


def _read_amount(pieces: Sequence[Piece]) -> _Reading:
    senses = [each.senses for each in pieces if each.senses.keys() - _MARKS]
    match senses:
        case [*before, {"number": count}, {"scale": scale}]:
            senses = [*before, {"number": count * scale}]
        case [{"number": count}, {"scale": scale}, *after]:
            senses = [{"number": count * scale}, *after]
    match senses:
        case [{"currency": code}, {"number": value}, *rest]:
            pass
        case [{"number": value}, {"currency": code}, *rest]:
            pass
        case [{"number": value}] if all(each.senses for each in pieces):
            mark = pieces[-1].senses.get("filler", "")
            return None if len(mark) == 1 and mark.isalpha() else (value, None)  # `50c` is not 50
        case _:
            return None
    # CLDR has no words for cents, so any one word may follow them.
    unknown = [each for each in pieces if not each.senses]
    match rest:
        case [] if not unknown:
            return value, code
        case [{"number": cents}] if value % 1 == cents % 1 == 0 <= value and 0 < cents < 100:
            is_last_word = unknown == pieces[len(pieces) - len(unknown) :]
            if is_last_word and all(one.end == other.start for one, other in pairwise(unknown)):
                return value + cents / 100, code
    return None


def _read_duration(pieces: Sequence[Piece]) -> _Reading:
    """Add up counts of ever smaller units, as in `an hour and a half` or `2 hours 10`."""
    total, last = Decimal(), None
    whole = count = None  # in `one and three quarters`, 1 and then 3
    for senses in (piece.senses for piece in pieces):
        if "unit" in senses and (count or whole or "one" in senses or "number" not in senses):
            unit = senses["unit"]
            if count is whole is None and "one" not in senses:
                if "filler" in senses:
                    continue
                return None
            if last and SECONDS[unit] >= SECONDS[last]:
                return None
            if whole and count and count >= 1:  # `six and nine hours`
                return None
            units = Decimal(1) if count is whole is None else (whole or 0) + (count or 0)
            total += units * SECONDS[unit]
            last, whole, count = unit, None, None
        elif "fraction" in senses:  # `two halves` are rare, and `two half` is two and a half
            is_multiple = count is not None and count * senses["fraction"] < 1
            whole, count = (
                (whole, count * senses["fraction"])
                if is_multiple
                else (whole or count, senses["fraction"])
            )
        elif "number" in senses and senses["number"] >= 0:
            if count is not None and (count >= 1 or senses["number"] != 1):  # `half of one hour`
                return None
            count = senses["number"] if count is None else count
        elif "and" in senses and count is not None and whole is None:
            whole, count = count, None
        elif not senses.keys() & _MARKS:
            return None
    if last is None or whole is not None:
        return None
    if count is not None and count < 1:
        total += count * SECONDS[last]
    elif count is not None:
        if last not in ("hour", "minute") or count >= 60:
            return None
        total += count * SECONDS[last] / 60
    return total, last
