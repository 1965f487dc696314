"""Dev predictions for each subset of the translators, for the search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from slu_port.core.utterance import Utterance
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model

Rows = Sequence[Utterance]
SubsetParser = Callable[[tuple[str, ...]], list[Utterance]]


def subset_parser(parts: Mapping[str, Rows], dev: Rows, settings: ModelSettings) -> SubsetParser:
    """A picklable function from names of `parts` to their model's predictions for `dev`."""
    return _Unions(parts, dev, settings)


@dataclass(frozen=True)
class _Unions:
    parts: Mapping[str, Rows]
    dev: Rows
    settings: ModelSettings

    def __call__(self, names: tuple[str, ...]) -> list[Utterance]:
        rows = [row for name in names for row in self.parts[name]]
        return train_model(rows, "und", self.settings).parse(self.dev)
