"""An approved pair, and where its keywords stand in its translation."""

import msgspec

from slu_port.phrasebook.phrases import Phrase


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


def overlap(one: Slot | Companion, other: Slot | Companion) -> bool:
    """Whether two parts of one translation share a character."""
    return one.start < other.end and other.start < one.end
