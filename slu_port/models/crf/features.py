"""What the CRF sees of each token: one key for each feature template."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from slu_port.models.sentences import Sentences, unaccented
from slu_port.models.weights import Keys, conjoin, key_of, keys_of

_WINDOW = range(-2, 3)


def paper_features(sentences: Sentences) -> Keys:
    """The word, the two before it and the two after it."""
    words = keys_of(sentences.vocabulary)[sentences.word_ids]
    return _stacked([sentences.shifted(words, offset) for offset in _WINDOW])


def default_features(sentences: Sentences, intents: Sequence[str | None]) -> Keys:
    """The paper's window, with parts of words, word pairs and the sentence's intent."""
    forms = np.array([_forms(word) for word in sentences.vocabulary], np.uint64).reshape(-1, 6)
    word, stem, start, ending, short_ending, shape = forms[sentences.word_ids].T
    intent = keys_of(name or "" for name in intents)[sentences.owners]
    near = {offset: sentences.shifted(word, offset) for offset in _WINDOW}
    return _stacked(
        [
            *near.values(),
            *(stem, start, ending, short_ending, shape, intent),
            sentences.shifted(stem, -1),
            sentences.shifted(stem, 1),
            conjoin(near[-1], word),
            conjoin(word, near[1]),
            conjoin(intent, word),
        ]
    )


@lru_cache(maxsize=1 << 16)
def _forms(written: str) -> tuple[int, ...]:
    word = unaccented(written)
    shape = "0" * min(len(word), 5) if word.isdigit() else "a" if word.isalpha() else "?"
    return tuple(map(key_of, (word, word[:5], word[:3], word[-3:], word[-2:], shape)))


def _stacked(templates: Sequence[Keys]) -> Keys:
    """Templates by tokens. The same value has another key in each template."""
    return np.stack([conjoin(keys, np.uint64(number)) for number, keys in enumerate(templates)])
