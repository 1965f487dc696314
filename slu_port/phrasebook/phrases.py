"""A turn as a phrasebook compares it: sentences, their keywords and the wording around those."""

import re
from bisect import bisect
from collections.abc import Container
from itertools import pairwise

import msgspec

from slu_port.lang.tokens import Spelling, normalise, spoken_words
from slu_port.phrasebook.keywords import Keyword, find_keywords, is_negation, is_punctuation
from slu_port.phrasebook.parsing import NO_HEAD, Parse, Word

_QUESTION_MARKS = "?？؟"
ENDS = f".!。！{_QUESTION_MARKS}"

_BREAK = re.compile(rf"(?<=[{ENDS}])(?<!\w\.\w\.)\s+")
_PAUSE = re.compile(rf"[{ENDS},](?!\d)")
_OPENER = re.compile(r"([^\W\d]+(?: [^\W\d]+)?), *(.+)", re.DOTALL)
_FIRST_LETTER = re.compile(r"\w")
_MAX_STRETCH = 3.0

Sentence = tuple[str, Parse]


class Phrase(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A parsed text."""

    text: str
    said: str
    """Its words, without case or punctuation."""
    marks: str
    """The punctuation that changes its meaning: its `end_mark`, and the comma after a `No`."""
    keywords: tuple[Keyword, ...]
    wording: tuple[tuple[int, str], ...]
    """Each other word's position, and its `function_word`."""

    def placed_wording(self) -> frozenset[tuple[int, str]]:
        """The wording, each word with the number of keywords before it."""
        starts = [keyword.start for keyword in self.keywords]
        return frozenset((bisect(starts, at), word) for at, word in self.wording)


def read_phrase(
    text: str, words: Parse, spelling: Spelling, compounds: Container[str] | None = None
) -> Phrase:
    """The phrase of a parsed text; see `find_keywords`."""
    keywords = find_keywords(words, spelling, compounds)
    taken = {at for keyword in keywords for at in range(keyword.start, keyword.end)}
    spoken = [(at, word) for at, word in enumerate(words) if not is_punctuation(word)]
    said = spelling.normalise(" ".join(word.form for _, word in spoken))
    wording = tuple((at, function_word(word)) for at, word in spoken if at not in taken)
    return Phrase(text, said, _marks(text, words, spelling), keywords, wording)


def function_word(word: Word) -> str:
    """A tag and a spelling-free name, so that `a` is `an`, and `'m` is `am` but not `was`."""
    if definite := word.pos == "DET" and word.feature("Definite"):
        return f"ART {definite}"
    if word.pos == "AUX":
        return f"AUX {word.lemma.lower()} {word.feature('Tense')}"
    return f"{word.pos} {normalise(word.form)}"


def end_mark(text: str) -> str:
    """`?` for a question, `.` for other punctuated text, and nothing for a bare transcript.

    It is read from the text, since parsers take `No.` and `?!` for words.
    """
    if is_question(text):
        return "?"
    return "." if _PAUSE.search(text) else ""


def _marks(text: str, words: Parse, spelling: Spelling) -> str:
    answers_no = any(
        after.form == "," and is_negation(word, spelling) for word, after in pairwise(words)
    )
    return end_mark(text) + ("," if answers_no else "")


def is_question(text: str) -> bool:
    """Whether a text holds a question mark."""
    return any(mark in text for mark in _QUESTION_MARKS)


def split_parse(text: str, words: Parse) -> list[Sentence]:
    """Each sentence and its words. An opening `Okay,` or `Great,` is a sentence too."""
    return [part for sentence in _sentences(text, words) for part in _opened(*sentence)]


def split_pair(text: str, words: Parse, translation: str) -> list[tuple[str, Parse, str]]:
    """The sentences of a pair whose sides plainly match one for one; otherwise nothing."""
    sentences, others = _sentences(text, words), _BREAK.split(translation.strip())
    if len(sentences) != len(others):
        return []
    parts = [part for pair in zip(sentences, others, strict=True) for part in _opened_pair(*pair)]
    ratio = len(translation) / len(text)
    plain = all(_could_translate(part, other, ratio) for part, _, other in parts)
    return parts if plain and len(parts) > 1 else []


def _sentences(text: str, words: Parse) -> list[Sentence]:
    """The whole, if the parser saw other sentence ends than the punctuation shows."""
    texts = _BREAK.split(text.strip())
    ends = [not word.form.strip(ENDS) for word in words]
    cuts = [at for at in range(1, len(words)) if ends[at - 1] and not ends[at]]
    if not cuts or len(cuts) + 1 != len(texts):
        return [(text, words)]
    runs = pairwise([0, *cuts, len(words)])
    return [(text, _part(words, *run)) for text, run in zip(texts, runs, strict=True)]


def _opened(text: str, words: Parse) -> list[Sentence]:
    if len(words) > 2 and words[0].pos in ("INTJ", "ADJ") and words[1].form == ",":
        found = _OPENER.match(text)
        # Before a bare noun, an adjective may be the first of a list: `Large, cold beers`.
        if found and (words[0].pos == "INTJ" or any(w.pos in ("VERB", "AUX") for w in words)):
            return [(f"{found[1]}.", _part(words, 0, 1)), (found[2], _part(words, 2, len(words)))]
    return [(text, words)]


def _opened_pair(sentence: Sentence, translation: str) -> list[tuple[str, Parse, str]]:
    parts, found = _opened(*sentence), _OPENER.match(translation)
    if len(parts) == 1 or not found:
        return [(*sentence, translation)]
    others = (_FIRST_LETTER.sub(lambda m: m[0].upper(), t, 1) for t in (f"{found[1]}.", found[2]))
    return [(*part, other) for part, other in zip(parts, others, strict=True)]


def _part(words: Parse, start: int, end: int) -> Parse:
    return [
        msgspec.structs.replace(w, head=w.head - start if start <= w.head < end else NO_HEAD)
        for w in words[start:end]
    ]


def _could_translate(text: str, translation: str, length_ratio: float) -> bool:
    if not all(map(spoken_words, (text, translation))):
        return False
    stretch = len(translation) / (len(text) * length_ratio)
    return (
        is_question(text) == is_question(translation) and max(stretch, 1 / stretch) < _MAX_STRETCH
    )
