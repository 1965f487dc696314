"""The value of a number, an amount, a duration or a time.

Every word must be accounted for, since no value is better than a wrong one.
"""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from slu_port.core.errors import SettingsError
from slu_port.core.languages import language_tag
from slu_port.lang.spelled import write_number
from slu_port.values.pieces import MARKS, SECONDS, Piece, split_pieces
from slu_port.values.times import read_time

KINDS = ("number", "amount", "duration", "time")
MOST_PIECES = 16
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
    text: str, kind: str, language: str, now: datetime | None = None, on: datetime | None = None
) -> Quantity | None:
    """Read a text that is one quantity and no more. A bare hour is `on` that day, if given."""
    pieces = split_pieces(text, language, kind)
    if kind == "number":  # as in `50%` and `3.`
        pieces = [each for each in pieces if each.senses or text[each.start].isalnum()]
    return read_pieces(pieces, kind, language, now or datetime.now(), on)


def read_pieces(
    pieces: Sequence[Piece], kind: str, language: str, now: datetime, on: datetime | None = None
) -> Quantity | None:
    """Read pieces that are one quantity and no more."""
    if not 0 < len(pieces) <= MOST_PIECES:
        return None
    start, end = pieces[0].start, pieces[-1].end
    if kind != "time":
        readers = {"number": _read_number, "amount": _read_amount, "duration": _read_duration}
        found = readers[kind](pieces)
        return found and Quantity(start, end, write_number(found[0]), found[1])
    if not (moment := read_time(pieces, language, now, on)):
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
    senses = [each.senses for each in pieces if each.senses.keys() - MARKS]
    match senses:
        case [*before, {"number": count}, {"scale": scale}]:
            senses = [*before, {"number": count * scale}]
        case [{"number": count}, {"scale": scale}, *after]:
            senses = [{"number": count * scale}, *after]
    match senses:
        case [{"currency": code, "sign": _}, {"number": value}, *rest]:  # not `a dollar fifty`
            pass
        case [{"number": value}, {"currency": code}, *rest]:
            pass
        case [{"number": value}] if all(each.senses for each in pieces):
            has_letters = any(each.senses.get("filler", "").isalpha() for each in pieces)
            return None if has_letters else (value, None)  # as in `50c`, `5 kg` and `A12`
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
        elif not senses.keys() & MARKS:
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
