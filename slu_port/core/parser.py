"""What every trained model is."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance

_BATCH_SIZE = 2_000


class Parser(Protocol):
    """A trained intent and concept model. `parse` may be called from several threads."""

    @property
    def language(self) -> str:
        """The tag of the language that it parses."""
        ...

    @property
    def kind(self) -> str:
        """What its saved folder's manifest calls it, such as `crf`."""
        ...

    def parse(self, inputs: Sequence[str | Utterance]) -> list[Utterance]:
        """One prediction for each input, in order, with the input's id and text unchanged."""
        ...

    def save(self, folder: StrPath) -> None:
        """Write a folder that `load_model` opens."""
        ...


def unlabelled(inputs: Sequence[str | Utterance]) -> list[Utterance]:
    """Inputs as bare utterances, so that no model can see the answers."""
    if isinstance(inputs, str):
        raise TypeError("a list of texts is needed; write [text]")
    return [
        Utterance(text=item) if isinstance(item, str) else Utterance(id=item.id, text=item.text)
        for item in inputs
    ]


def parse_stream(parser: Parser, inputs: Iterable[str | Utterance]) -> Iterator[Utterance]:
    """Parse any number of inputs in constant memory."""
    remaining = iter(inputs)
    while batch := list(islice(remaining, _BATCH_SIZE)):
        yield from parser.parse(batch)
