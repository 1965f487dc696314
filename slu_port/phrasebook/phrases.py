"""A sentence as a phrasebook compares it: keywords, and the wording around them."""

from bisect import bisect
from collections.abc import Container
from itertools import pairwise

import msgspec

from slu_port.core.tokens import normalise
from slu_port.phrasebook.keywords import Keyword, find_keywords, is_negation, is_punctuation
from slu_port.phrasebook.sentences import ENDS, is_question
from slu_port.phrasebook.words import Parse, Word


class Phrase(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A parsed text."""

    text: str
    said: str
    """Its words, without case or punctuation."""
    marks: str
    """The punctuation that changes its meaning; empty for unpunctuated text."""
    keywords: tuple[Keyword, ...]
    wording: tuple[tuple[int, str], ...]
    """Each other word's position, and its `function_word`."""

    def reads_like(self, other: "Phrase") -> bool:
        """False if punctuation tells the two apart, as it does `No, tea.` and `No tea?`."""
        return self.marks == other.marks or not (self.marks and other.marks)

    def placed_wording(self) -> frozenset[tuple[int, str]]:
        """The wording, each word with the number of keywords before it."""
        starts = [keyword.start for keyword in self.keywords]
        return frozenset((bisect(starts, at), word) for at, word in self.wording)


def read_phrase(
    text: str, words: Parse, language: str, compounds: Container[str] | None = None
) -> Phrase:
    """The phrase of a parsed text; see `find_keywords`."""
    keywords = find_keywords(words, language, compounds)
    taken = {at for keyword in keywords for at in range(keyword.start, keyword.end)}
    spoken = [(at, word) for at, word in enumerate(words) if not is_punctuation(word)]
    said = normalise(" ".join(word.form for _, word in spoken))
    wording = tuple((at, function_word(word)) for at, word in spoken if at not in taken)
    return Phrase(text, said, _marks(text, words, language), keywords, wording)


def function_word(word: Word) -> str:
    """A tag and a spelling-free name, so that `a` is `an`, and `'m` is `am` but not `was`."""
    if definite := word.pos == "DET" and word.feature("Definite"):
        return f"ART {definite}"
    if word.pos == "AUX":
        return f"AUX {normalise(word.lemma)} {word.feature('Tense')}"
    return f"{word.pos} {normalise(word.form)}"


def _marks(text: str, words: Parse, language: str) -> str:
    if not any(word.form in f"{ENDS}," for word in words):
        return ""
    answers_no = any(
        after.form == "," and is_negation(word, language) for word, after in pairwise(words)
    )
    return ("?" if is_question(text) else ".") + ("," if answers_no else "")
