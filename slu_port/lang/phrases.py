"""Looking phrases up at any place of a text, whatever their case, accents and spaces."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

import regex

from slu_port.lang.tokens import UNSPACED, fold

Meaning = TypeVar("Meaning")

_LONGEST_PHRASE = 300
_GAPS = " -'"
LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}\p{{Hangul}}]]"
_INSIDE_WORD = regex.compile(rf"(?<={LETTER}){LETTER}|(?<=\d)\d|\p{{M}}", regex.V1)
_AMID_HANGUL = re.compile("(?<=[가-힣])[가-힣]")


def fold_in_place(text: str) -> tuple[str, list[int]]:
    """Fold a text, and give each folded character's offset in it, and then the text's length."""
    parts = [(_fold_letter(each[0]), each.start()) for each in regex.finditer(r"\X", text)]
    offsets = [start for part, start in parts for _ in part]
    return "".join(part for part, _ in parts), [*offsets, len(text)]


@lru_cache(maxsize=1 << 14)
def _fold_letter(letter: str) -> str:
    folded = " " if letter.isspace() else fold(letter)
    return " " + folded.replace("⁄", "/") if "⁄" in folded else folded  # `1½` is not `11/2`


def is_word_edge(text: str, offset: int) -> bool:
    """Whether a word may end here. Korean words take particles, so any syllable may end one."""
    return not _INSIDE_WORD.match(text, offset, concurrent=False)


def is_mere_syllable(text: str, start: int, end: int, has_unit: Callable[[str], object]) -> bool:
    """Whether a Korean number word is part of another word, as 조 (trillion) is in 조금 (a bit).

    A number of one syllable may run on only into its unit, which `has_unit` looks for.
    """
    if _AMID_HANGUL.match(text, end) and not text[start : end - 1].isalpha():
        return not has_unit(text[start : end + 1])
    return _AMID_HANGUL.match(text, start) is not None


def to_key(phrase: str) -> str:
    """Fold a phrase, and leave out the spaces and marks that people place as they like."""
    return re.sub(rf"[{re.escape(_GAPS)}.\s]", "", fold(phrase))


class Phrases(dict[str, Meaning]):
    """Meanings by `to_key`, to be looked up at any place of a folded text."""

    def __init__(self) -> None:
        self._starts: set[str] = set()

    def add(self, key: str, meaning: Meaning) -> Meaning:
        """Give a key its meaning, unless it has one or is empty. The one that it has comes back."""
        self._starts.update(key[:length] for length in range(1, len(key) + 1))
        return self.setdefault(key, meaning) if key else meaning

    def match(self, text: str, start: int, gaps: str = _GAPS) -> Iterator[tuple[int, Meaning]]:
        """Give the end and the meaning of each phrase that starts here, the shortest first."""
        key = ""
        for end, character in enumerate(text[start : start + _LONGEST_PHRASE], start + 1):
            if key and character in gaps:
                continue
            if (key := key + character) not in self._starts:
                return
            if key in self:
                yield end, self[key]
