"""Many tokenized texts as arrays, so that work is done once for each distinct word."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import regex

from slu_port.core.tokens import Token
from slu_port.models.weights import Keys

_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{Mn}+")


@lru_cache(maxsize=1 << 16)
def unaccented(word: str) -> str:
    """A word without the accents of Latin letters, which typists and translators get wrong."""
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", word)))


class Sentences:
    """The tokens of all sentences end to end.

    For each token, `word_ids` index `vocabulary`, `owners` give its sentence, and `places` count
    the tokens before it in that sentence.
    """

    def __init__(self, tokenized: Iterable[Sequence[Token]]) -> None:
        ids: dict[str, int] = {}
        word_ids, lengths = [], []
        for tokens in tokenized:
            word_ids += [ids.setdefault(word, len(ids)) for _, _, word in tokens]
            lengths.append(len(tokens))
        self.vocabulary = list(ids)
        self.word_ids = np.array(word_ids, np.intp)
        self.lengths = np.array(lengths, np.intp)
        self.starts = self.lengths.cumsum() - self.lengths
        self.owners = np.arange(len(lengths)).repeat(self.lengths)
        self.places = np.arange(len(word_ids)) - self.starts[self.owners]

    def around(self, keys: Keys, offsets: Sequence[int]) -> Keys:
        """Offsets by tokens: the key of the token that far on, or 0 outside the sentence."""
        steps = np.array(offsets)[:, None]
        places = self.places + steps
        inside = (places >= 0) & (places < self.lengths[self.owners])
        return keys.take(np.arange(len(keys)) + steps, mode="clip") * inside
