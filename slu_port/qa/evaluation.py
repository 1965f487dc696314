"""Accuracy of the best ranked response, and errors against return rate."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.metrics.resampling import Interval, Share, interval
from slu_port.qa.character import Answer, Character
from slu_port.qa.links import Links

_MAX_CURVE_POINTS = 100
_MAX_MISTAKES = 300


class Outcome(NamedTuple):
    """An answer, and the wording of each response that would have been right."""

    answer: Answer
    expected: tuple[str, ...]
    right: bool


class Cutoff(msgspec.Struct, frozen=True):
    """What a threshold gives. Both rates are in percent of all questions."""

    threshold: float
    return_rate: float
    error_rate: float


class Mistake(msgspec.Struct, frozen=True):
    """A wrong best response or, with nothing `expected`, a reply to an off-topic question."""

    question: str
    response: str
    expected: tuple[str, ...]
    off_topic: bool


class Evaluation(msgspec.Struct, frozen=True):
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
    curve: tuple[Cutoff, ...]
    mistakes: tuple[Mistake, ...]
    """The first few hundred."""


def evaluate(character: Character, test: Links) -> Evaluation:
    """Ask every question of `test`, whose responses must be the character's."""
    return summary(outcomes_of(character, test))


def outcomes_of(character: Character, test: Links) -> list[Outcome]:
    """What the character makes of each question."""
    test = test.answered_by(character.links.responses)
    wordings = {response.id: response.wording for response in test.responses}
    linked = (question.response_ids for question in test.questions)
    return [
        Outcome(answer, tuple(wordings[id] for id in ids), answer.response_id in ids)
        for answer, ids in zip(character.ask(test.texts), linked, strict=True)
    ]


def accuracy(outcomes: Sequence[Outcome]) -> float:
    """`Evaluation.accuracy` alone."""
    marks = [outcome.right for outcome in outcomes if outcome.expected]
    if not marks:
        raise CorpusError("no question to score has a response; link at least one")
    return 100 * sum(marks) / len(marks)


def cutoffs(outcomes: Sequence[Outcome]) -> list[Cutoff]:
    """One for each distinct score, from the strictest threshold to the most lenient."""
    scored = [(o.answer.score, not o.right) for o in outcomes if o.answer.score is not None]
    scored.sort(reverse=True)
    errors = accumulate(int(wrong) for _, wrong in scored)
    by_score = {
        score: Cutoff(score, 100 * returned / len(outcomes), 100 * wrong / len(outcomes))
        for returned, ((score, _), wrong) in enumerate(zip(scored, errors, strict=True), 1)
    }
    return list(by_score.values())


def summary(outcomes: Sequence[Outcome]) -> Evaluation:
    """All scores of these outcomes."""
    marks = [outcome.right for outcome in outcomes if outcome.expected]
    returned = [outcome.right for outcome in outcomes if not outcome.answer.off_topic]
    curve = cutoffs(outcomes)
    mistakes = [
        Mistake(answer.question, answer.response, expected, answer.off_topic)
        for answer, expected, right in outcomes
        if not right and (expected or not answer.off_topic)
    ]
    return Evaluation(
        questions=len(outcomes),
        answerable=len(marks),
        correct=sum(marks),
        accuracy=accuracy(outcomes),
        interval=interval(Counter(Share(right, 1) for right in marks)),
        return_rate=100 * len(returned) / len(outcomes),
        error_rate=100 * returned.count(False) / len(outcomes),
        curve=tuple(reversed(curve[:: -(1 + len(curve) // _MAX_CURVE_POINTS)])),
        mistakes=tuple(mistakes[:_MAX_MISTAKES]),
    )
