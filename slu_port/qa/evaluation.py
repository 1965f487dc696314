"""Scoring a character, and the results that hold its scores.

The scores are the accuracy of the best ranked response, and errors against return rate.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.metrics.paired import RowCounts, row_key
from slu_port.metrics.resampling import Interval, Share, interval
from slu_port.metrics.thresholds import cutoffs
from slu_port.qa.character import Answer, Character
from slu_port.qa.links import Links
from slu_port.qa.settings import QaSettings
from slu_port.search.subsets import SearchResult
from slu_port.translators.shield.rules import TranslatedName

_log = logging.getLogger(__name__)
_MAX_CURVE_POINTS = 100
_MAX_MISTAKES = 300


class MarkedAnswer(NamedTuple):
    """An answer, and the wording of each response that would have been right."""

    answer: Answer
    expected: tuple[str, ...]
    right: bool


class CurvePoint(msgspec.Struct, frozen=True):
    """What a threshold gives. Both rates are in percent of all questions."""

    threshold: float
    return_rate: float
    error_rate: float


class WrongAnswer(msgspec.Struct, frozen=True):
    """A wrong best response or, with nothing `expected`, a reply to an off-topic question."""

    question: str
    response: str
    expected: tuple[str, ...]
    off_topic: bool


class CharacterScores(msgspec.Struct, frozen=True):
    """Scores in percent. Any linked response is right."""

    questions: int
    answerable: int
    """The questions that have a response; the others are off topic."""
    correct: int
    accuracy: float
    """Of the best ranked response to answerable questions, whatever the threshold."""
    interval: Interval
    return_rate: float
    """Questions that the character answers, at its threshold."""
    error_rate: float
    """Questions that it answers wrongly, off-topic ones included."""
    curve: tuple[CurvePoint, ...]
    mistakes: tuple[WrongAnswer, ...]
    """The first few hundred."""
    rows: RowCounts | None = None
    withheld_rate: float | None = None
    """Answerable questions that it takes for off topic, in percent of those."""
    left_out: int = 0
    """Questions that are in none of these scores, since it was trained or tuned on them."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of these scores must be told."""
        note = (
            f"{self.left_out:,} of the {self.left_out + self.questions:,} questions repeat one "
            "that the character was trained or tuned on, and are left out of its scores."
        )
        return (note,) if self.left_out else ()


class Selection(msgspec.Struct, frozen=True):
    """What the ported character was trained on."""

    translators: tuple[str, ...]
    both_languages: bool
    """Whether it learned from the source questions too."""
    search: SearchResult | None = None

    @property
    def ranking(self) -> list[str]:
        """Every translator, the best on its own first; without dev, as they were given."""
        if self.search is None:
            return list(self.translators)
        return [entry.names[0] for entry in self.search.scores if len(entry.names) == 1]


class QaResults(msgspec.Struct, frozen=True, kw_only=True):
    """The `results.json` of `qa port`, which is also what a report on a character shows.

    A character that was scored but not ported has only a `target`, `settings` and `test`.
    """

    format_version: int = 1
    source: str | None = None
    target: str
    settings: QaSettings
    dropped: Mapping[str, Sequence[str]] = {}
    """For each translator, the questions that it gave no usable translation of."""
    selection: Selection | None = None
    dev: CharacterScores | None = None
    test: CharacterScores | None = None
    name: str = ""
    command: tuple[str, ...] = ()
    """The words after `slu-port qa port` that repeat the run."""
    notes: tuple[str, ...] = ()
    translated_names: tuple[TranslatedName, ...] = ()
    unreviewed_responses: int = 0
    review_sheet: str | None = None


def evaluate(character: Character, test: Links) -> CharacterScores:
    """Ask the questions of `test` that are new to the character. Its responses must be linked."""
    new = character.seen.select_new(test, character.links)
    scores = summarise(mark_answers(character, new))
    scores = msgspec.structs.replace(scores, left_out=len(test.questions) - len(new.questions))
    for note in scores.notes:
        _log.warning(note)
    return scores


def mark_answers(character: Character, test: Links) -> list[MarkedAnswer]:
    """Ask each question, and mark its answer right or wrong."""
    test = test.relink_to(character.links.responses)
    wordings = {response.id: response.wording for response in test.responses}
    linked = (question.response_ids for question in test.questions)
    return [
        MarkedAnswer(answer, tuple(wordings[id] for id in ids), answer.response_id in ids)
        for answer, ids in zip(character.ask(test.texts, keep=True), linked, strict=True)
    ]


def measure_accuracy(outcomes: Sequence[MarkedAnswer]) -> float:
    """Measure the percentage of answerable questions whose best response is right."""
    marks = [outcome.right for outcome in outcomes if outcome.expected]
    if not marks:
        raise CorpusError("no question to score has a response; link at least one")
    return 100 * sum(marks) / len(marks)


def summarise(outcomes: Sequence[MarkedAnswer]) -> CharacterScores:
    """Compute all scores of these answers."""
    marks = [outcome.right for outcome in outcomes if outcome.expected]
    returned = [outcome.right for outcome in outcomes if not outcome.answer.off_topic]
    scored = ((o.answer.score, o.right) for o in outcomes if o.answer.score is not None)
    curve = [
        CurvePoint(threshold, 100 * given / len(outcomes), 100 * wrong / len(outcomes))
        for threshold, given, wrong in cutoffs(scored)
    ]
    keys = [row_key(outcome.answer.question) for outcome in outcomes if outcome.expected]
    mistakes = [
        WrongAnswer(answer.question, answer.response, expected, answer.off_topic)
        for answer, expected, right in outcomes
        if not right and (expected or not answer.off_topic)
    ]
    return CharacterScores(
        questions=len(outcomes),
        answerable=len(marks),
        correct=sum(marks),
        accuracy=measure_accuracy(outcomes),
        interval=interval(Counter(Share(right, 1) for right in marks)),
        return_rate=100 * len(returned) / len(outcomes),
        error_rate=100 * returned.count(False) / len(outcomes),
        curve=tuple(reversed(curve[:: -(1 + len(curve) // _MAX_CURVE_POINTS)])),
        mistakes=tuple(mistakes[:_MAX_MISTAKES]),
        rows=RowCounts.of(keys, {"accuracy": [Share(right, 1) for right in marks]}),
        withheld_rate=100 * fmean(o.answer.off_topic for o in outcomes if o.expected),
    )
