"""The figures that a report leads with, for a port or a character."""

from typing import NamedTuple

from slu_port.metrics.resampling import Interval
from slu_port.metrics.scores import Scores
from slu_port.porting.results import Results
from slu_port.qa.evaluation import CharacterScores
from slu_port.qa.results import QaResults

Run = Results | QaResults

TITLES = {
    "concept_accuracy": "concept accuracy",
    "concept_value_accuracy": "concept and value",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent accuracy",
    "exact_match": "exact match",
    "accuracy": "accuracy",
}


class Figure(NamedTuple):
    """A score in percent."""

    value: float
    interval: Interval | None


class Answer(NamedTuple):
    """The chosen model's scores on `partition`. The first of the `figures` leads."""

    partition: str
    scores: Scores | CharacterScores
    utterances: int
    figures: dict[str, Figure]

    @property
    def measure(self) -> str:
        """The name of the leading figure."""
        return next(iter(self.figures))

    @property
    def lead(self) -> Figure:
        """The leading figure."""
        return self.figures[self.measure]


def answer_of(run: Run) -> Answer | None:
    """Test if there is one, otherwise dev. Scores on machine-translated text would mislead."""
    measured = run.chosen if isinstance(run, Results) else run
    partition, scores = ("test", measured.test) if measured.test else ("dev", measured.dev)
    if scores is None:
        return None
    if isinstance(scores, CharacterScores):
        accuracy = Figure(scores.accuracy, scores.interval)
        return Answer(partition, scores, scores.answerable, {"accuracy": accuracy})
    figures = {
        name: Figure(value, scores.intervals.get(name))
        for name in (scores.measure, "slot_f1", "intent_accuracy", "exact_match")
        if (value := getattr(scores, name)) is not None
    }
    return Answer(partition, scores, scores.counts.utterances, figures)
