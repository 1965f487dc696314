"""Telling usable output from empty, looping and untranslated output."""

from collections import Counter

import regex

from slu_port.core.tokens import spoken_words

_LETTER = regex.compile(r"\p{L}")
# Capitalised words and numbers are left out, since those often rightly stay the same.
_COMMON_WORD = regex.compile(r"(?<!\S)[\p{Ll}\p{Lo}][\p{L}\p{M}'’-]*[,.?!]?(?!\S)")
_LOOP_REPEATS = 4
_LONGEST_LOOP_WORDS = 6
_GROWTH, _SLACK_BYTES = 5, 60


def has_letters(text: str) -> bool:
    """Digits and punctuation need no translator."""
    return _LETTER.search(text) is not None


def is_usable(source: str, translation: str, name_words: int) -> bool:
    """Text that comes back unchanged is kept if it has at most `name_words` common words."""
    words = spoken_words(translation)
    if not words:
        return not translation.isspace() and 0 < len(translation) <= len(source)  # "euros": "€"
    # Bytes, unlike characters, carry about as much meaning in every script.
    if len(translation.encode()) > _GROWTH * len(source.encode()) + _SLACK_BYTES:
        return False
    source_words = spoken_words(source)
    if words == source_words:
        return len(_COMMON_WORD.findall(source)) <= name_words
    return not _loops(words) or _most_repeats(source_words) >= _LOOP_REPEATS - 1


def _most_repeats(words: list[str]) -> int:
    return max(Counter(words).values(), default=0)


def _loops(words: list[str]) -> bool:
    """Whether some phrase is said `_LOOP_REPEATS` times running."""
    if len(words) - len(set(words)) < _LOOP_REPEATS - 1:
        return False
    for period in range(1, _LONGEST_LOOP_WORDS + 1):
        run = 0
        for word, later in zip(words, words[period:], strict=False):
            run = run + 1 if word == later else 0
            if run >= period * (_LOOP_REPEATS - 1):
                return True
    return False
