"""A text as a phrasebook compares it: its keywords, and the small words around them.

Keywords carry the meaning, and each may depend on another. The rest is the text's wording.
A turn of several sentences may be split, and compared a sentence at a time.
"""

import re
from bisect import bisect
from collections.abc import Container, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise

import msgspec
import regex

from slu_port.lang.numbers import NUMERAL, is_ordinal, read_number
from slu_port.lang.tokens import Spelling, normalise, spoken_words
from slu_port.lang.words import NEGATIONS
from slu_port.phrasebook.parsing import NO_HEAD, ParsedWords, Word

_PUNCTUATION = regex.compile(r"[\p{P}--[%#&@]]+", regex.V1)
_WORDING_POS = frozenset({"DET", "AUX", "INTJ", "PART"})
_COMPOUND_RELATIONS = ("compound", "flat")
_MAX_JOINED = 6

_QUESTION_MARKS = "?？؟"
_ENDS = f".!。！{_QUESTION_MARKS}"
_BREAK = re.compile(rf"(?<=[{_ENDS}])(?<!\w\.\w\.)\s+")
_PAUSE = re.compile(rf"[{_ENDS},](?!\d)")
_OPENER = re.compile(r"([^\W\d]+(?: [^\W\d]+)?), *(.+)", re.DOTALL)
_FIRST_LETTER = re.compile(r"\w")
_MAX_STRETCH = 3.0

ParsedText = tuple[str, ParsedWords]


class WordKind(StrEnum):
    """The kind of a keyword, which says whether it may be substituted or dropped."""

    NOUN = "noun"
    ADJECTIVE = "adjective"
    NAME = "name"
    """Names and numbers may be substituted, but never dropped."""
    NUMBER = "number"
    PREDICATE = "predicate"
    """Verbs and adverbs are not substituted: a lexicon cannot conjugate."""
    FIXED = "fixed"
    """Pronouns, prepositions, ordinals and symbols must be as in the example."""
    NEGATION = "negation"
    """So must negation, and its translation is not even changed to agree."""


IN_THESAURUS = (WordKind.NOUN, WordKind.ADJECTIVE, WordKind.NAME)

_KINDS = {
    "NOUN": WordKind.NOUN,
    "ADJ": WordKind.ADJECTIVE,
    "PROPN": WordKind.NAME,
    "NUM": WordKind.NUMBER,
    "VERB": WordKind.PREDICATE,
    "ADV": WordKind.PREDICATE,
}


