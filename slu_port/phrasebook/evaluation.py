"""The paper's Tables 4 and 5, and tuning, with chrF against a reference in place of judges."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec
from rapidfuzz import fuzz, process

from slu_port.core.held_out import HeldOut
from slu_port.core.progress import track
from slu_port.lang.tokens import spoken_words
from slu_port.metrics.thresholds import cutoff_at, cutoffs
from slu_port.metrics.translation import sentence_chrf
from slu_port.phrasebook.book import Phrasebook
from slu_port.phrasebook.examples import Example, Pairs, check_languages
from slu_port.phrasebook.parsing import DependencyParser, ParsedWords
from slu_port.speech.hypotheses import Transcript

_log = logging.getLogger(__name__)

BAD_CHRF = 40
"""A translation under this chrF counts as bad."""

FINE, THESAURUS, MEMORY = "fine clustering", "thesaurus alone", "translation memory"
BANDS = ("0-20", "20-40", "40-60", "60-80", "80-100")
_CURVE_PERCENTS = (1, 2, *range(5, 101, 5))
_SIMILARITIES = (0.002, 0.01, 0.05, 0.15, 0.4)
_MIN_SCORES = (0.45, 0.55, 0.65, 0.75, 0.85, 0.95)
_COST_OF_BAD = 3  # in good translations
_MAX_PAIRS = 2_000


class Graded(NamedTuple):
    """The system's own `score`, and the chrF that it earned."""

    score: float
    chrf: float


_Outcomes = Mapping[str, Sequence[Graded | None]]


def grade_translations(
    book: Phrasebook,
    pairs: Sequence[tuple[str, str]],
    parses: Sequence[ParsedWords],
    heard: Sequence[Transcript] | None = None,
) -> list[Graded | None]:
    """Grade each pair's best translation, whatever its score. None where no example fits."""
    books = [book.for_speech(each.sure_words()) for each in heard] if heard else [book] * len(pairs)
    best = (
        own.translate_parsed(text, words)
        for own, (text, _), words in zip(books, pairs, parses, strict=True)
    )
    return [
        Graded(found.score, sentence_chrf(found.translation, reference))
        if found.translation and found.score is not None
        else None
        for found, (_, reference) in zip(best, pairs, strict=True)
    ]


class TranslationMemory:
    """Gives the commonest translation of the example with the most characters in common."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._translations: dict[str, Counter[str]] = defaultdict(Counter)
        for example in examples:
            self._translations[_join_spoken_words(example.source.text)][example.translation] += 1
        self._sources = list(self._translations)

    def find_nearest(self, text: str) -> tuple[str, float]:
        """Find a translation, and the likeness of its source to `text`, from 0 to 1."""
        source, likeness, _ = process.extractOne(
            _join_spoken_words(text), self._sources, scorer=fuzz.ratio
        )
        return self._translations[source].most_common(1)[0][0], likeness / 100


def _join_spoken_words(text: str) -> str:
    return " ".join(spoken_words(text))


class Quality(msgspec.Struct, frozen=True):
    """The translations that a system is surest of. Rates are percentages of all inputs."""

    translated: int
    coverage: float
    rejection: float
    bad: int
    chrf: float | None
    """The mean of the translated sentences."""
    bands: list[float]
    """The rate in each of `BANDS` of chrF, which stand for the paper's five grades."""


class SystemScores(msgspec.Struct, frozen=True):
    """One system at the phrasebook's minimum score, and held to fine clustering's coverage."""

    own: Quality | None
    """None for the translation memory, whose scores are on another scale."""
    held: Quality
    curve: list[Quality]


class InputScores(msgspec.Struct, frozen=True):
    """Each system's scores on `all` inputs, on `unseen` ones or on `misrecognised` ones."""

    inputs: str
    count: int
    spoken: bool
    """Whether the inputs were a recognizer's transcripts."""
    systems: dict[str, SystemScores]


