"""The translators that the registry hands out: one hop, or a pivot through several."""

from collections.abc import Sequence
from dataclasses import dataclass

from slu_port.core.cache import fingerprint
from slu_port.translators.engine import Answers
from slu_port.translators.hop import Hop
from slu_port.translators.protocol import Marked


@dataclass(frozen=True)
class Route:
    """A `Translator` whose hops are cached one by one, so that routes share them."""

    name: str
    hops: tuple[Hop, ...]

    @property
    def version(self) -> str:
        """Changes whenever any hop's translations may."""
        return fingerprint([hop.key for hop in self.hops])[:16]

    @property
    def online(self) -> bool:
        """Whether any hop sends text to a server."""
        return any(hop.engine.online for hop in self.hops)

    def translate(self, texts: Sequence[str]) -> list[str | None]:
        """One translation for each text, or None where there is no usable one."""
        if isinstance(texts, str):
            raise TypeError("translate takes a list of texts; write translate([text])")
        answers = self._follow([Marked(text, ()) for text in texts])
        return [answer.text if answer else None for answer in answers]

    def _follow(self, sentences: Sequence[Marked]) -> Answers:
        answers: Answers = list(sentences)
        for hop in self.hops:
            answers = hop.translate(answers)
        return answers


class MarkingRoute(Route):
    """A route all of whose hops carry marks."""

    def translate_marked(self, sentences: Sequence[Marked]) -> Answers:
        """One translation for each sentence, with whatever marks came back."""
        return self._follow([Marked(text, tuple(marks)) for text, marks in sentences])


def join_hops(name: str, hops: Sequence[Hop]) -> Route:
    """The translator that follows these hops in turn."""
    kind = MarkingRoute if all(hop.engine.keeps_marks for hop in hops) else Route
    return kind(name, tuple(hops))
