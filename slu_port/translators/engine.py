"""What a back end implements. The cache, the checks and pivots are written once, around it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from slu_port.translators.protocol import Marked

Answers = list[Marked | None]
UNKNOWN = -1
"""The number of the marks on words that a hop did not know, which the next must only copy."""


class Brief(NamedTuple):
    """What a back end may be told besides the texts: terms' translations, and intents by text."""

    glossary: Mapping[str, str] = {}
    intents: Mapping[str, str] = {}


class Engine(ABC):
    """Translates batches of distinct sentences. Plain text is a sentence without marks."""

    name: str
    version: str
    online = False
    keeps_marks = False
    adds_style = False
    """Whether it writes capitals and punctuation that a transcript lacks, to be taken out."""
    is_table = False
    """Whether it only looks up texts that were translated beforehand."""
    needs_stand_ins = False
    """Whether it translates every word that it knows, so that no literal is worth sending."""
    marks_unknown = False
    """Whether it writes `UNKNOWN` marks, and heeds them."""
    cacheable = True
    workers = 1
    """How many batches may run at once."""
    batch_size = 1_000
    """Each finished batch is cached, so this is also the most that a failure loses."""
    batch_characters = sys.maxsize
    name_words = 3
    """Output that equals its input is taken for a name or a title up to this many words."""

    def briefed(self, brief: Brief) -> "Engine":
        """This engine, or a copy that knows the brief if it has a use for one."""
        return self

    def entries(self, text: str) -> Sequence[str]:
        """All that a table holds for a text, in order. `translate` gives the first."""
        return ()

    def size(self, sentence: Marked) -> int:
        """The characters that a sentence takes up in a batch."""
        return len(sentence.text)

    def batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """All that the cache lacks, cut into the batches that `translate` is given."""
        batches: list[list[Marked]] = []
        characters = 0
        for sentence in sentences:
            characters += self.size(sentence)
            full = characters > self.batch_characters
            if not batches or full or len(batches[-1]) == self.batch_size:
                batches.append([])
                characters = self.size(sentence)
            batches[-1].append(sentence)
        return list(batches)

    @abstractmethod
    def translate(self, batch: Sequence[Marked]) -> Answers:
        """One answer for each sentence; None where there is none."""


def spans_only(sentence: Marked) -> Marked:
    """The sentence without its `UNKNOWN` marks."""
    return Marked(sentence.text, tuple(mark for mark in sentence.marks if mark.number != UNKNOWN))
