import pytest

from slu_port.core.errors import CorpusError
from slu_port.metrics.words import word_accuracy


def test_errors_are_pooled_and_ignore_case_and_punctuation():
    references = ["Two nights, please!", "What's that?", ""]
    assert word_accuracy(references, ["to nights please", "what's that", "uh"]) == 60


@pytest.mark.parametrize(("references", "hypotheses"), [(["a"], []), (["?"], ["a"])])
def test_transcripts_that_cannot_be_scored_are_refused(references, hypotheses):
    with pytest.raises(CorpusError):
        word_accuracy(references, hypotheses)
