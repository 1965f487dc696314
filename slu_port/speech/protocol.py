"""What a recognizer is, and what it gives."""

from collections.abc import Iterable
from typing import Protocol

import msgspec
import regex

from slu_port.lang.tokens import spoken_words
from slu_port.speech.audio import Fault
from slu_port.speech.codec import Samples

# Nobody says these, and a model may know a full stop only from `p. m.`, where it is kept.
_SENTENCE_MARKS = regex.compile(r"[¿¡]|(?:[?!,。]|(?<!(?:^|[\s.])\p{L})\.)(?!\S)")


class Hypothesis(msgspec.Struct, frozen=True):
    """One way to hear a recording. `score` is a natural log: the higher, the likelier."""

    text: str
    score: float
    confidences: tuple[float, ...] | None = None
    """The chance of each of its spoken words, by the sound and without our language model."""


class Heard(msgspec.Struct, frozen=True):
    """One recording's n-best list, best first. An empty one has a `fault`, and says why."""

    nbest: tuple[Hypothesis, ...] = ()
    fault: Fault | None = None
    message: str | None = None

    @classmethod
    def of(cls, hypotheses: Iterable[Hypothesis], place: str) -> "Heard":
        """Without sentence marks. Hypotheses of the same words count once, at their best."""
        distinct: dict[tuple[str, ...], Hypothesis] = {}
        for hypothesis in sorted(hypotheses, key=lambda each: -each.score):
            if words := tuple(spoken_words(hypothesis.text)):
                text = " ".join(_SENTENCE_MARKS.sub(" ", hypothesis.text).split())
                distinct.setdefault(words, msgspec.structs.replace(hypothesis, text=text))
        if not distinct:
            return cls((), "no-speech", encodable(f"{place}: no words were recognised"))
        return cls(tuple(distinct.values()))


def encodable(text: str) -> str:
    """A file's name need not be UTF-8, and printing one such name must not end the batch."""
    return text.encode(errors="replace").decode()


class Recognizer(Protocol):
    """Its answer for a recording does not depend on the ones before it."""

    name: str
    version: str
    """Changes with the model that it hears by."""

    def hear(self, samples: Samples) -> list[Hypothesis]:
        """The likeliest transcripts; none if nothing was said."""
        ...
