"""The kinds of model. A new one is a tagger, a learner, and a line in `KINDS`."""

from typing import NamedTuple


class Kind(NamedTuple):
    """Where a kind's two classes are. Each is imported when it is needed, and not before."""

    tagger: str
    """Its `Tagger`, which is all that parsing needs."""
    learner: str
    """Its `Learner`, which trains it."""
    is_instant: bool = False
    """Whether a short sentence takes it less time than handing the work to a thread."""


# In the order in which they did best on public corpora, which decides where dev cannot.
KINDS = {
    "neural": Kind(
        "slu_port.models.neural.tagger:NeuralTagger", "slu_port.models.neural.learner:NeuralLearner"
    ),
    "crf": Kind(
        "slu_port.models.crf.tagger:CrfTagger",
        "slu_port.models.crf.learner:CrfLearner",
        is_instant=True,
    ),
    "two-level": Kind(
        "slu_port.models.two_level.tagger:TwoLevelTagger",
        "slu_port.models.two_level.learner:TwoLevelLearner",
    ),
}
TEACHER = "neural"
"""The kind that needs no translations. It checks them, and labels text for the other kinds."""
FALLBACK = "crf"
"""The kind that is used where the teacher cannot be had, and behind translated input."""


def name_table(kind: str) -> str:
    """Name the table of a recipe or a manifest that holds this kind's settings."""
    return kind.replace("-", "_")
