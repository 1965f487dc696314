"""Several texts counted once, so that a model of any subset of them costs one product."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from slu_port.core.errors import CorpusError
from slu_port.core.tokens import spoken_words
from slu_port.ngram.counts import Counts, IndexedText
from slu_port.ngram.trie import Floats, Sentence

Texts = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class TextPool:
    """The distinct sentences of named texts, and how many times each text has each."""

    index: IndexedText
    times: Mapping[str, Floats]

    @classmethod
    def of(cls, texts: Texts, order: int) -> "TextPool":
        """Texts with no words at all are refused."""
        words_of = cache(lambda line: tuple(spoken_words(line)))
        tallies = {
            name: Counter(filter(None, map(words_of, lines))) for name, lines in texts.items()
        }
        sentences = list(dict.fromkeys(chain.from_iterable(tallies.values())))
        if not sentences:
            raise CorpusError(
                f"{', '.join(texts) or 'the text'}: no words to build a language model from; "
                "give it one sentence a line"
            )
        times = {
            name: np.array([tally.get(sentence, 0) for sentence in sentences], float)
            for name, tally in tallies.items()
        }
        return cls(IndexedText.of(sentences, order), times)

    def counts(self, names: Sequence[str], *, keep_duplicates: bool) -> Counts:
        """Without duplicates, a sentence counts as often as in the one text that has it most."""
        times = np.array([self.times[name] for name in names])
        return self.index.counts(times.sum(axis=0) if keep_duplicates else times.max(axis=0))
