"""The figure that a report leads with."""

from typing import NamedTuple

from slu_port.metrics.scores import Scores
from slu_port.porting.results import Results

_MEASURES = ("concept_accuracy", "intent_accuracy", "exact_match")


class Answer(NamedTuple):
    """The chosen model's `scores` on `partition`, and the source-language model's on the same."""

    partition: str
    measure: str
    scores: Scores
    source_scores: Scores | None

    @property
    def value(self) -> float:
        """The chosen model's score."""
        return getattr(self.scores, self.measure)

    @property
    def source_value(self) -> float | None:
        """The source-language model's, if it was measured."""
        return getattr(self.source_scores, self.measure, None)


def answer_of(run: Results) -> Answer | None:
    """Test if there is one, otherwise dev. Scores on machine-translated text would mislead."""
    partition = "test" if run.chosen.test else "dev"
    scores = getattr(run.chosen, partition)
    if scores is None:
        return None
    measure = next(name for name in _MEASURES if getattr(scores, name) is not None)
    return Answer(partition, measure, scores, getattr(run.source_model, partition, None))
