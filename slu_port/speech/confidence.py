"""Which words a recognizer was sure of, and the mending of values whose words it doubted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from rapidfuzz.distance import Indel

from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling, spoken_words
from slu_port.speech.protocol import Hypothesis

LIKELY = 0.5
"""A recognizer is sure of a word that it finds likelier than all its rivals together."""
AGREED = 0.9
"""The share of a bare list that must have the word. Its scores are on no known scale."""

_NOTHING = Hypothesis("", 0.0)


@dataclass(frozen=True)
class Transcript:
    """The hypothesis that was chosen, and the list that it is in."""

    chosen: Hypothesis = _NOTHING
    nbest: Sequence[Hypothesis] = ()

    @property
    def text(self) -> str:
        """Empty if nothing was heard."""
        return self.chosen.text

    @cached_property
    def words(self) -> list[str]:
        """Normalised."""
        return spoken_words(self.text)

    @cached_property
    def confidences(self) -> list[float]:
        """For each word, the share of the list that has it, or the recognizer's figure if lower.

        The list shows doubt that came with later words, and the figure doubt that no list holds.
        """
        scores = np.array([each.score for each in self.nbest])
        agreed, shares = np.ones(len(self.words)), np.exp(scores - np.logaddexp.reduce(scores))
        for other, share in zip(self.nbest, shares, strict=True):
            for ours, _ in differences(self.words, spoken_words(other.text)):
                agreed[ours] -= share
        return np.minimum(agreed, self.chosen.confidences or 1).tolist()

    def sure_words(self) -> frozenset[str]:
        """Normalised."""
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
        """Only the words that would change count: doubt of `severe` is none of `hypotension`."""
        said = words_at(self.text, span.start, span.end)
        meant = spoken_words(span.nearest_value or "")
        if _has_only_endings_more([self.words[at] for at in said], meant, spelling):
            return True
        other = [at for at in said if self.words[at] not in meant]
        # A value need not be spelt as its wordings are, so the words that nobody taught tell more.
        suspects = [at for at in other if not knows(self.words[at])] or other
        return not all(map(self._is_sure, suspects))


def _has_only_endings_more(said: Sequence[str], meant: Sequence[str], spelling: Spelling) -> bool:
    """Whether a phrase is the value's own words, as `light roasted` is `light roast`.

    One word must be just the same, since a name and its look-alike may share a stem.
    """
    return (
        spelling.stems(said) == spelling.stems(meant)
        and all(map(str.startswith, said, meant))
        and not set(said).isdisjoint(meant)
    )


def words_at(text: str, start: int, end: int) -> range:
    """The positions, among a text's spoken words, of those that `text[start:end]` touches."""
    last = len(spoken_words(text[:end]))
    return range(max(0, last - len(spoken_words(text[start:end]))), last)


def differences(words: Sequence[str], other: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    """Each run of words that another transcript lacks, and what it has there, spaces apart."""
    start = other_start = 0
    for same in Indel.opcodes(words, other).as_matching_blocks():
        ours, theirs = slice(start, same.a), slice(other_start, same.b)
        if words[ours] and "".join(words[ours]) != "".join(other[theirs]):
            yield ours, theirs
        start, other_start = same.a + same.size, same.b + same.size
