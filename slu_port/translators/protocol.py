"""What an opened translator is, and the marked sentences that some of them carry."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable


class Mark(NamedTuple):
    """`text[start:end]` belongs to the span numbered `number`."""

    start: int
    end: int
    number: int


class Marked(NamedTuple):
    """A sentence with marked spans. In a translation, marks may be missing, split or shared."""

    text: str
    marks: tuple[Mark, ...]


class Translator(Protocol):
    """Bound to one language pair; maps a batch to a batch."""

    @property
    def name(self) -> str:
        """Its SPEC, free of keys: the name that results and messages show."""
        ...

    @property
    def version(self) -> str:
        """Changes whenever its translations may, so that the cache is never stale."""
        ...

    @property
    def online(self) -> bool:
        """Whether text leaves this process for a server."""
        ...

    @property
    def is_table(self) -> bool:
        """Whether it only looks up what a person translated beforehand, as `file:` does."""
        ...

    def translate(self, texts: Sequence[str]) -> Sequence[str | None]:
        """One translation for each text, or None where there is no usable one."""
        ...


@runtime_checkable
class MarkingTranslator(Translator, Protocol):
    """A translator that can carry marked spans through a whole sentence."""

    def translate_marked(self, sentences: Sequence[Marked]) -> Sequence[Marked | None]:
        """One translation for each sentence, with whatever marks came back."""
        ...
