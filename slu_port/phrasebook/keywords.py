"""A sentence's keywords, and which of them depends on which."""

from collections.abc import Container, Iterator, Sequence
from enum import StrEnum

import msgspec
import regex

from slu_port.lang.tokens import Spelling
from slu_port.lang.words import NEGATIONS
from slu_port.phrasebook.numbers import NUMERAL, in_digits, is_ordinal
from slu_port.phrasebook.parsing import NO_HEAD, Parse, Word

_PUNCTUATION = regex.compile(r"[\p{P}--[%#&@]]+", regex.V1)
_WORDING_POS = frozenset({"DET", "AUX", "INTJ", "PART"})
_COMPOUND_RELATIONS = ("compound", "flat")
_MAX_JOINED = 6


class Kind(StrEnum):
    """What may happen to a keyword."""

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


IN_THESAURUS = (Kind.NOUN, Kind.ADJECTIVE, Kind.NAME)

_KINDS = {
    "NOUN": Kind.NOUN,
    "ADJ": Kind.ADJECTIVE,
    "PROPN": Kind.NAME,
    "NUM": Kind.NUMBER,
    "VERB": Kind.PREDICATE,
    "ADV": Kind.PREDICATE,
}


class Keyword(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The words from `start` to `end`. `form` is normalised, and in digits for a number."""

    text: str
    form: str
    lemma: str
    kind: Kind
    start: int
    end: int
    head: int = NO_HEAD
    """An index among the keywords."""

    @property
    def is_plural(self) -> bool:
        """Any noun that is not in its dictionary form counts."""
        return self.kind is Kind.NOUN and self.form != self.lemma


def is_punctuation(word: Word) -> bool:
    """Judged by its characters, since taggers give this tag to words that they do not know."""
    return _PUNCTUATION.fullmatch(word.form) is not None


def is_negation(word: Word, spelling: Spelling) -> bool:
    """Parsers mark `not` but seldom `never`, so the commonest languages also have a list."""
    if word.relation == "neg" or "=Neg" in word.features:
        return True
    return spelling.normalise(word.lemma) in NEGATIONS.get(spelling.language, ())


def find_keywords(
    words: Parse, spelling: Spelling, compounds: Container[str] | None = None
) -> tuple[Keyword, ...]:
    """A name, a number or a compound noun is one keyword; with `compounds`, only those nouns."""
    kinds = [
        _kind(w, spelling, not at or is_punctuation(words[at - 1])) for at, w in enumerate(words)
    ]
    keywords = list(_joined(words, kinds, spelling, compounds))
    owners = {at: n for n, k in enumerate(keywords) for at in range(k.start, k.end)}
    heads = [word.head for word in words]
    return tuple(
        msgspec.structs.replace(keyword, head=_nearest(heads, keyword.start, owners))
        for keyword in keywords
    )


def without(keywords: Sequence[Keyword], dropped: Container[int]) -> tuple[Keyword, ...]:
    """The other keywords. What depended on a dropped one now depends on its head."""
    kept = [n for n in range(len(keywords)) if n not in dropped]
    owners, heads = {old: new for new, old in enumerate(kept)}, [k.head for k in keywords]
    return tuple(
        msgspec.structs.replace(keywords[n], head=_nearest(heads, n, owners)) for n in kept
    )


def _kind(word: Word, spelling: Spelling, may_be_capital: bool) -> Kind | None:
    if is_punctuation(word):
        return None
    if is_negation(word, spelling):
        return Kind.NEGATION
    if word.feature("PronType") == "Int" or not any(map(str.isalnum, word.form)):
        return Kind.FIXED
    if NUMERAL.search(word.form) or (word.pos != "DET" and in_digits(word.form, spelling.language)):
        return Kind.NUMBER
    if word.pos in _WORDING_POS:
        # In mid-sentence, `Will` is a name whatever the parser says.
        return Kind.FIXED if word.form.istitle() and not may_be_capital else None
    return (
        Kind.FIXED if is_ordinal(word.form, spelling.language) else _KINDS.get(word.pos, Kind.FIXED)
    )


def _joined(
    words: Parse, kinds: Sequence[Kind | None], spelling: Spelling, compounds: Container[str] | None
) -> Iterator[Keyword]:
    start = 0
    while start < len(words):
        end = start + 1
        if kinds[start] in (Kind.NOUN, Kind.NAME, Kind.NUMBER):
            ends = range(min(start + _MAX_JOINED, len(words)), end, -1)
            runs = (e for e in ends if _is_one(words, kinds, range(start, e), spelling, compounds))
            end = next(runs, end)
        if kind := Kind.NAME if Kind.NAME in kinds[start:end] else kinds[start]:
            yield _keyword(words[start:end], kind, start, spelling)
        start = end


def _is_one(
    words: Parse,
    kinds: Sequence[Kind | None],
    run: range,
    spelling: Spelling,
    compounds: Container[str] | None,
) -> bool:
    found = {kinds[at] for at in run}
    if found != {Kind.NUMBER} and not found <= {Kind.NOUN, Kind.NAME}:
        return False
    text = " ".join(words[at].form for at in run)
    if Kind.NUMBER in found:
        return in_digits(text, spelling.language) is not None
    inner = sum(
        words[at].head in run and words[at].relation.startswith(_COMPOUND_RELATIONS) for at in run
    )
    known = compounds is None or Kind.NOUN not in found or spelling.normalise(text) in compounds
    return known and inner == len(run) - 1


def _keyword(run: Parse, kind: Kind, start: int, spelling: Spelling) -> Keyword:
    text = " ".join(word.form for word in run)
    form = spelling.normalise(text)
    lemma = spelling.normalise(" ".join([*(word.form for word in run[:-1]), run[-1].lemma]))
    if kind is Kind.NUMBER:
        form = lemma = in_digits(form, spelling.language) or form
    elif kind is Kind.NEGATION and run[0].pos in ("PART", "ADV"):
        form = lemma  # so that `n't` is `not`
    return Keyword(text, form, lemma, kind, start, start + len(run))


def _nearest(heads: Sequence[int], start: int, owners: dict[int, int]) -> int:
    """The owner of the first ancestor that has another one. The bound ends a cyclic parse."""
    at = start
    for _ in heads:
        if (at := heads[at]) == NO_HEAD:
            break
        if owners.get(at, owners[start]) != owners[start]:
            return owners[at]
    return NO_HEAD
