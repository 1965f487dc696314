"""The intents and tags that a model chooses among."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from slu_port.core.bio import Chunk
from slu_port.core.utterance import Utterance


class Labels(msgspec.Struct, frozen=True):
    """Tag 0 is outside; concept `c` begins with tag `2c + 1` and goes on with `2c + 2`."""

    intents: tuple[str | None, ...]
    """Just None for a corpus without intents."""
    concepts: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Utterance]) -> "Labels":
        """Those that the rows use."""
        intents = sorted({row.intent for row in rows if row.intent is not None})
        concepts = sorted({span.label for row in rows for span in row.spans})
        return cls(tuple(intents) or (None,), tuple(concepts))

    @property
    def tag_count(self) -> int:
        """How many tags there are."""
        return 2 * len(self.concepts) + 1

    def tags(self, chunks: Sequence[Chunk], length: int) -> list[int]:
        """The tag of each of `length` tokens."""
        tags = [0] * length
        for first, stop, label in chunks:
            begin = 2 * self.concepts.index(label) + 1
            tags[first:stop] = [begin] + [begin + 1] * (stop - first - 1)
        return tags

    def allowed_transitions(self) -> NDArray[np.bool_]:
        """Whether the column's tag may follow the row's: only a begun concept can go on."""
        before, after = np.indices((self.tag_count, self.tag_count))
        goes_on = (after > 0) & (after % 2 == 0)
        return ~goes_on | (before == after) | (before == after - 1)
