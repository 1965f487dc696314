"""The trained layers on top of the encoder, as parsing runs them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from slu_port.core.manifest import Files
from slu_port.models.neural.inputs import Input
from slu_port.models.neural.runtime import open_session
from slu_port.models.weights import Floats, array_file, file_array


class Scores(NamedTuple):
    """All that decoding needs for some texts. Several heads' scores can be averaged."""

    intents: Floats
    """Texts by intents."""
    emissions: Floats
    """The tokens of all the texts, by tags."""
    affinity: Floats
    """What each intent adds to each tag's score."""
    moves: Floats
    """The odds of one tag after another; zero where it cannot follow."""


@dataclass(frozen=True, eq=False)
class Head:
    """An ONNX graph, and the CRF's two tables."""

    graph: bytes
    affinity: Floats
    moves: Floats

    @classmethod
    def load(cls, files: Files) -> "Head":
        """The inverse of `files`."""
        return cls(
            files["graph.onnx"], *map(file_array, (files["affinity.npy"], files["moves.npy"]))
        )

    def files(self) -> Files:
        """Everything that `load` needs."""
        tables = {"affinity.npy": array_file(self.affinity), "moves.npy": array_file(self.moves)}
        return {"graph.onnx": self.graph, **tables}

    def scores(self, inputs: Sequence[Input]) -> Scores:
        """Texts of one length run together. One with no token leans to no intent."""
        by_length = defaultdict[int, list[int]](list)
        for number, each in enumerate(inputs):
            by_length[len(each.tokens)].append(number)
        by_length.pop(0, None)
        starts = np.cumsum([0, *(len(each.tokens) for each in inputs)])
        intents = np.zeros((len(inputs), len(self.affinity)))
        emissions = np.zeros((starts[-1], len(self.moves)), np.float32)
        for length, numbers in by_length.items():
            words = np.array([inputs[number].words for number in numbers])
            sentences = np.array([inputs[number].sentence for number in numbers], np.float32)
            places = starts[numbers, None] + np.arange(length)
            outputs = self._session.run(None, {"words": words, "sentences": sentences})
            intents[numbers], emissions[places] = outputs
        return Scores(intents, emissions, self.affinity, self.moves)

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph)
