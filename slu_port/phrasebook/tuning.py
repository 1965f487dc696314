"""The three thresholds, chosen on held-out pairs."""

import logging
import random
from collections.abc import Sequence

from slu_port.phrasebook.book import Phrasebook
from slu_port.phrasebook.building import Pairs, usable_pairs
from slu_port.phrasebook.outcomes import BAD_CHRF, Outcome, book_outcomes
from slu_port.phrasebook.words import DependencyParser

_log = logging.getLogger(__name__)

_SIMILARITIES = (0.002, 0.01, 0.05, 0.15, 0.4)
_MIN_SCORES = (0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95)
_COST_OF_BAD = 3
"""In good translations."""
_MAX_PAIRS = 2_000


def tune(book: Phrasebook, dev: Pairs, parser: DependencyParser) -> Phrasebook:
    """Each threshold in turn takes the value with the most gain, and stays as it is on a tie."""
    dev = usable_pairs(dev, "dev")
    dev = random.Random(0).sample(dev, min(len(dev), _MAX_PAIRS))
    parses = parser([text for text, _ in dev])
    gain, book = _with_min_score(book, book_outcomes(book, dev, parses))
    for name in ("class_threshold", "word_threshold"):
        for value in sorted(set(_SIMILARITIES) - {getattr(book.settings, name)}):
            trial = book.with_settings(**{name: value})
            trial_gain, trial = _with_min_score(trial, book_outcomes(trial, dev, parses))
            if trial_gain > gain:
                gain, book = trial_gain, trial
    _log.info("Tuned on %d pairs: %s", len(dev), book.settings.thresholds())
    return book


def _with_min_score(book: Phrasebook, outcomes: Sequence[Outcome | None]) -> tuple[int, Phrasebook]:
    def gain(least: float) -> int:
        given = (outcome for outcome in outcomes if outcome and outcome.score >= least)
        return sum(1 if outcome.chrf >= BAD_CHRF else -_COST_OF_BAD for outcome in given)

    best = max((book.settings.min_score, *reversed(_MIN_SCORES)), key=gain)
    return gain(best), book.with_min_score(best)
