"""A system's best translation of each test input, scored against the human one."""

from collections.abc import Sequence
from typing import NamedTuple

from slu_port.metrics.translation import sentence_chrf
from slu_port.phrasebook.book import Phrasebook
from slu_port.phrasebook.words import Parse

BAD_CHRF = 40
"""A translation under this chrF counts as bad."""


class Outcome(NamedTuple):
    """The system's own `score`, and the chrF that it earned."""

    score: float
    chrf: float


def book_outcomes(
    book: Phrasebook, pairs: Sequence[tuple[str, str]], parses: Sequence[Parse]
) -> list[Outcome | None]:
    """Whatever their score. None where no example fits at all."""
    best = (book.best(text, words) for (text, _), words in zip(pairs, parses, strict=True))
    return [
        Outcome(found.score, sentence_chrf(found.translation, reference))
        if found.translation and found.score is not None
        else None
        for found, (_, reference) in zip(best, pairs, strict=True)
    ]
