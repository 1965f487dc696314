"""An approved pair, and where its keywords stand in its translation."""

from collections.abc import Sequence

import msgspec

from slu_port.lang.identifying import check_language
from slu_port.phrasebook.keywords import Kind
from slu_port.phrasebook.parsing import NO_HEAD
from slu_port.phrasebook.phrases import Phrase, end_mark

Pairs = Sequence[tuple[str, str]]


class Slot(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The characters of the translation that render one keyword, and how sure that is."""

    start: int
    end: int
    trust: float


class Companion(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Characters that may have to agree with the keyword `noun`: an article or an adjective."""

    start: int
    end: int
    noun: int
    meaning: str
    """The source words that they render. Companions with one meaning are each other's forms."""


class Example(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`slots` has an item for each keyword, None where it could not be found."""

    source: Phrase
    translation: str
    slots: tuple[Slot | None, ...]
    companions: tuple[Companion, ...] = ()

    def rendered(self, part: Slot | Companion) -> str:
        """The text of a slot or a companion."""
        return self.translation[part.start : part.end]

    def reads_like(self, phrase: Phrase) -> bool:
        """False if punctuation or a capital tells the two apart: `No, tea.` and `No tea?`."""
        own = self.source
        if _names_someone(phrase, own) or _names_someone(own, phrase):
            return False
        marks = own.marks or end_mark(own.text) or end_mark(self.translation)
        if not phrase.marks:
            return "," not in marks or not _denies_noun(phrase)
        if not marks:
            return "," not in phrase.marks or not _denies_noun(own)
        return marks == phrase.marks and _set_off_names(own) == _set_off_names(phrase)


def _names_someone(phrase: Phrase, other: Phrase) -> bool:
    """Whether one has a name where the other has a thing: `I like Brandy`, but not `a Brandy`."""
    after_article = {at + 1 for at, word in phrase.wording if word.startswith("ART")}
    return bool(other.marks) and any(
        name.text.istitle()
        and (name.start or name.kind is Kind.NAME)
        and name.start not in after_article
        and thing.kind is Kind.NOUN
        and thing.text.islower()
        for name, thing in zip(phrase.keywords, other.keywords, strict=False)
    )


def _denies_noun(phrase: Phrase) -> bool:
    keywords = phrase.keywords
    heads = (k.head for k in keywords if k.kind is Kind.NEGATION and k.head != NO_HEAD)
    return any(keywords[head].kind is Kind.NOUN for head in heads)


def _set_off_names(phrase: Phrase) -> list[int]:
    """The names after a comma, which are spoken to: `Call, Anna.`"""
    names = ((at, k) for at, k in enumerate(phrase.keywords) if at and k.kind is Kind.NAME)
    return [at for at, name in names if f", {name.text}" in phrase.text]


def overlap(one: Slot | Companion, other: Slot | Companion) -> bool:
    """Whether two parts of one translation share a character."""
    return one.start < other.end and other.start < one.end


def check_languages(pairs: Pairs, source: str, target: str, name: str) -> None:
    """Refuse pairs of other languages, or with their sides swapped."""
    check_language([text for text, _ in pairs], source, f"{name}, source side")
    check_language([text for _, text in pairs], target, f"{name}, translations")