class Keyword(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The words from `start` to `end`. `form` is normalised, and in digits for a number."""

    text: str
    form: str
    lemma: str
    kind: WordKind
    start: int
    end: int
    head: int = NO_HEAD
    """An index among the keywords."""

    @property
    def is_plural(self) -> bool:
        """Whether it is a noun that is not in its dictionary form."""
        return self.kind is WordKind.NOUN and self.form != self.lemma


class Phrase(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A text with its keywords and its wording."""

    text: str
    bare_text: str
    """Its words, without case or punctuation."""
    marks: str
    """The punctuation that changes its meaning: its end mark, and the comma after a `No`."""
    keywords: tuple[Keyword, ...]
    wording: tuple[tuple[int, str], ...]
    """Each other word's position, and the name that `name_function_word` gives it."""

    def place_wording(self) -> frozenset[tuple[int, str]]:
        """Give each word of the wording with the number of keywords before it."""
        starts = [keyword.start for keyword in self.keywords]
        return frozenset((bisect(starts, at), word) for at, word in self.wording)


def read_phrase(
    text: str, words: ParsedWords, spelling: Spelling, compounds: Container[str] | None = None
) -> Phrase:
    """Read the phrase of a parsed text. `compounds` is as for `find_keywords`."""
    keywords = find_keywords(words, spelling, compounds)
    taken = {at for keyword in keywords for at in range(keyword.start, keyword.end)}
    spoken = [(at, word) for at, word in enumerate(words) if not _is_punctuation(word)]
    bare_text = spelling.normalise(" ".join(word.form for _, word in spoken))
    wording = tuple((at, name_function_word(word)) for at, word in spoken if at not in taken)
    return Phrase(text, bare_text, _read_marks(text, words, spelling), keywords, wording)


def _is_punctuation(word: Word) -> bool:
    """Whether a word has only marks. Taggers also give this tag to words that they lack."""
    return _PUNCTUATION.fullmatch(word.form) is not None


def _is_negation(word: Word, spelling: Spelling) -> bool:
    """Whether the parser or our list says so. Parsers mark `not`, but seldom `never`."""
    if word.relation == "neg" or "=Neg" in word.features:
        return True
    return spelling.normalise(word.lemma) in NEGATIONS.get(spelling.language, ())


def find_keywords(
    words: ParsedWords, spelling: Spelling, compounds: Container[str] | None = None
) -> tuple[Keyword, ...]:
    """Find a parse's keywords, and the keyword that each depends on.

    A name, a number or a compound noun is one keyword. With `compounds`, only those nouns are.
    """
    kinds = [
        _classify_word(w, spelling, not at or _is_punctuation(words[at - 1]))
        for at, w in enumerate(words)
    ]
    keywords = list(_join_words(words, kinds, spelling, compounds))
    owners = {at: n for n, k in enumerate(keywords) for at in range(k.start, k.end)}
    heads = [word.head for word in words]
    return tuple(
        msgspec.structs.replace(keyword, head=_find_head(heads, keyword.start, owners))
        for keyword in keywords
    )


def drop_keywords(keywords: Sequence[Keyword], dropped: Container[int]) -> tuple[Keyword, ...]:
    """Leave some keywords out. What depended on a dropped one now depends on its head."""
    kept = [n for n in range(len(keywords)) if n not in dropped]
    owners, heads = {old: new for new, old in enumerate(kept)}, [k.head for k in keywords]
    return tuple(
        msgspec.structs.replace(keywords[n], head=_find_head(heads, n, owners)) for n in kept
    )


def _classify_word(word: Word, spelling: Spelling, may_be_capital: bool) -> WordKind | None:
    if _is_punctuation(word):
        return None
    if _is_negation(word, spelling):
        return WordKind.NEGATION
    if word.feature("PronType") == "Int" or not any(map(str.isalnum, word.form)):
        return WordKind.FIXED
    if NUMERAL.search(word.form) or (
        word.pos != "DET" and read_number(word.form, spelling.language)
    ):
        return WordKind.NUMBER
    if word.pos in _WORDING_POS:
        # In mid-sentence, `Will` is a name whatever the parser says.
        return WordKind.FIXED if word.form.istitle() and not may_be_capital else None
    return (
        WordKind.FIXED
        if is_ordinal(word.form, spelling.language)
        else _KINDS.get(word.pos, WordKind.FIXED)
    )


def _join_words(
    words: ParsedWords,
    kinds: Sequence[WordKind | None],
    spelling: Spelling,
    compounds: Container[str] | None,
) -> Iterator[Keyword]:
    start = 0
    while start < len(words):
        end = start + 1
        if kinds[start] in (WordKind.NOUN, WordKind.NAME, WordKind.NUMBER):
            ends = range(min(start + _MAX_JOINED, len(words)), end, -1)
            runs = (
                e
                for e in ends
                if _is_one_keyword(words, kinds, range(start, e), spelling, compounds)
            )
            end = next(runs, end)
        if kind := WordKind.NAME if WordKind.NAME in kinds[start:end] else kinds[start]:
            yield _make_keyword(words[start:end], kind, start, spelling)
        start = end


def _is_one_keyword(
    words: ParsedWords,
    kinds: Sequence[WordKind | None],
    run: range,
    spelling: Spelling,
    compounds: Container[str] | None,
) -> bool:
    found = {kinds[at] for at in run}
    if found != {WordKind.NUMBER} and not found <= {WordKind.NOUN, WordKind.NAME}:
        return False
    text = " ".join(words[at].form for at in run)
    if WordKind.NUMBER in found:
        return read_number(text, spelling.language) is not None
    inner = sum(
        words[at].head in run and words[at].relation.startswith(_COMPOUND_RELATIONS) for at in run
    )
    known = compounds is None or WordKind.NOUN not in found or spelling.normalise(text) in compounds
    return known and inner == len(run) - 1


def _make_keyword(run: ParsedWords, kind: WordKind, start: int, spelling: Spelling) -> Keyword:
    text = " ".join(word.form for word in run)
    form = spelling.normalise(text)
    lemma = spelling.normalise(" ".join([*(word.form for word in run[:-1]), run[-1].lemma]))
    if kind is WordKind.NUMBER:
        form = lemma = read_number(form, spelling.language) or form
    elif kind is WordKind.NEGATION and run[0].pos in ("PART", "ADV"):
        form = lemma  # so that `n't` is `not`
    return Keyword(text, form, lemma, kind, start, start + len(run))


def _find_head(heads: Sequence[int], start: int, owners: dict[int, int]) -> int:
    """Find the keyword of the nearest ancestor outside this one. The bound ends a cyclic parse."""
    at = start
    for _ in heads:
        if (at := heads[at]) == NO_HEAD:
            break
        if owners.get(at, owners[start]) != owners[start]:
            return owners[at]
    return NO_HEAD


def name_function_word(word: Word) -> str:
    """Name a small word by its tag and meaning: `a` is `an`, and `'m` is `am` but not `was`."""
    if definite := word.pos == "DET" and word.feature("Definite"):
        return f"ART {definite}"
    if word.pos == "AUX":
        return f"AUX {word.lemma.lower()} {word.feature('Tense')}"
    return f"{word.pos} {normalise(word.form)}"


def find_end_mark(text: str) -> str:
    """Give `?` for a question, `.` for other punctuated text, and nothing for a transcript.

    It is read from the text, since parsers take `No.` and `?!` for words.
    """
    if _is_question(text):
        return "?"
    return "." if _PAUSE.search(text) else ""


def _read_marks(text: str, words: ParsedWords, spelling: Spelling) -> str:
    answers_no = any(
        after.form == "," and _is_negation(word, spelling) for word, after in pairwise(words)
    )
    return find_end_mark(text) + ("," if answers_no else "")


def _is_question(text: str) -> bool:
    """Whether a text holds a question mark."""
    return any(mark in text for mark in _QUESTION_MARKS)


def split_parse(text: str, words: ParsedWords) -> list[ParsedText]:
    """Split a text and its words into sentences. An opening `Okay,` or `Great,` is one too."""
    return [part for sentence in _split_sentences(text, words) for part in _split_opener(*sentence)]


def split_pair(
    text: str, words: ParsedWords, translation: str
) -> list[tuple[str, ParsedWords, str]]:
    """Split a pair into sentences if its sides plainly match one for one; otherwise give none."""
    sentences, others = _split_sentences(text, words), _BREAK.split(translation.strip())
    if len(sentences) != len(others):
        return []
    parts = [part for pair in zip(sentences, others, strict=True) for part in _split_openers(*pair)]
    ratio = len(translation) / len(text)
    plain = all(_could_translate(part, other, ratio) for part, _, other in parts)
    return parts if plain and len(parts) > 1 else []


def _split_sentences(text: str, words: ParsedWords) -> list[ParsedText]:
    """Split at sentence ends, unless the parser saw other ends than the punctuation shows."""
    texts = _BREAK.split(text.strip())
    ends = [not word.form.strip(_ENDS) for word in words]
    cuts = [at for at in range(1, len(words)) if ends[at - 1] and not ends[at]]
    if not cuts or len(cuts) + 1 != len(texts):
        return [(text, words)]
    runs = pairwise([0, *cuts, len(words)])
    return [(text, _slice_parse(words, *run)) for text, run in zip(texts, runs, strict=True)]


def _split_opener(text: str, words: ParsedWords) -> list[ParsedText]:
    if len(words) > 2 and words[0].pos in ("INTJ", "ADJ") and words[1].form == ",":
        found = _OPENER.match(text)
        # Before a bare noun, an adjective may be the first of a list: `Large, cold beers`.
        if found and (words[0].pos == "INTJ" or any(w.pos in ("VERB", "AUX") for w in words)):
            return [
                (f"{found[1]}.", _slice_parse(words, 0, 1)),
                (found[2], _slice_parse(words, 2, len(words))),
            ]
    return [(text, words)]


def _split_openers(sentence: ParsedText, translation: str) -> list[tuple[str, ParsedWords, str]]:
    parts, found = _split_opener(*sentence), _OPENER.match(translation)
    if len(parts) == 1 or not found:
        return [(*sentence, translation)]
    others = (_FIRST_LETTER.sub(lambda m: m[0].upper(), t, 1) for t in (f"{found[1]}.", found[2]))
    return [(*part, other) for part, other in zip(parts, others, strict=True)]


def _slice_parse(words: ParsedWords, start: int, end: int) -> ParsedWords:
    return [
        msgspec.structs.replace(w, head=w.head - start if start <= w.head < end else NO_HEAD)
        for w in words[start:end]
    ]


def _could_translate(text: str, translation: str, length_ratio: float) -> bool:
    if not all(map(spoken_words, (text, translation))):
        return False
    stretch = len(translation) / (len(text) * length_ratio)
    return (
        _is_question(text) == _is_question(translation) and max(stretch, 1 / stretch) < _MAX_STRETCH
    )
