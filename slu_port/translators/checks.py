"""Telling usable output from empty, looping and untranslated output."""

import regex

from slu_port.lang.tokens import spoken_words

_SYMBOL = regex.compile(r"[\p{S}%&]")
_REPEATED_DIGITS = regex.compile(r"(\d{1,3})\1\1")
# Capitalised words and numbers are left out, since those often rightly stay the same.
_COMMON_WORD = regex.compile(r"(?<!\S)[\p{Ll}\p{Lo}][\p{L}\p{M}'’-]*[,.?!。？！]?(?!\S)")
_UNSPACED_WORD_CHARACTERS = 3
_LOOP_REPEATS = 4
_LONGEST_LOOP_WORDS = 6
_GROWTH, _SLACK_BYTES = 5, 60


def has_letters(text: str) -> bool:
    """Digits and punctuation need no translator."""
    return any(map(str.isalpha, text))


def is_usable(source: str, translation: str, name_words: int) -> bool:
    """Text that comes back unchanged is kept if it has at most `name_words` common words."""
    # Bytes, unlike characters, carry about as much meaning in every script.
    if len(translation.encode()) > _GROWTH * len(source.encode()) + _SLACK_BYTES:
        return False
    words, source_words = spoken_words(translation), spoken_words(source)
    if not words:
        return _SYMBOL.fullmatch(translation) is not None  # as € is for "euros"
    if words == source_words:
        return _count_common_words(source) <= name_words
    return not _repeats(words, _LOOP_REPEATS) or _may_repeat(source, source_words)


def _count_common_words(text: str) -> float:
    """In a script without spaces, each character of a run is counted as part of a word."""
    runs = _COMMON_WORD.findall(text, concurrent=False)
    return sum(max(1, len(spoken_words(run)) / _UNSPACED_WORD_CHARACTERS) for run in runs)


def _may_repeat(source: str, words: list[str]) -> bool:
    """Whether the source nearly loops too, in words or in digits that may be read one by one."""
    return _repeats(words, _LOOP_REPEATS - 1) or _REPEATED_DIGITS.search(source) is not None


def _repeats(words: list[str], times: int) -> bool:
    """Whether some phrase is said so many times running."""
    if len(words) - len(set(words)) < times - 1:
        return False
    for period in range(1, _LONGEST_LOOP_WORDS + 1):
        run = 0
        for word, later in zip(words, words[period:], strict=False):
            run = run + 1 if word == later else 0
            if run >= period * (times - 1):
                return True
    return False
