"""What every engine's answer goes through: it takes its source's style, and must be usable.

Translators are built for written text, and add the capitals and punctuation that transcripts lack.
Unusable output is empty, looping, far too long or untranslated.
"""

import regex

from slu_port.core.languages import base_language
from slu_port.lang.names import CAPITALISE_NOUNS
from slu_port.lang.punctuation import FINAL_STOP, SENTENCE_MARK, ends_a_sentence
from slu_port.lang.tokens import spoken_words
from slu_port.translators.marks import Marked, Piece, from_pieces, to_pieces

_SYMBOL = regex.compile(r"[\p{S}%&]")
_REPEATED_DIGITS = regex.compile(r"(\d{1,3})\1\1")
# Capitalised words and numbers are left out, since those often rightly stay the same.
_COMMON_WORD = regex.compile(r"(?<!\S)[\p{Ll}\p{Lo}][\p{L}\p{M}'’-]*[,.?!。？！]?(?!\S)")
_UNSPACED_WORD_CHARACTERS = 3
_LOOP_REPEATS = 4
_LONGEST_LOOP_WORDS = 6
_GROWTH, _SLACK_BYTES = 5, 60


def has_letters(text: str) -> bool:
    """Whether a text needs translating, as digits and punctuation do not."""
    return any(map(str.isalpha, text))


def match_style(source: str, translation: Marked) -> Marked:
    """The translation without the capitals and punctuation that its source does without."""
    if not SENTENCE_MARK.search(source, concurrent=False):
        translation = _remove(SENTENCE_MARK, translation)
    elif not ends_a_sentence(source):
        translation = _remove(FINAL_STOP, translation)
    text = (
        translation.text.lower() if source.islower() else _match_opening(source, translation.text)
    )
    # Lowering a Turkish İ lengthens the text, which would shift the marks.
    return Marked(text, translation.marks) if len(text) == len(translation.text) else translation


def match_ending(source: str, translation: Marked, language: str) -> Marked:
    """A response without the full stop or opening capital that its source does without."""
    text = translation.text if ends_a_sentence(source) else FINAL_STOP.sub("", translation.text)
    keeps_capital = base_language(language) in CAPITALISE_NOUNS
    return Marked(text if keeps_capital else _match_opening(source, text), ())


def _match_opening(source: str, text: str) -> str:
    is_added = source[:1].islower() and text.partition(" ")[0] not in source
    return text[:1].lower() + text[1:] if is_added else text


def _remove(pattern: regex.Pattern[str], sentence: Marked) -> Marked:
    matches = pattern.finditer(sentence.text, concurrent=False)
    removed = {i for match in matches for i in range(*match.span())}
    if not removed:
        return sentence
    characters = ((c, piece.numbers) for piece in to_pieces(sentence) for c in piece.text)
    return from_pieces(Piece(*kept) for i, kept in enumerate(characters) if i not in removed)


def is_usable(source: str, translation: str, name_words: int) -> bool:
    """Whether this can be a translation. An unchanged text may have `name_words` common words."""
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
    """Count the words without a capital. In a script without spaces, three characters are one."""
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
