"""What a back end implements. The cache, the checks and pivots are written once, around it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from slu_port.translators.protocol import Marked

Answers = list[Marked | None]


class Engine(ABC):
    """Translates batches of distinct sentences. Plain text is a sentence without marks."""

    name: str
    version: str
    online = False
    keeps_marks = False
    adds_style = False
    """Whether it writes capitals and punctuation that a transcript lacks, to be taken out."""
    cacheable = True
    workers = 1
    """How many batches may run at once."""
    batch_size = 1_000
    """Each finished batch is cached, so this is also the most that a failure loses."""
    name_words = 3
    """Output that equals its input is taken for a name or a title up to this many words."""

    def batches(self, sentences: Sequence[Marked]) -> Iterator[Sequence[Marked]]:
        """All that the cache lacks, cut into the batches that `translate` is given."""
        for start in range(0, len(sentences), self.batch_size):
            yield sentences[start : start + self.batch_size]

    @abstractmethod
    def translate(self, batch: Sequence[Marked]) -> Answers:
        """One answer for each sentence; None where there is none."""