def evaluate_phrasebook(
    book: Phrasebook,
    test: Pairs,
    parser: DependencyParser,
    heard: Sequence[Transcript] | None = None,
) -> list[InputScores]:
    """Compare fine clustering, the thesaurus alone and a translation memory on test pairs.

    With `heard`, a recognizer's transcript of each source sentence is translated instead.
    """
    check_languages(test, book.contents.source, book.contents.target, "the test pairs")
    sources = [text for text, _ in test]
    texts = sources if heard is None else [each.text for each in heard]
    pairs = [(text, reference) for text, (_, reference) in zip(texts, test, strict=True)]
    memory, parses = TranslationMemory(book.contents.examples), parser(texts)
    outcomes: _Outcomes = {
        FINE: grade_translations(book.with_settings(fine_clustering=True), pairs, parses, heard),
        THESAURUS: grade_translations(
            book.with_settings(fine_clustering=False), pairs, parses, heard
        ),
        MEMORY: [_grade_memory(memory, *pair) for pair in pairs],
    }
    seen = HeldOut(example.source.text for example in book.contents.examples)
    subsets = {
        "all": list(range(len(test))),
        "unseen": [at for at, text in enumerate(sources) if text not in seen],
        "misrecognised": [
            at for at, text in enumerate(sources) if spoken_words(text) != spoken_words(texts[at])
        ],
    }
    least = book.settings.min_score
    return [
        InputScores(name, len(rows), heard is not None, _compare(rows, outcomes, least))
        for name, rows in subsets.items()
        if rows
    ]


def speak_and_recognise(
    texts: Sequence[str], language: str, recognizer: str, voice: str | None = None
) -> list[Transcript]:
    """Have a synthetic voice say each text, and give what the recognizer hears."""
    from slu_port.speech.listener import Transcriber
    from slu_port.speech.voices import open_voice, synthesise

    transcriber = Transcriber(recognizer, language, remember=True)
    speaker, speaking = open_voice(voice, language), track(texts, "Speaking and recognising")
    sounds = ((synthesise(text, speaker, language), text) for text in speaking)
    return [transcriber.hear(sound, text).transcript() for sound, text in sounds]


def _grade_memory(memory: TranslationMemory, text: str, reference: str) -> Graded | None:
    translation, likeness = memory.find_nearest(text)
    return Graded(likeness, sentence_chrf(translation, reference)) if likeness else None


def _compare(rows: Sequence[int], outcomes: _Outcomes, least: float) -> dict[str, SystemScores]:
    ranked = {
        system: sorted(filter(None, (found[at] for at in rows)), key=lambda o: -o.score)
        for system, found in outcomes.items()
    }
    accepted = {system: sum(o.score >= least for o in found) for system, found in ranked.items()}
    sizes = sorted({len(rows) * percent // 100 for percent in _CURVE_PERCENTS} - {0})
    return {
        system: SystemScores(
            None if system == MEMORY else _measure_quality(found[: accepted[system]], len(rows)),
            _measure_quality(found[: accepted[FINE]], len(rows)),
            [_measure_quality(found[:size], len(rows)) for size in sizes if size <= len(found)],
        )
        for system, found in ranked.items()
    }


def _measure_quality(outcomes: Sequence[Graded], inputs: int) -> Quality:
    scores = [outcome.chrf for outcome in outcomes]
    bands = [min(int(score * len(BANDS) / 100), len(BANDS) - 1) for score in scores]
    coverage = 100 * len(scores) / inputs
    return Quality(
        translated=len(scores),
        coverage=coverage,
        rejection=100 - coverage,
        bad=sum(score < BAD_CHRF for score in scores),
        chrf=fmean(scores) if scores else None,
        bands=[100 * bands.count(band) / inputs for band in range(len(BANDS))],
    )


def tune(book: Phrasebook, dev: Pairs, parser: DependencyParser) -> Phrasebook:
    """Give each threshold in turn the value with the most gain on dev. On a tie it stays."""
    dev = random.Random(0).sample(dev, min(len(dev), _MAX_PAIRS))
    parses = parser([text for text, _ in dev])
    gain, book = _tune_min_score(book, grade_translations(book, dev, parses))
    for name in ("class_threshold", "word_threshold"):
        for value in sorted(set(_SIMILARITIES) - {getattr(book.settings, name)}):
            trial = book.with_settings(**{name: value})
            trial_gain, trial = _tune_min_score(trial, grade_translations(trial, dev, parses))
            if trial_gain > gain:
                gain, book = trial_gain, trial
    _log.info("Tuned on %d pairs: %s", len(dev), book.settings.thresholds())
    return book


def _tune_min_score(
    book: Phrasebook, outcomes: Sequence[Graded | None]
) -> tuple[float, Phrasebook]:
    curve = cutoffs((each.score, each.chrf >= BAD_CHRF) for each in outcomes if each)

    def gain(least: float) -> float:
        return cutoff_at(curve, least).gain(_COST_OF_BAD)

    best = max((book.settings.min_score, *reversed(_MIN_SCORES)), key=gain)
    return gain(best), book.with_min_score(best)
