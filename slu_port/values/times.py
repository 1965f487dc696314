"""Puts the pieces of a date or a time together, in any order. They must not contradict."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice, product
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from slu_port.lang.spelled import open_locale
from slu_port.values.pieces import MARKS, SECONDS, Piece, Senses

_MOST_READINGS = 16
_SMALL_HOURS = range(1, 6)
_GRAINS = list(SECONDS)
_YIELDS_TO = {"shift": "period", "fraction": "ordinal"}
_Word = tuple[str, Any]
"""One of a piece's senses: a role, and its meaning."""
_NO_WORD: _Word = "", None


class Moment(NamedTuple):
    """When something starts, and its `grain`: the unit to which that is known, such as `day`."""

    start: datetime
    grain: str


def read_time(
    pieces: Sequence[Piece], language: str, now: datetime, on: datetime | None = None
) -> Moment | None:
    """Try every sense of every piece. There is an answer if all that make sense agree.

    An hour that names no day is `on` that one, if it is given.
    """
    choices = [_list_senses(pieces, index) for index in range(len(pieces))]
    for senses in (map(_keep_likely, choices), choices):
        moments = set()
        for words in islice(product(*(each.items() for each in senses)), _MOST_READINGS):
            try:
                moments.add(_find_moment(_name_fields(words, language), now, on))
            except (ValueError, OverflowError):
                continue
        if moments:
            return moments.pop() if len(moments) == 1 else None
    return None


def _list_senses(pieces: Sequence[Piece], index: int) -> Senses:
    """List what a piece may mean, given its neighbours."""
    senses, unfit = pieces[index].senses, {"one", "countable", "relative"}
    follows_hour = index and pieces[index - 1].senses.keys() & {"number", "clock", "o_clock"}
    if "filler" in senses and not follows_hour:
        unfit.add("period")  # German's `am Montag` is not before noon
    if "shift" in senses and not index:
        unfit.add("period")  # `mañana` is the morning only after another word
    if "countable" in senses and index and "number" in pieces[index - 1].senses:
        is_hour = any("at" in each.senses for each in pieces[: index - 1])
        unfit |= set() if is_hour else {"period"}  # `2 nights` is no time
    if "direction" in senses and any("unit" in each.senses for each in pieces[index + 2 :][:1]):
        unfit.add("filler")
    return {role: meaning for role, meaning in senses.items() if role not in unfit}


def _keep_likely(senses: Senses) -> Senses:
    """Keep the senses that are tried first. `mañana` is rather tomorrow than the morning."""
    rare = {*MARKS, *(_YIELDS_TO[role] for role in senses.keys() & _YIELDS_TO.keys())}
    return {role: meaning for role, meaning in senses.items() if role not in rare} or senses


def _name_fields(all_words: Sequence[_Word], language: str) -> dict[str, Any]:
    """Say what each number counts, by its neighbours. Senseless words raise `ValueError`."""
    words = [word for word in all_words if word[0] not in MARKS]
    roles, fields = [role for role, _ in words], dict[str, Any]()
    shape = " ".join(role for role, _ in all_words)
    # The small word in `ten to three` or `3 pm and 5 pm` is no mere filler.
    is_parted = re.search("(number|unit) (filler )+(and )?(number|clock)", shape)
    _require("month" in roles or not is_parted)
    is_offset = "direction" in roles or "directed_unit" in roles

    def put(**named: Any) -> None:
        _require(fields.keys().isdisjoint(named))
        fields.update(named)

    while words:
        role, value = words.pop(0)
        following, unit = words[0] if words else _NO_WORD
        if role == "at":
            _require(following in ("number", "clock", "period", "at"))
            _require(following != "number" or value in (None, unit))
            if following == "number":
                is_marked = words[1:2] in ([("o_clock", None)], [("unit", "hour")])
                words[1 : 1 + is_marked] = [("o_clock", None)]
        elif is_offset and role in ("unit", "directed_unit"):
            _require(not {"number", "fraction"} & set(roles))  # `in an hour`
            words[:0] = [("number", Decimal(1)), (role, value)]
        elif is_offset and role in ("number", "fraction") and following.endswith("unit"):
            if words.pop(0)[0] == "directed_unit":
                unit, direction = unit
                put(direction=direction)
            fields.setdefault("offset", []).append((unit, value))
        elif role in ("number", "ordinal"):
            _require(value % 1 == 0 and value >= 0)
            if following in ("o_clock", "day_mark", "unit"):
                name = {"o_clock": "hour", "day_mark": "day"}.get(words.pop(0)[0], str(unit))
                # `3 hours` is no time, unless more of one goes with it.
                is_part = {"year": value >= 1_000, "hour": "period" in roles}.get(
                    name, "hour" in fields
                )
                _require(following != "unit" or is_part)
            elif role == "number" and following == "period" and "hour" not in fields:
                name = "hour"
            elif "month" in roles and value >= 1_000:
                name = "year"
            elif "day" not in fields and ("month" in roles or role == "ordinal"):
                name = "day"
            elif "hour" in fields:
                name = "minute"
            else:
                _require("period" in roles or following == "number")
                name = "hour"
            _require(name != "minute" or [*fields][-1:] == ["hour"])
            put(**{name: int(value)})
        elif role == "clock":
            uses_am = "h" in open_locale(language).time_formats["short"].pattern.partition(":")[0]
            put(hour=int(value[0]), minute=int(value[1]), exact=value[0] < "1" or not uses_am)
            words = words[following == "o_clock" or unit == "hour" :]
        elif role == "fraction":  # `half past` comes before the hour, and may mean `half to`
            _require("hour" in fields and "and fraction" in shape)
            put(minute=int(value * 60))
        elif role == "date":
            put(**_name_date_parts(value, language))
        elif role == "weekday_shift":
            put(weekday=value[0], weeks=value[1])
        else:
            _require(role in ("month", "weekday", "shift", "period", "direction"))
            put(**{role: value})
    _require(("offset" in fields) == ("direction" in fields))
    _require("hour" in fields or "minute" not in fields)
    _require("week" not in fields and fields.get("hour", 0) <= 24)
    return fields


