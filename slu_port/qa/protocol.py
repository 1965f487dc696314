"""What every ranker is."""

from collections.abc import Sequence
from typing import Protocol

from slu_port.core.manifest import Files
from slu_port.models.weights import Floats


class Ranker(Protocol):
    """Scores a character's responses. It may be called from several threads."""

    def scores(self, texts: Sequence[str]) -> Floats:
        """Questions by responses; the highest score is the best."""
        ...

    def knows(self, text: str) -> bool:
        """Whether any word of a question was met in training."""
        ...

    def files(self) -> Files:
        """What must be saved besides the links."""
        ...
