"""Finds the quantities in a sentence, where many a word only looks like a part of one."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise

from slu_port.lang.phrases import is_mere_syllable
from slu_port.values.pieces import MARKS, SECONDS, Piece, is_large_word, read_fraction, split_pieces
from slu_port.values.resolving import MOST_PIECES, Quantity, read_pieces, read_quantity

_PATIENCE = 5
"""How many pieces that make no sense yet are read in search of a longer quantity."""
_COUNTS = {"number", "clock", "fraction", "o_clock"}
_CHANGED_BY = {
    "amount": {"fraction"},
    "time": {"fraction", "month", "weekday", "weekday_shift", "shift", "period", "clock"},
}
"""Near an unread piece with such a role, a quantity is only a part, as in `half past 3 pm`."""
_OWN_UNIT = re.compile("unit|scale|(filler )?(sign|currency)")
_AMOUNT = re.compile(
    "(sign count( scale)?|count( scale)?( filler)? (sign|currency))( and)?( count)?"
)


def find_quantities(
    text: str, kind: str, language: str, now: datetime | None = None
) -> list[Quantity]:
    """Find the longest quantities of one kind, from left to right."""
    pieces, found, first = split_pieces(text, language, kind), list[Quantity](), 0
    now = now or datetime.now()
    is_duration = partial(read_quantity, kind="duration", language=language)
    while first < len(pieces):
        best, end = None, first
        for stop in range(first + 1, min(first + MOST_PIECES, len(pieces)) + 1):
            run = pieces[first:stop]
            if not (run[-1].senses and _may_start(run[0])) or stop > end + _PATIENCE:
                break
            if _stands_alone(run, kind, text) and not _takes_next_count(
                run, pieces[stop : stop + 2], text
            ):
                quantity = read_pieces(run, kind, language, now)
                best, end = (quantity, stop) if quantity else (best, end)
        before, after = pieces[max(first - 3, 0) : first], pieces[end : end + 3]
        near = (*before[-2:], *after[:2])
        is_whole = best and not _is_changed(before, pieces[first:end], after, kind)
        is_whole = is_whole and not _has_fraction(pieces[first], near, text, language)
        is_syllable = best and kind == "number" and is_mere_syllable(text, *best[:2], is_duration)
        if best and is_whole and not is_syllable:
            found.append(best)
        first = max(end, first + 1)
    return found


def _is_changed(
    before: Sequence[Piece], run: Sequence[Piece], after: Sequence[Piece], kind: str
) -> bool:
    """Whether the unread pieces near a quantity show that it is only a part of what was said."""
    near = (each.senses for each in (*before, *after[:2]) if "filler" not in each.senses)
    if any(_CHANGED_BY.get(kind, set()) & senses.keys() for senses in near):
        return True
    if kind != "time":
        return False
    # As in `tomorrow at 3`, `esta mañana` and `el viernes de la semana que viene`.
    has_hour = any(
        ("at" in one.senses and "number" in other.senses) or "o_clock" in other.senses
        for one, other in pairwise(after[:2])
    )
    is_this_morning = "period" in run[0].senses and any("relative" in p.senses for p in before[-1:])
    unit = next((p.senses.get("unit") for p in after if "filler" not in p.senses), None)
    return has_hour or is_this_morning or SECONDS.get(unit or "", 0) >= SECONDS["week"]


def _has_fraction(first: Piece, near: Sequence[Piece], text: str, language: str) -> bool:
    """Whether a large number in words has a fraction, as `half a million` has."""
    words = (text[piece.start : piece.end] for piece in near)
    return is_large_word(first, text) and any(read_fraction(word, language) for word in words)


def _may_start(piece: Piece) -> bool:
    """Whether a quantity may start here. German's `so` is seldom Sunday."""
    roles = piece.senses.keys()
    return bool(roles & {"number", "ordinal", "at", "direction", "sign"} or not roles & MARKS)


def _takes_next_count(run: Sequence[Piece], after: Sequence[Piece], text: str) -> bool:
    """Whether what looks like cents or minutes has its own unit, as in `2 euros and 30 euros`."""
    if "number" not in run[-1].senses or not any(
        p.senses.keys() & {"number", "unit"} for p in run[:-1]
    ):
        return False
    shape = " ".join("unit" if "unit" in p.senses else _name_role_in_amount(p, text) for p in after)
    return bool(_OWN_UNIT.match(shape))


def _stands_alone(run: Sequence[Piece], kind: str, text: str) -> bool:
    """Whether words are a quantity even amid others, as `may`, `5` and `hour` are not."""
    first, last = run[0].senses, run[-1].senses
    if kind == "number":  # amid other words, `3M` is seldom millions
        return len(run) == 1 or last.get("scale") == 1_000
    if kind == "amount":
        shape = " ".join(_name_role_in_amount(piece, text) for piece in run)
        has_few_cents = shape.count("count") > 1 and last.get("number", 0) < 10  # `$20 3 times`
        return bool(_AMOUNT.fullmatch(shape)) and not has_few_cents and "and" not in last
    words = [piece for piece in run if piece.senses.keys() - MARKS - {"at", "direction"}]
    if kind == "time" and all(piece.senses.keys() & {"number", "ordinal"} for piece in words):
        return "at" in first and "number" in last
    is_counted = len(run) > 1 and run[-1] in words and run[-2].senses.keys() & _COUNTS
    if "and" in last or ("filler" in last and not is_counted):
        return False
    if kind == "duration":  # only a fraction needs small words, as in `half an hour`
        has_small = any(text[p.start].isalpha() and p.senses.keys() == {"filler"} for p in run)
        return len(words) > 1 and (not has_small or any("fraction" in p.senses for p in run))
    if len(words) == 1 and words[0].senses.keys() & {"month", "weekday"}:
        name = text[words[0].start : words[0].end]
        return run[-1] is words[0] and " " not in name and len(name.encode()) > 3
    return True


def _name_role_in_amount(piece: Piece, text: str) -> str:
    senses = piece.senses
    if "number" in senses:
        return "count"
    if "sign" in senses and (senses["sign"] or text[piece.start : piece.end].isupper()):
        return "sign"  # `TRY 5` is an amount, and `try 5` is not
    roles = (
        ("scale", "and", "filler") if "sign" in senses else ("currency", "scale", "and", "filler")
    )
    return next((role for role in roles if role in senses), "other")
