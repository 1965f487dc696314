"""Several texts counted once, so that the counts of any subset of them cost one product."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from slu_port.core.errors import CorpusError
from slu_port.lang.tokens import Spelling
from slu_port.ngram.counts import IndexedText, NgramCounts
from slu_port.ngram.trie import MARKS, Floats, Sentence, Vocabulary

Texts = Mapping[str, Sequence[str]]
"""Sentences by the name of their translator or file."""


@lru_cache(maxsize=1 << 17)  # translators often agree, and a search precedes each build
def _words_of(line: str, spelling: Spelling) -> Sentence:
    return tuple(map(sys.intern, spelling.spoken_words(line)))


def spoken_sentences(lines: Iterable[str], spelling: Spelling) -> list[Sentence]:
    """The words of each line that has any."""
    return [words for line in lines if (words := _words_of(line, spelling))]


def fixed_vocabulary(lines: Iterable[str] | None, spelling: Spelling) -> Vocabulary | None:
    """The words of a user's list, if there is one. It may hold the marks, as ARPA files do."""
    if lines is None:
        return None
    sentences = spoken_sentences((w for w in lines if w.strip().lower() not in MARKS), spelling)
    if not sentences:
        raise CorpusError("the vocabulary has no words; list one a line, or leave it out")
    return Vocabulary(chain.from_iterable(sentences))


def tally_sentences(texts: Texts, spelling: Spelling) -> dict[str, Counter[Sentence]]:
    """How often each text has each sentence."""
    return {name: Counter(spoken_sentences(lines, spelling)) for name, lines in texts.items()}


@dataclass(frozen=True, eq=False)
class TextPool:
    """The distinct sentences of named texts, and how many times each text has each."""

    sentences: Sequence[Sentence]
    index: IndexedText
    times: Mapping[str, Floats]

    @classmethod
    def of(
        cls, tallies: Mapping[str, Counter[Sentence]], order: int, vocabulary: Vocabulary | None
    ) -> "TextPool":
        """The vocabulary is by default the words of all the texts."""
        sentences = list(dict.fromkeys(chain.from_iterable(tallies.values())))
        if not sentences:
            raise CorpusError(
                f"{', '.join(tallies) or 'the texts'}: no words to build a language model from; "
                "give one sentence a line"
            )
        times = {
            name: np.array([tally.get(sentence, 0) for sentence in sentences], float)
            for name, tally in tallies.items()
        }
        return cls(sentences, IndexedText.of(sentences, order, vocabulary), times)

    def union(self, names: Iterable[str]) -> NgramCounts:
        """The counts of these texts end to end."""
        return self.index.counts(np.sum([self.times[name] for name in names], axis=0))

    def merged(self) -> NgramCounts:
        """The counts of all, with each sentence as often as in the one text that has it most."""
        return self.index.counts(np.max(list(self.times.values()), axis=0))
