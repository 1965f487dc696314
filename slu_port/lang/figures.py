"""The numbers, times and dates of a response: are they in its translation, and in whose notation?

`1,500` is one and a half in Spain, and `03/04/2027` is in April. Most translators copy both.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import regex
from babel import Locale
from babel.numbers import format_decimal, parse_decimal

from slu_port.core.languages import base_language
from slu_port.lang.numbers import is_padded_code, write_in_digits
from slu_port.lang.spelled import open_locale

_SPACE = "[ \xa0\u202f]"
_FIGURE = regex.compile(
    rf"""(?P<date>(?P<a>\d\d?)(?P<mark>[/.-])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}|(?<=/)\d\d)
        (?![./-]?\d))
    | (?P<hour>\d\d?)(?:(?:[:.](?P<minute>\d\d))?\ ?[ap]\.?m\b|[:h](?P<minute>\d\d)(?![:\d]))
    | \d{{1,3}}(?:{_SPACE}\d{{3}})++(?:,\d++)?(?![.,]?\d) | \d++(?:[.,'’]\d++)*+""",
    regex.VERBOSE | regex.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(r"(?<![\d/])(?=0|\d\d?/0)(\d\d?)/(\d\d?)(?![\d/])")
_UNIT_BEFORE, _UNIT_AFTER = regex.compile(r"(?<=\p{Sc}\s?)"), regex.compile(r"\s?[\p{Sc}%]")
_MINUS = regex.compile(r"(?<=(?<![\w%])[-−–]\p{Sc}?)")
_LEAST_INVENTED_DIGITS = 3  # a shorter number may be a word's translation, as `3月` is of March
_MOST_DIGITS = 24


class _Figure(NamedTuple):
    """What finds a figure in a translation, and how to write what was found."""

    pattern: str
    write: Callable[[str], str] = str


def list_figures(text: str) -> list[str]:
    """List a text's numbers, times and dates, as they are written."""
    return [match[0] for match in _FIGURE.finditer(text)]


def carry_figures(
    text: str,
    translation: str,
    languages: tuple[str, str],
    hide: Callable[[str], str] = str,
    *,
    by_person: bool = False,
) -> str | None:
    """Write the translation's figures as its readers do. None if one is lost, changed or invented.

    `hide` blanks out, at the same length, the parts of a text that are not language. A person may
    say a figure in other words, as `midnight`, and knows a date's order where we could only guess.
    """
    old, new = map(open_locale, languages)
    text, left = _to_ascii_digits(hide(text)), _to_ascii_digits(hide(translation))
    edits, least_invented = [], _LEAST_INVENTED_DIGITS
    keeps_dates = by_person and has_doubtful_date(text, languages[0])
    old_signs, new_signs = (set(regex.findall(r"\p{Sc}", each)) for each in (text, left))
    if old_signs and new_signs - old_signs and not by_person:
        return None
    for match in sorted(_FIGURE.finditer(text), key=lambda match: -len(match[0])):
        figure = _read_date(match, old, new) or _read_time(match) or _read_number(match, old, new)
        pattern = regex.compile(rf"(?<!\d|\d[.,])(?:{figure.pattern})(?![.,]?\d)", regex.I)
        if found := pattern.search(left):
            if (written := figure.write(found[0])) != found[0] and not (
                keeps_dates and match["date"]
            ):
                edits.append((*found.span(), written))
            left = left[: found.start()] + "\0" * len(found[0]) + left[found.end() :]
        elif by_person or pattern.search(write_in_digits(left, base_language(languages[1]))):
            least_invented = 1  # the word may be an article, and the figure changed after all
        else:
            return None
    said = set(map(_keep_digits, list_figures(write_in_digits(text, base_language(languages[0])))))
    extra = set(map(_keep_digits, list_figures(left))) - said
    if any(len(digits) >= least_invented for digits in extra):
        return None
    for start, end, written in sorted(edits, reverse=True):
        translation = translation[:start] + written + translation[end:]
    return translation


def keeps_figures(text: str, translation: str) -> bool:
    """Whether the digits of each figure are somewhere in a translation that may repeat them."""
    old, new = (
        set(map(_keep_digits, list_figures(_to_ascii_digits(t)))) for t in (text, translation)
    )
    return old <= new


def has_doubtful_figure(text: str, languages: tuple[str, str]) -> bool:
    """Whether a figure may have been misread: `3.100` may be a version, and `1,100` a list."""
    return has_doubtful_date(text, languages[0]) or carry_figures(text, text, languages) != text


def has_doubtful_date(text: str, source: str) -> bool:
    """Whether a date's day and month could be taken for each other.

    A whole date is sure if the source language has a region. One without a year is only copied.
    """
    dates = [match.group("a", "b") for match in _FIGURE.finditer(text) if match["date"]]
    # Of the languages with several orders, only English does not start with the day by default.
    is_guess = not (locale := open_locale(source)).territory and _find_order(locale)[0] == "M"
    pairs = [*dates * is_guess, *_DAY_AND_MONTH.findall(text)]
    return any(int(a) != int(b) and max(int(a), int(b)) <= 12 for a, b in pairs)


def _to_ascii_digits(text: str) -> str:
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _keep_digits(figure: str) -> str:
    return re.sub(r"\D", "", figure)


def _find_order(locale: Locale) -> list[str]:
    return re.findall("[dM]", re.sub(r"(.)\1+", r"\1", locale.date_formats["short"].pattern))


def _read_date(match: regex.Match[str], old: Locale, new: Locale) -> _Figure | None:
    """A date may come back copied, in the new order, or with the name of its month."""
    if not match["date"] or old.date_formats["short"].pattern.startswith("y"):
        return None
    first, second, year = int(match["a"]), int(match["b"]), match["year"]
    month_leads = second > 12 or (first <= 12 and _find_order(old)[0] == "M")
    month, day = (first, second) if month_leads else (second, first)
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None

    def lay_out(fields: dict[str, str], between: Callable[[str], str]) -> str:
        parts = re.split("(d+|M+|y+)", new.date_formats["short"].pattern.replace("'", ""))[1:-1]
        return "".join(fields.get(part[0]) or between(part) for part in parts if part)

    written = lay_out({"d": f"{day:02}", "M": f"{month:02}", "y": year}, str)
    digits = {"d": f"0?{day}", "M": f"0?{month}", "y": rf"(?:\d\d)?{year[-2:]}"}
    names = (new.months["format"][width][month].rstrip(".") for width in ("wide", "abbreviated"))
    name, gap = f"(?:{'|'.join(map(re.escape, names))})", r"\D{0,6}"
    in_words = rf"(?:0?{day}{gap}{name}|{name}{gap}0?{day}){gap}{digits['y']}"
    copied = rf"0?{first}[/.-]0?{second}[/.-]{year}"
    pattern = "|".join([copied, lay_out(digits, lambda _: r"\D\s?"), in_words])
    return _Figure(pattern, lambda found: written if re.fullmatch(copied, found) else found)


def _read_time(match: regex.Match[str]) -> _Figure | None:
    """A time may come back by the other clock, and a full hour without its minutes."""
    if not match["hour"]:
        return None
    hour, minute = int(match["hour"]), match["minute"] or "00"
    half = match[0].lower().replace(".", "")[-2:]
    full = hour % 12 + 12 * (half == "pm") if half in ("am", "pm") else hour
    hours = "|".join(f"0?{each}" for each in {hour, full, full % 12 or 12})
    other_half = {"am": "p", "pm": "a"}.get(half, "(?!)")
    minutes = rf"(?:\D{{1,8}}{minute}){'?+' * (minute == '00')}"
    return _Figure(rf"(?:{hours}){minutes}(?!\ ?{other_half}\.?\ ?m\b)")


def _read_number(match: regex.Match[str], old: Locale, new: Locale) -> _Figure:
    """A number may come back with other separators. It is rewritten if it could be misread.

    A plain decimal that cannot be misread stays as it came, since `17.2` may be a version.
    """
    figure = match[0]
    if is_padded_code(figure) or (value := _parse(figure, old)) is None:
        return _Figure(r"\D{1,3}".join(re.findall(r"\d+", figure)))
    whole, _, decimals = f"{value:f}".partition(".")
    groups = r"[.,'’]?\s?".join(whole) if len(whole) > 3 else f"0*{whole}"
    fraction = f"(?:[.,٫]{decimals.rstrip('0')}0*){'?' * (not int(decimals))}" if decimals else ""
    pattern = groups + fraction
    is_grouped = len(re.findall("[.,'’]", figure)) > bool(decimals)
    text, start, end = match.string, *match.span()
    has_unit = _UNIT_BEFORE.match(text, start) or _UNIT_AFTER.match(text, end)

    def write(found: str) -> str:
        read = _parse(found, new)
        if read == value or ", " in found or (read is None and not (is_grouped or has_unit)):
            return found
        notation = ("#,##0" if is_grouped else "0") + ("." + "0" * len(decimals)) * bool(decimals)
        return format_decimal(value, notation, new)

    sign = _MINUS.pattern if _MINUS.match(text, start) else ""
    return _Figure(f"{sign}(?:{re.escape(figure)}|{pattern})", write)


def _parse(figure: str, locale: Locale) -> Decimal | None:
    """Read a number as the locale's readers do. None if they would not write one so."""
    with suppress(ValueError):
        if len(figure) <= _MOST_DIGITS:
            return parse_decimal(re.sub(_SPACE, "", figure), locale, strict=True)
    return None
