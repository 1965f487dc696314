"""How well a recognizer heard."""

from collections.abc import Sequence

from slu_port.core.errors import CorpusError
from slu_port.lang.tokens import Spelling
from slu_port.metrics.edits import count_edits


def word_accuracy(
    references: Sequence[str], hypotheses: Sequence[str], language: str = "und"
) -> float:
    """100 minus the pooled word error rate, ignoring case and punctuation; it can be negative."""
    if len(references) != len(hypotheses):
        raise CorpusError(
            f"{len(hypotheses):,} transcripts for {len(references):,} references; give one for each"
        )
    spoken_words = Spelling.of(language).spoken_words
    errors = words = 0
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        said = spoken_words(reference)
        words += len(said)
        errors += count_edits(said, spoken_words(hypothesis)).errors
    if not words:
        raise CorpusError("the references hold no words; give the text of each recording")
    return 100 * (words - errors) / words
