"""Numbers in words or digits: reading their values, and writing them in another notation.

Number words are known only in the languages that text2num has.
"""

import re
from functools import lru_cache

from text_to_num import alpha2digit, text2num

NUMERAL = re.compile(r"\d+(?:[.,:]\d+)*")
_SEPARATOR = re.compile(r"[.,:]")


@lru_cache(maxsize=1 << 16)
def read_number(words: str, language: str) -> str | None:
    """Read number words as digits, such as `twenty five` as `25`. Other words give None."""
    try:
        value = text2num(words, language)
    except ValueError:
        return None
    # text2num reads `hundreds` as `hundred`.
    is_plural = value >= 100 and words.isalpha() and read_number(words[:-1], language) == str(value)
    return None if is_plural else str(value)


@lru_cache(maxsize=1 << 16)
def is_ordinal(word: str, language: str) -> bool:
    """Whether a word that `read_number` does not know is a number all the same, as `third` is."""
    try:
        return alpha2digit(word, language, threshold=0) != word
    except ValueError:
        return False


def strip_separators(numeral: str) -> str:
    """Keep only a numeral's digits, to compare it across languages."""
    return _SEPARATOR.sub("", numeral)


def write_like(new: str, old: str, old_translated: str) -> str | None:
    """Write `new` as an example's translation writes `old`: if `3.40` is `3,40`, `5.25` is `5,25`.

    None if the example does not show how, since `1,500` may mean one and a half to the reader,
    and None for a number of another sort: a time is no count or price.
    """
    found = NUMERAL.findall(new)
    if len(found) != 1 or NUMERAL.sub("0", new) != NUMERAL.sub("0", old):
        return None
    separators = _SEPARATOR.findall(found[0])
    translated = _SEPARATOR.findall(old_translated)
    if ":" in old and _is_one_o_clock(new) != _is_one_o_clock(old):
        return None  # the words before it would have to agree
    if separators == _SEPARATOR.findall(old) and len(separators) == len(translated):
        return _SEPARATOR.sub(lambda _: translated.pop(0), found[0])
    is_time = set(separators) == {":"} and ":" in old
    return found[0] if is_time or not separators else None


def _is_one_o_clock(time: str) -> bool:
    return time.partition(":")[0].lstrip("0") == "1"
