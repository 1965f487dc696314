"""What a recognizer gives: its hypotheses, and how sure it was of each word.

Where it doubted the words of a span, the span may be mended to the known value that they resemble.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import msgspec
import numpy as np
import regex
from msgspec.structs import replace
from rapidfuzz.distance import Indel

from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling, spoken_words
from slu_port.speech.audio import Fault, Samples

LIKELY = 0.5
"""A recognizer is sure of a word that it finds likelier than all its rivals together."""
AGREED = 0.9
"""Without a recognizer's own confidences, a word is sure if this share of the list has it."""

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
        """List hypotheses without sentence marks. Those of the same words count once."""
        distinct: dict[tuple[str, ...], Hypothesis] = {}
        for hypothesis in sorted(hypotheses, key=lambda each: -each.score):
            if words := tuple(spoken_words(hypothesis.text)):
                text = " ".join(_SENTENCE_MARKS.sub(" ", hypothesis.text).split())
                distinct.setdefault(words, replace(hypothesis, text=text))
        if not distinct:
            return cls((), "no-speech", make_printable(f"{place}: no words were recognised"))
        return cls(tuple(distinct.values()))

    def transcript(self, rank: int = 0) -> "Transcript":
        """The hypothesis at this place in the list, or an empty transcript if there is none."""
        return Transcript(self.nbest[rank] if self.nbest else Hypothesis("", 0.0), self.nbest)


class UnfinishedError(Exception):
    """The decoder had no room for the rest of a transcript that might have been the best."""


class Recognizer(Protocol):
    """Turns audio into text. Its answer for a recording does not depend on the ones before it."""

    name: str
    version: str
    """A fingerprint of its model, for the cache."""

    def hear(self, samples: Samples) -> list[Hypothesis]:
        """List the likeliest transcripts; none if nothing was said."""
        ...


@dataclass(frozen=True)
class Transcript:
    """The hypothesis that was chosen, and the list that it is in."""

    chosen: Hypothesis
    nbest: Sequence[Hypothesis]

    @property
    def text(self) -> str:
        """The chosen text, which is empty if nothing was heard."""
        return self.chosen.text

    @cached_property
    def words(self) -> list[str]:
        """The text's normalised words."""
        return spoken_words(self.text)

    @cached_property
    def confidences(self) -> list[float]:
        """For each word, the share of the list that has it, or the recognizer's figure if lower.

        The list shows doubt that came with later words, and the figure doubt that no list holds.
        """
        scores = np.array([each.score for each in self.nbest])
        agreed, shares = np.ones(len(self.words)), np.exp(scores - np.logaddexp.reduce(scores))
        for other, share in zip(self.nbest, shares, strict=True):
            for ours, _ in find_differences(self.words, spoken_words(other.text)):
                agreed[ours] -= share
        return np.minimum(agreed, self.chosen.confidences or 1).tolist()

    def sure_words(self) -> frozenset[str]:
        """The normalised words that the recognizer was sure of."""
        return frozenset(word for at, word in enumerate(self.words) if self._is_sure(at))

    def mend(self, parse: Utterance, knows: Callable[[str], bool], spelling: Spelling) -> Utterance:
        """Give a span the value that its words resemble, if the recognizer may have misspelt them.

        `knows` tells the words that the model was trained on.
        """
        spans = (
            replace(span, value=span.nearest_value, nearest_value=None)
            if span.nearest_value is not None and self._is_misspelt(span, knows, spelling)
            else span
            for span in parse.spans
        )
        return replace(parse, spans=tuple(spans))

    def _is_sure(self, at: int) -> bool:
        return self.confidences[at] > (LIKELY if self.chosen.confidences else AGREED)

    def _is_misspelt(self, span: Span, knows: Callable[[str], bool], spelling: Spelling) -> bool:
        """Whether the recognizer doubted a word that the span's nearest value would change.

        Other words do not count: doubt of `severe` is no doubt of `hypotension`.
        """
        said = find_words_at(self.text, span.start, span.end)
        meant = spoken_words(span.nearest_value or "")
        if _only_adds_endings([self.words[at] for at in said], meant, spelling):
            return True
        other = [at for at in said if self.words[at] not in meant]
        # A value need not be spelt as its wordings are, so the words that nobody taught tell more.
        suspects = [at for at in other if not knows(self.words[at])] or other
        return not all(map(self._is_sure, suspects))


def _only_adds_endings(said: Sequence[str], meant: Sequence[str], spelling: Spelling) -> bool:
    """Whether a phrase is the value's own words, as `light roasted` is `light roast`.

    One word must be just the same, since a name and its look-alike may share a stem.
    """
    return (
        spelling.stems(said) == spelling.stems(meant)
        and all(map(str.startswith, said, meant))
        and not set(said).isdisjoint(meant)
    )


def find_words_at(text: str, start: int, end: int) -> range:
    """Find the positions, among a text's spoken words, of those that `text[start:end]` touches."""
    last = len(spoken_words(text[:end]))
    return range(max(0, last - len(spoken_words(text[start:end]))), last)


def find_differences(words: Sequence[str], other: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    """Find each run of words that `other` lacks, and what it has there. Spaces do not count."""
    start = other_start = 0
    for same in Indel.opcodes(words, other).as_matching_blocks():
        ours, theirs = slice(start, same.a), slice(other_start, same.b)
        if words[ours] and "".join(words[ours]) != "".join(other[theirs]):
            yield ours, theirs
        start, other_start = same.a + same.size, same.b + same.size


def make_printable(text: str) -> str:
    """Replace what UTF-8 cannot encode, so that printing an odd file name ends no batch."""
    return text.encode(errors="replace").decode()
