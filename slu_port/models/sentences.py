"""Many tokenized texts as arrays, so that work is done once for each distinct word."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from slu_port.core.tokens import Token
from slu_port.models.weights import Indices, Keys

_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{Mn}+")


@lru_cache(maxsize=1 << 16)
def unaccented(word: str) -> str:
    """A word without the accents of Latin letters, which typists and translators get wrong."""
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", word)))


@dataclass(frozen=True, eq=False)
class Sentences:
    """The tokens of all sentences end to end; `word_ids` index `vocabulary`."""

    vocabulary: Sequence[str]
    word_ids: Indices
    lengths: Indices

    @classmethod
    def of(cls, tokenized: Iterable[Sequence[Token]]) -> "Sentences":
        """The arrays of tokenized texts."""
        ids: dict[str, int] = {}
        word_ids, lengths = [], []
        for tokens in tokenized:
            word_ids += [ids.setdefault(word, len(ids)) for _, _, word in tokens]
            lengths.append(len(tokens))
        return cls(list(ids), np.array(word_ids, np.intp), np.array(lengths, np.intp))

    @property
    def owners(self) -> Indices:
        """The sentence of each token."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def starts(self) -> Indices:
        """The first token of each sentence."""
        return self.lengths.cumsum() - self.lengths

    def shifted(self, keys: Keys, offset: int) -> Keys:
        """For each token, the key of the token `offset` places on, or 0 outside the sentence."""
        place = np.arange(len(keys)) - np.repeat(self.starts, self.lengths) + offset
        inside = (place >= 0) & (place < np.repeat(self.lengths, self.lengths))
        return np.where(inside, np.roll(keys, -offset), np.uint64(0))
