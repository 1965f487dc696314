"""The one tokenizer, used in training and in parsing alike."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex

# These scripts put no spaces between words, so each character, with its marks, is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
_MARK = r"\p{M}\u200c\u200d"
_RUN = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}{_MARK}]--[{_UNSPACED}]]*"
_TOKEN = regex.compile(rf"{_RUN}|[^\s\p{{Cf}}\p{{Cc}}][{_MARK}]*", regex.V1)
_WORD = regex.compile(rf"{_RUN}(?:'{_RUN})*|[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]][{_MARK}]*", regex.V1)
_UNSPACED_CHAR = regex.compile(rf"[{_UNSPACED}]")
# Searches that run for every text say `concurrent=False`. Otherwise `regex` gives up Python's lock
# for each, and the translators' threads spend more time swapping it than working.


class Token(NamedTuple):
    """`word` is the normalised form of `text[start:end]`."""

    start: int
    end: int
    word: str


def normalise(text: str) -> str:
    """Lower case, NFC and one kind of apostrophe: the form in which words are compared."""
    return unicodedata.normalize("NFC", text.lower()).replace("’", "'")


_normalise_token = lru_cache(maxsize=1 << 16)(normalise)


def tokenize(text: str) -> list[Token]:
    """Runs of letters and digits, and each other visible character, with offsets into `text`."""
    return [
        Token(match.start(), match.end(), _normalise_token(match[0]))
        for match in _TOKEN.finditer(text, concurrent=False)
    ]


def spoken_words(text: str) -> list[str]:
    """Normalised words as a recognizer writes them: no punctuation, and `what's` in one piece."""
    return _WORD.findall(normalise(text), concurrent=False)


def is_unspaced(character: str) -> bool:
    """Whether a character belongs to a script that is written without spaces."""
    return _UNSPACED_CHAR.match(character) is not None
