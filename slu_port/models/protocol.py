"""What each kind of concept model offers to `Model`, which adds intents and values."""

from collections.abc import Sequence
from typing import Protocol

from slu_port.core.manifest import Files
from slu_port.core.utterance import Utterance


class Tagger(Protocol):
    """Finds concepts. Each kind also has the class methods `train` and `load`."""

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with spans and their confidences. Inputs carry the predicted intent, if any."""
        ...

    def files(self) -> Files:
        """Everything that `load` needs."""
        ...
