"""Training a character, with its smoothing and off-topic threshold tuned on dev."""

import dataclasses
import logging
import math
import random
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.held_out import wording_key
from slu_port.core.languages import language_tag
from slu_port.core.progress import track
from slu_port.lang.tokens import Spelling, spoken_words
from slu_port.metrics.thresholds import cutoffs
from slu_port.models.neural.encoder import choose_encoder_name, why_no_encoder
from slu_port.models.topic import SAME_LANGUAGE, Allowance
from slu_port.qa.character import Character, Seen
from slu_port.qa.divergence import DEFAULT_SMOOTHING, DivergenceRanker
from slu_port.qa.evaluation import (
    CharacterScores,
    MarkedAnswer,
    mark_answers,
    measure_accuracy,
    summarise,
)
from slu_port.qa.links import Links
from slu_port.qa.rankers import RankerDesign, count_words, train_ranker
from slu_port.qa.settings import DEFAULT_SETTINGS, QaSettings, RankerKind, Smoothing

_log = logging.getLogger(__name__)
# The default comes first, so that it wins a tie.
_WEIGHTS = (0.9, 0.97, 0.7, 0.99, 0.5, 0.3, 0.1)
_MOST_WITHHELD = 0.08
"""Of dev's answerable questions. New ones are withheld more often, and a tenth is the limit."""
_LEAST_NEURAL_SCORE = -0.15
"""Under it, neither the n-grams nor the encoder speak for any one response."""


def train_character(
    links: Links,
    language: str,
    settings: QaSettings = DEFAULT_SETTINGS,
    *,
    dev: Links | None = None,
) -> Character:
    """Learn from the questions that have a response. `dev` tunes, and is never trained on."""
    language = language_tag(language)
    for given in filter(None, (links, dev)):
        given.check_language(language)
    links, notes = links.drop_repeats_of(dev)
    settings, missed = choose_ranker(settings, language)
    for note in notes + missed:
        _log.warning(note)
    return dataclasses.replace(fit_character(links, language, settings, dev), seen=Seen.of(dev=dev))


def choose_ranker(settings: QaSettings, *languages: str) -> tuple[QaSettings, list[str]]:
    """Name the best ranker that can be had in the settings, with a note if that is `ngram`."""
    if settings.ranker not in (None, RankerKind.NEURAL):
        return settings, []
    name = choose_encoder_name(settings.encoder)
    is_default = settings.ranker is None and settings.encoder is None
    if is_default and (reason := why_no_encoder(None, *languages)):
        note = f"The ngram ranker is used, as the better neural one cannot be: {reason}"
        return replace(settings, ranker=RankerKind.NGRAM), [note]
    return replace(settings, ranker=RankerKind.NEURAL, encoder=name), []


def fit_character(
    links: Links,
    language: str,
    settings: QaSettings,
    dev: Links | None = None,
    allowance: Allowance | None = SAME_LANGUAGE,
) -> Character:
    """`train_character` for links that are checked, and settings that name their ranker.

    With no `allowance`, no time is spent on what is off topic.
    """
    links, dev = _keep_linked(links), dev and dev.relink_to(links.responses)
    if settings.counts_words and settings.smoothing is None:
        smoothing = _choose_smoothing(links, language, settings, dev) if dev else DEFAULT_SMOOTHING
        settings = replace(settings, smoothing=smoothing)
    allowance = allowance if settings.threshold is None else None
    ranker, topic = train_ranker(links, language, settings, allowance)
    # The links are saved, and a path is private.
    bare = links.with_questions(replace(q, place="", source="") for q in links.questions)
    if settings.threshold is not None:
        return Character(language, settings, bare, ranker, topic)
    if settings.ranker == RankerKind.NEURAL:
        settings = replace(settings, threshold=_LEAST_NEURAL_SCORE)
    character = Character(language, settings, bare, ranker, topic)
    return _tune(character, dev) if dev else character


def _tune(character: Character, dev: Links) -> Character:
    answerable = [question.text for question in dev.questions if question.response_ids]
    if character.topic and answerable:
        signals = character.ranker.read(answerable, keep=True)[1]
        assert signals is not None
        character = dataclasses.replace(character, topic=character.topic.tune(signals))
    if (threshold := best_threshold(mark_answers(character, dev))) is None:
        return character
    return dataclasses.replace(character, settings=replace(character.settings, threshold=threshold))


def best_threshold(marked: Sequence[MarkedAnswer]) -> float | None:
    """The lowest threshold with the most right replies less wrong ones; None to answer all.

    With what is off topic already, it withholds under a tenth of the answerable questions.
    """
    given = [(m.answer.score, m) for m in marked if m.answer.score is not None]
    given = [(score, each) for score, each in given if not each.answer.off_topic]
    needed = math.ceil((1 - _MOST_WITHHELD) * sum(bool(each.expected) for each in marked))
    passing = sorted((score for score, each in given if each.expected), reverse=True)[:needed]
    curve = cutoffs((score, each.right) for score, each in given)
    rising = [cutoff for cutoff in reversed(curve) if passing and cutoff.threshold <= passing[-1]]
    best = max(range(len(rising)), key=lambda at: rising[at].gain(), default=0)
    return (rising[best].threshold + rising[best - 1].threshold) / 2 if best else None


def cross_validate(
    links: Links,
    language: str,
    settings: QaSettings = DEFAULT_SETTINGS,
    *,
    folds: int = 10,
    seed: int = 0,
) -> CharacterScores:
    """Ask each question of a character trained without it, or any with the same words."""
    language = language_tag(language)
    links.check_language(language)
    settings, missed = choose_ranker(settings, language)
    for note in missed:
        _log.warning(note)
    keys = list(map(wording_key, links.texts))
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
        outcomes += mark_answers(fit_character(kept, language, settings), held)
    return summarise(outcomes)


def _keep_linked(links: Links) -> Links:
    linked = [question for question in links.questions if question.response_ids]
    if not any(spoken_words(question.text) for question in linked):
        raise CorpusError("no question has both words and a response; link at least one")
    if unlinked := len(links.questions) - len(linked):
        _log.warning("%d questions have no response and are not trained on", unlinked)
    return links.with_questions(linked)


def _choose_smoothing(links: Links, language: str, settings: QaSettings, dev: Links) -> Smoothing:
    """Choose on dev first the λ of questions, then that of responses."""
    counts = count_words(links, language, settings, RankerDesign(Spelling.of(language)))

    @cache
    def measure_on_dev(smoothing: Smoothing) -> float:
        ranker = DivergenceRanker(counts, smoothing, {})
        return measure_accuracy(mark_answers(Character(language, settings, links, ranker), dev))

    best = max((replace(DEFAULT_SMOOTHING, questions=w) for w in _WEIGHTS), key=measure_on_dev)
    return max((replace(best, responses=w) for w in _WEIGHTS), key=measure_on_dev)
