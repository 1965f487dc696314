"""The one tokenizer, and the two forms in which words are compared: normalised and folded."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

import msgspec
import regex

from slu_port.core.bio import Token

# These scripts put no spaces between words, so a token is a character or a cluster of them.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
_MARK = r"\p{M}\u200c\u200d"
_RUN = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{N}}{_MARK}]--[{UNSPACED}]]*"
_CHARACTER = rf"[^\s\p{{Cf}}\p{{Cc}}][{_MARK}]*"
_CLUSTERED = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&\p{L}]"
_CONSONANT, _TONE = "[ก-ฮກ-ຮໜໝ]", "[\u0e48-\u0e4b\u0ec8-\u0ecb]?"
# Where two letters of these scripts always belong to one syllable.
_BONDS = (
    "(?<=[เ-ไເ-ໄ])",  # after a vowel that is written before its consonant
    "(?=[ะาำๅະາຳຽ])",  # before a vowel that is written after it
    f"(?<=(?:[\u0e31\u0e37\u0eb1\u0ebb]|[เแ]{_CONSONANT}{{1,2}}\u0e47){_TONE}|ຽ)(?={_CONSONANT})",
    "(?<=[หผฝฉฮຫຜຝຮ])",  # after a consonant that never ends a syllable
    f"(?<=(?<![เ-ไເ-ໄ]{_CONSONANT}?){_CONSONANT}[\u0e48-\u0e4b\u0ec8-\u0ecb])(?=[อวອວ])",  # vowels
    f"(?<=เ{_CONSONANT}{{1,2}}\u0e35{_TONE})(?=ย)",  # the end of the vowel เ-ีย
    f"(?={_CONSONANT}[\u0e34\u0e38]?[\u0e4c\u0ecc])",  # before a silenced consonant
    "(?<=[\u17d2\u1039])",  # before a Khmer or Myanmar consonant that is stacked
    "(?=.\u1037?[\u103a\u1039\u17cb\u17cd])",  # before one that is marked as final
)
_CLUSTER = rf"{_CLUSTERED}[{_MARK}]*(?:(?:{'|'.join(_BONDS)}){_CLUSTERED}[{_MARK}]*)*"
_TOKENS = {
    1: regex.compile(f"{_RUN}|{_CHARACTER}", regex.V1),
    2: regex.compile(f"{_RUN}|{_CLUSTER}|{_CHARACTER}", regex.V1),
}
_WORD = regex.compile(rf"{_RUN}(?:'{_RUN})*|[[{UNSPACED}]&&[\p{{L}}\p{{N}}]][{_MARK}]*", regex.V1)
SYMBOL = regex.compile(r"\p{So}")
"""An emoji or the like, which may mean as much as a word."""
_UNSPACED_CHAR = regex.compile(rf"[{UNSPACED}]")
# Searches that run for every text say `concurrent=False`. Otherwise `regex` gives up Python's lock
# for each, and the translators' threads spend more time swapping it than working.

_DOTLESS_I_LANGUAGES = frozenset({"tr", "az", "crh", "gag"})
_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}\p{Syriac}ـ])\p{Mn}+"
    r"|(?<=\p{Cyrillic})[\u0300\u0301]|(?<=е)\u0308"  # stress, and the dots of ё
    r"|[\p{Cf}\p{Variation_Selector}\p{ccc=Nukta}ـ]"
)
_DIGIT = regex.compile(r"[\d--[0-9]]", regex.V1)
_VARIANTS = str.maketrans(
    dict(zip("ıøłđħٱىیےکةۀہ‘ʼʻ׳״־‐", "ioldhايييكههه''''\"--", strict=True)) | {"æ": "ae", "œ": "oe"}
)


class Spelling(msgspec.Struct, frozen=True, cache_hash=True):
    """The rules by which one language's text is split and compared.

    A saved folder records its own, so an edition's rules never change: new ones are a new edition.
    `Spelling()` is what a folder that records none was made with.
    """

    language: str = "und"
    edition: Literal[1, 2] = 1

    @classmethod
    def of(cls, language: str) -> "Spelling":
        """The newest rules for a language tag; `und` stands for an unknown language."""
        return cls(language.partition("-")[0], 2)

    def lower(self, text: str) -> str:
        """Lower case in NFC. In Turkish, `I` gives `ı`; in every language, `İ` gives `i`."""
        if self.edition == 1:
            return unicodedata.normalize("NFC", text.lower())
        if self.language in _DOTLESS_I_LANGUAGES:
            text = unicodedata.normalize("NFC", text).replace("I", "ı")
        return unicodedata.normalize("NFC", text.lower().replace("i\u0307", "i"))

    def normalise(self, text: str) -> str:
        """Lower case and one kind of apostrophe: still correct spelling, and fit to be written."""
        return self.lower(text).replace("’", "'")

    def fold(self, text: str) -> str:
        """A key for matching, without what typists vary: case, accents, vowel points, width."""
        if text.isascii():
            return text.lower()
        if self.edition == 1:
            bare = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", self.normalise(text)))
            return unicodedata.normalize("NFC", bare)
        apart = unicodedata.normalize("NFKD", text.replace("´", "'").replace("’", "'"))
        bare = _OPTIONAL_MARKS.sub("", apart.lower(), concurrent=False).casefold()
        bare = _DIGIT.sub(lambda digit: str(int(digit[0])), bare, concurrent=False)
        return unicodedata.normalize("NFC", bare.translate(_VARIANTS))

    def stems(self, words: Sequence[str]) -> list[str]:
        """Normalised words without their endings, if Snowball knows the language."""
        import Stemmer

        try:  # a stemmer has state, so threads must not share one; making one takes a microsecond
            return Stemmer.Stemmer(self.language, 0).stemWords(words)
        except KeyError:
            return list(words)

    def tokenize(self, text: str) -> list[Token]:
        """Runs of letters and digits, and each other visible character or cluster."""
        return [
            Token(match.start(), match.end(), _normalised(self, match[0]))
            for match in _TOKENS[self.edition].finditer(text, concurrent=False)
        ]

    def spoken_words(self, text: str) -> list[str]:
        """Normalised words as a recognizer writes them: no punctuation, and `what's` whole."""
        return _WORD.findall(self.normalise(text), concurrent=False)


_normalised = lru_cache(maxsize=1 << 16)(Spelling.normalise)

# For text in an unknown language, where nothing is saved.
_ANY_LANGUAGE = Spelling.of("und")
normalise = _ANY_LANGUAGE.normalise
fold = _ANY_LANGUAGE.fold
tokenize = _ANY_LANGUAGE.tokenize
spoken_words = _ANY_LANGUAGE.spoken_words


def capitalise(text: str, language: str) -> str:
    """The text with the first letter that starts a sentence in this language: Turkish has `İ`."""
    is_dotted = text.startswith("i") and language in _DOTLESS_I_LANGUAGES
    # Unlike `upper`, `title` leaves Georgian as it is, which starts no sentence with a capital.
    return ("İ" if is_dotted else text[:1].title()) + text[1:]


def guess_dotless_language(texts: Iterable[str]) -> str | None:
    """Turkish if any text has the letter `ı`, and otherwise None.

    The other languages with that letter share Turkish's rule for the lower case of `I`.
    """
    return "tr" if any("ı" in text for text in texts) else None


def has_accents(word: str) -> bool:
    """Whether a Latin letter of it has a mark."""
    return _LATIN_ACCENTS.search(unicodedata.normalize("NFD", word)) is not None


def is_unspaced(character: str) -> bool:
    """Whether a character belongs to a script that is written without spaces."""
    return _UNSPACED_CHAR.match(character) is not None


@lru_cache(maxsize=1 << 16)
def stem(word: str, letters: int | None = 4) -> str:
    """A normalised word's first letters, without accents, or the whole of a number."""
    bare = (c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
    return word if word.isdigit() else "".join(bare)[:letters]