def _name_date_parts(parts: Sequence[str], language: str) -> dict[str, int]:
    pattern = "yMd" if len(parts[0]) == 4 else open_locale(language).date_formats["short"].pattern
    names = {"y": "year", "M": "month", "d": "day"}
    letters = sorted("yMd"[-len(parts) :], key=pattern.find)
    named = {names[letter]: int(part) for letter, part in zip(letters, parts, strict=True)}
    if named.get("year", 100) < 100:
        named["year"] = datetime.strptime(f"{named['year']:02}", "%y").year
    return named


def _find_moment(fields: dict[str, Any], now: datetime, on: datetime | None) -> Moment:
    """Find the next moment that fits, as Duckling does."""
    if "offset" in fields:
        _require(fields.keys() == {"offset", "direction"})
        for unit, count in fields["offset"]:
            now += relativedelta(**{f"{unit}s": float(count * fields["direction"])})
        grain = _GRAINS[min(_GRAINS.index(fields["offset"][-1][0]) + 1, len(_GRAINS) - 1)]
        return _truncate(now, "day" if grain == "week" else grain)
    day = _find_day(fields, now)
    first, last = fields.get("period", (None, None))
    if "hour" not in fields and (first is None or first != last):
        if day is None or first is not None:  # `the evening` is an interval
            raise ValueError
        return day
    if day is None and on is not None:
        day = Moment(on, "day")
    _require(day is None or day.grain == "day")
    hour = fields.get("hour", first)
    _require(first is None or first != last or hour % 12 < 3)  # `15 to noon`
    hours = [hour % 12, hour % 12 + 12] if 0 < hour <= 12 else [hour % 24]
    if first is not None:
        # People stretch the parts of the day, so the nearer hour is taken.
        middle = first + (last - first) % 24 / 2 - 0.5
        hours = [min(hours, key=lambda each: min((each - middle) % 24, (middle - each) % 24))]
    elif fields.get("exact") or (day and day.start > now):
        # Few plans are for the small hours, so `tomorrow at 2` says too little.
        _require(fields.get("exact") or hour not in _SMALL_HOURS)
        hours = [hour % 24]
    midnight = day.start if day else _truncate(now, "day").start
    times = [midnight.replace(hour=each, minute=fields.get("minute", 0)) for each in hours]
    _require(not (day and first is not None and first >= 12 > hours[0]))  # `tonight at 12`
    # The night of a day may be the one that it starts with, or the next.
    _require(not (day and first == 0 < last < 12 and times[0] < now))
    fallback = times[-1] if day else times[0] + timedelta(days=1)
    start = next((each for each in times if each >= _truncate(now, "hour").start), fallback)
    return Moment(start, "minute" if "minute" in fields else "hour")


def _find_day(fields: dict[str, Any], now: datetime) -> Moment | None:
    unit, step = fields.get("shift", ("", 0))
    today, weekday = _truncate(now, "day").start, fields.get("weekday")
    if fields.keys() & {"year", "month", "day"}:
        _require(not unit and "weeks" not in fields and ("month" in fields or "day" in fields))
        grain = "day" if "day" in fields else "month"
        first = today.replace(year=fields["year"], month=1) if "year" in fields else today
        for count in range(12 if "year" in fields else 13):
            month = first + relativedelta(day=1, months=count)
            day = month + timedelta(days=fields.get("day", 1) - 1)
            is_ahead = "year" in fields or day >= _truncate(now, grain).start
            if is_ahead and day.month == month.month == fields.get("month", day.month):
                _require(weekday is None or (weekday == day.weekday() and grain == "day"))
                return Moment(day, grain)
        raise ValueError
    if weekday is None:
        return _truncate(now + relativedelta(**{f"{unit}s": step}), unit) if unit else None
    _require(unit in ("", "week") and not (unit and "weeks" in fields))
    days, weeks = weekday - today.weekday(), fields.get("weeks", step)
    if unit or weeks > 0:
        days += 7 * weeks
    else:
        days = (days - 1) % 7 + 1 if weeks == 0 else days % 7 + 7 * weeks
    return Moment(today + timedelta(days=days), "day")


def _truncate(time: datetime, grain: str) -> Moment:
    least = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0}
    finer = [] if grain == "second" else _GRAINS[_GRAINS.index(grain) + 1 :]
    if grain == "week":
        time, finer = time - timedelta(days=time.weekday()), finer[1:]
    cleared: dict[str, Any] = {name: least[name] for name in finer if name in least}
    return Moment(time.replace(microsecond=0, **cleared), grain)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError
