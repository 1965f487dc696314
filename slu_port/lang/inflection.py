"""Which words are inflected or compounded forms of which, in each language.

Words are compared folded. Where nouns have few forms, their endings are listed here, since a
stemmer would also join `Daniel` and `Daniela`. Snowball's stems serve the other languages.
"""

from bisect import bisect_left
from collections.abc import Set
from functools import cached_property
from sys import maxunicode

from slu_port.lang.tokens import Spelling

# `ies:y` says that a word in `ies` may be a form of one in `y`.
_ENDINGS = {
    "ca": "s os es:a ques:ca gues:ga",
    "de": "en er es em ern n s",
    "en": "s es ies:y",
    "es": "s es ces:z",
    "fr": "s x aux:al",
    "gl": "s es is:l",
    "it": "i:o i:e e:a chi:co che:ca ghi:go ghe:ga",
    "ko": "은 는 이 가 을 를 의 에 로 와 과 도 만 랑 들 요 야 으로 이랑 하고 에서 에는 "
    "에도 에게 한테 부터 까지 보다 처럼 이야 이요 예요 들을 들은 들이 들의 "
    "에서는 에서도 에서의 이에요 입니다",
    "nl": "s en",
    "pt": "s es is:l ns:m oes:ao aes:ao",
    "sv": "s n t en et ar er na met arna erna or:a orna:a",
}
# An adjective agrees with its noun. In a name, such an ending makes another name.
_AGREEING = {
    "ca": "a es",
    "de": "e",
    "es": "a:o as:o",
    "fr": "e es",
    "gl": "a:o as:o",
    "it": "a:o e:o",
    "nl": "e",
    "pt": "a:o as:o",
}
FIXED_NAMES = frozenset({"ca", "en", "es", "fr", "gl", "it", "pt"})
"""In these, a name never takes an ending, and other nouns have no capital."""
NAMES_WITHOUT_CASES = FIXED_NAMES | {"de", "nl", "sv"}
"""In these, a name takes a genitive `s` at most, so `Andreas` is rather a name than `Andrea`'s."""
# Snowball lacks these. A case replaces a noun's last vowel, or follows its last consonant.
_CHANGE_THEIR_ENDS = frozenset(
    {"az", "be", "bg", "bn", "bs", "gu", "hr", "is", "ka", "kk", "kn", "ky", "lv", "mk", "ml"}
    | {"mn", "mr", "sk", "sl", "sq", "te", "uk", "uz"}
)
_COMPOUNDING = frozenset({"af", "da", "de", "et", "fi", "hu", "is", "nb", "nl", "nn", "no", "sv"})
_SHORTEST_STEM, _SHORTEST_PART, _SHORTEST_ALTERNATING = 3, 4, 5
_LONGEST_CHANGE, _LONGEST_ENDING = 3, 7
_LONGEST_WORD = 60


class Vocabulary:
    """Finds, among some folded words, those that a normalised word is a form of."""

    def __init__(self, words: Set[str], spelling: Spelling) -> None:
        self._words, self._spelling, self._language = words, spelling, spelling.language

    def find_bases(self, word: str) -> list[str]:
        """Find the words that this one inflects."""
        if self._language in _ENDINGS:
            return self._change_endings(word, _ENDINGS[self._language])
        if self._language in _CHANGE_THEIR_ENDS:
            return self._cut_blindly(self._spelling.fold(word))
        return self._cut_to_stem(word)

    def find_agreeing(self, word: str) -> list[str]:
        """Find the words that this one would be a form of, if they are adjectives."""
        return self._change_endings(word, _AGREEING.get(self._language, ""))

    def find_first_parts(self, word: str) -> list[str]:
        """Find the words that this one may be a compound of, as `Küchenlicht` is of `Küche`."""
        if self._language not in _COMPOUNDING or len(word) > _LONGEST_WORD:
            return []
        word = self._spelling.fold(word)
        ends = range(len(word) - _SHORTEST_PART, _SHORTEST_PART - 1, -1)
        return [word[:end] for end in ends if word[:end] in self._words]

    def _change_endings(self, word: str, changes: str) -> list[str]:
        word = self._spelling.fold(word)
        shortest = _SHORTEST_STEM if word.isascii() else 1  # a Hangul letter is a syllable
        pairs = (change.partition(":")[::2] for change in changes.split())
        bases = (word.removesuffix(new) + old for new, old in pairs if word.endswith(new))
        return [base for base in bases if base in self._words and len(base) >= shortest]

    def _cut_blindly(self, word: str) -> list[str]:
        roots = (word[:-cut] for cut in range(1, _LONGEST_CHANGE + 1))
        return [
            base
            for root in roots
            if len(root) >= _SHORTEST_PART
            for base in self._list_starting(root, longest=len(root) + 1)
            if not base.startswith(word)
        ]

    def _cut_to_stem(self, word: str) -> list[str]:
        """Find the words that have this one's stem and at most an ending of their own.

        A long stem's last letter may change before an ending: `łazienka`, `łazience`.
        """
        stem, word = map(self._spelling.fold, (*self._spelling.stems([word]), word))
        length = max(len(stem), _SHORTEST_STEM)
        if not 0 < len(word) - length <= _LONGEST_ENDING:
            return []
        root = word[: length - (length >= _SHORTEST_ALTERNATING)]
        alike = self._list_starting(root, longest=len(root) + _LONGEST_CHANGE)
        stems = self._spelling.stems(alike)
        bases = [base for base, own in zip(alike, stems, strict=True) if len(own) <= length]
        return [base for base in (stem, *bases) if base in self._words and base != word]

    def _list_starting(self, start: str, longest: int) -> list[str]:
        first, stop = (bisect_left(self._in_order, start + end) for end in ("", chr(maxunicode)))
        return [word for word in self._in_order[first:stop] if len(word) <= longest]

    @cached_property
    def _in_order(self) -> list[str]:
        return sorted(self._words)
