"""Training a character, with its smoothing and off-topic threshold tuned on dev."""

import dataclasses
import logging
import random
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.languages import language_tag
from slu_port.core.progress import track
from slu_port.core.tokens import spoken_words
from slu_port.qa.character import Character
from slu_port.qa.divergence import DEFAULT_SMOOTHING, DivergenceRanker, LinkCounts
from slu_port.qa.evaluation import Evaluation, Outcome, accuracy, cutoffs, outcomes_of, summary
from slu_port.qa.links import Links
from slu_port.qa.rankers import train_ranker
from slu_port.qa.settings import DEFAULT_SETTINGS, QaSettings, Smoothing

_log = logging.getLogger(__name__)
# The default comes first, so that it wins a tie.
_WEIGHTS = (0.9, 0.97, 0.7, 0.99, 0.5, 0.3, 0.1)


def train_character(
    links: Links,
    language: str,
    settings: QaSettings = DEFAULT_SETTINGS,
    *,
    dev: Links | None = None,
) -> Character:
    """Learn from the questions that have a response. `dev` tunes, and is never trained on."""
    language, links = language_tag(language), _trainable(links)
    dev = dev and dev.answered_by(links.responses)
    if settings.ranker.counts_words and settings.smoothing is None:
        smoothing = _best_smoothing(links, language, settings, dev) if dev else DEFAULT_SMOOTHING
        settings = replace(settings, smoothing=smoothing)
    character = Character(language, settings, links, train_ranker(links, language, settings))
    if dev is None or settings.threshold is not None:
        return character
    threshold = best_threshold(outcomes_of(character, dev))
    return dataclasses.replace(character, settings=replace(settings, threshold=threshold))


def best_threshold(outcomes: Sequence[Outcome]) -> float | None:
    """The lowest threshold with the most right replies less wrong ones; None to answer all.

    It lets at least half of the questions through, or a weak ranker would fall silent.
    """
    rising = [cutoff for cutoff in reversed(cutoffs(outcomes)) if cutoff.return_rate >= 50]
    merits = [round(cutoff.return_rate - 2 * cutoff.error_rate, 9) for cutoff in rising]
    best = merits.index(max(merits)) if merits else 0
    return (rising[best].threshold + rising[best - 1].threshold) / 2 if best else None


def cross_validate(
    links: Links,
    language: str,
    settings: QaSettings = DEFAULT_SETTINGS,
    *,
    folds: int = 10,
    seed: int = 0,
) -> Evaluation:
    """Ask each question of a character trained without it, or any with the same words."""
    keys = [tuple(spoken_words(text)) for text in links.texts]
    distinct = sorted(set(keys))
    if not 2 <= folds <= len(distinct):
        raise SettingsError(
            f"{len(distinct)} distinct questions cannot make {folds} folds; "
            "give --folds from 2 up to the number of questions"
        )
    random.Random(seed).shuffle(distinct)
    fold_of = {key: number % folds for number, key in enumerate(distinct)}
    placed = [(fold_of[key], q) for key, q in zip(keys, links.questions, strict=True)]
    outcomes = []
    for fold in track(range(folds), "Cross-validating"):
        kept = links.with_questions(question for own, question in placed if own != fold)
        held = links.with_questions(question for own, question in placed if own == fold)
        outcomes += outcomes_of(train_character(kept, language, settings), held)
    return summary(outcomes)


def _trainable(links: Links) -> Links:
    """Places are dropped too, since the links are saved and a path is private."""
    linked = [replace(question, place="") for question in links.questions if question.response_ids]
    if not any(spoken_words(question.text) for question in linked):
        raise CorpusError("no question has both words and a response; link at least one")
    if unlinked := len(links.questions) - len(linked):
        _log.warning("%d questions have no response and are not trained on", unlinked)
    return links.with_questions(linked)


def _best_smoothing(links: Links, language: str, settings: QaSettings, dev: Links) -> Smoothing:
    """First the λ of questions, then that of responses."""
    counts = LinkCounts.of(links, language, settings)

    @cache
    def dev_accuracy(smoothing: Smoothing) -> float:
        ranker = DivergenceRanker(counts, smoothing)
        return accuracy(outcomes_of(Character(language, settings, links, ranker), dev))

    best = max((replace(DEFAULT_SMOOTHING, questions=w) for w in _WEIGHTS), key=dev_accuracy)
    return max((replace(best, responses=w) for w in _WEIGHTS), key=dev_accuracy)
