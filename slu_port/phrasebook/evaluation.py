"""The paper's Tables 4 and 5, with chrF against a human reference in place of its judges."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import msgspec

from slu_port.core.tokens import spoken_words
from slu_port.metrics.translation import sentence_chrf
from slu_port.phrasebook.book import Phrasebook
from slu_port.phrasebook.building import Pairs
from slu_port.phrasebook.memory import TranslationMemory
from slu_port.phrasebook.outcomes import BAD_CHRF, Outcome, book_outcomes
from slu_port.phrasebook.words import DependencyParser

FINE, THESAURUS, MEMORY = "fine clustering", "thesaurus alone", "translation memory"
BANDS = ("0-20", "20-40", "40-60", "60-80", "80-100")
_CURVE_PERCENTS = (1, 2, *range(5, 101, 5))

_Outcomes = Mapping[str, Sequence[Outcome | None]]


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


class Evaluation(msgspec.Struct, frozen=True):
    """`inputs` is `all`, `unseen` (no example has their words) or `misrecognised`."""

    inputs: str
    count: int
    spoken: bool
    """Whether the inputs were a recognizer's transcripts."""
    systems: dict[str, SystemScores]


def evaluate(
    book: Phrasebook, test: Pairs, parser: DependencyParser, heard: Sequence[str] | None = None
) -> list[Evaluation]:
    """With `heard`, a recognizer's transcript of each source sentence is translated instead."""
    sources = [text for text, _ in test]
    book, texts = (book, sources) if heard is None else (book.for_speech(), heard)
    pairs = [(text, reference) for text, (_, reference) in zip(texts, test, strict=True)]
    memory, parses = TranslationMemory(book.contents.examples), parser(texts)
    outcomes: _Outcomes = {
        FINE: book_outcomes(book.with_settings(fine_clustering=True), pairs, parses),
        THESAURUS: book_outcomes(book.with_settings(fine_clustering=False), pairs, parses),
        MEMORY: [_remembered(memory, *pair) for pair in pairs],
    }
    subsets = {
        "all": list(range(len(test))),
        "unseen": [at for at, text in enumerate(sources) if text not in memory],
        "misrecognised": [
            at for at, text in enumerate(sources) if spoken_words(text) != spoken_words(texts[at])
        ],
    }
    least = book.settings.min_score
    return [
        Evaluation(name, len(rows), heard is not None, _compare(rows, outcomes, least))
        for name, rows in subsets.items()
        if rows
    ]


def _remembered(memory: TranslationMemory, text: str, reference: str) -> Outcome | None:
    translation, likeness = memory.nearest(text)
    return Outcome(likeness, sentence_chrf(translation, reference)) if likeness else None


def _compare(rows: Sequence[int], outcomes: _Outcomes, least: float) -> dict[str, SystemScores]:
    ranked = {
        system: sorted(filter(None, (found[at] for at in rows)), key=lambda o: -o.score)
        for system, found in outcomes.items()
    }
    accepted = {system: sum(o.score >= least for o in found) for system, found in ranked.items()}
    sizes = sorted({len(rows) * percent // 100 for percent in _CURVE_PERCENTS} - {0})
    return {
        system: SystemScores(
            None if system == MEMORY else _quality(found[: accepted[system]], len(rows)),
            _quality(found[: accepted[FINE]], len(rows)),
            [_quality(found[:size], len(rows)) for size in sizes if size <= len(found)],
        )
        for system, found in ranked.items()
    }


def _quality(outcomes: Sequence[Outcome], inputs: int) -> Quality:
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
