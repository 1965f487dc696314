"""What the CRF sees of each token: one key for each feature template."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from slu_port.core.tokens import Token
from slu_port.core.utterance import Utterance
from slu_port.models.crf.settings import CrfSettings
from slu_port.models.sentences import Sentences, unaccented
from slu_port.models.weights import Floats, Keys, conjoin, find, key_of, keys_of

_WINDOW = (-2, -1, 0, 1, 2)
_N_FORMS = 6
_N_TELLING_FORMS = 4  # the forms that can give a word away
_INTENT_TEMPLATES = slice(14, 18)
_UNKNOWN = 1
_LEAST_DROPOUT = 0.05


def word_forms(sentences: Sentences, settings: CrfSettings) -> Keys:
    """Forms by tokens. The first form is the word itself."""
    if not settings.rich_features:
        return keys_of(sentences.vocabulary)[None, sentences.word_ids]
    by_word = np.array([_forms(word) for word in sentences.vocabulary], np.uint64)
    return by_word.reshape(-1, _N_FORMS).T[:, sentences.word_ids]


@lru_cache(maxsize=1 << 16)
def _forms(written: str) -> tuple[int, ...]:
    word = unaccented(written)
    shape = "0" * min(len(word), 5) if word.isdigit() else "a" if word.isalpha() else "?"
    return tuple(map(key_of, (word, word[:5], word[:3], word[-3:], word[-2:], shape)))


def count_sources(rows: Sequence[Utterance], tokenized: Sequence[Sequence[Token]]) -> Counter[str]:
    """How many source utterances hold each word. Rows that share an id are one utterance."""
    sightings = {
        ((number,) if row.id is None else row.id, token.word)
        for number, (row, tokens) in enumerate(zip(rows, tokenized, strict=True))
        for token in tokens
    }
    return Counter(word for _, word in sightings)


def hide_rare(forms: Keys, sentences: Sentences, counts: Counter[str], seed: int) -> None:
    """Mark words as unknown at random, the rarer the more often, and half of those wholly."""
    chances = [1 / (1 + max(1, counts[word])) + _LEAST_DROPOUT for word in sentences.vocabulary]
    draws = np.random.default_rng(seed).random(forms.shape[1])
    draws /= np.array(chances)[sentences.word_ids]
    forms[0, draws < 1] = _UNKNOWN
    forms[:_N_TELLING_FORMS, draws < 0.5] = _UNKNOWN


def hide_unknown(forms: Keys, vocabulary: Keys) -> None:
    """Mark the words that are not in the sorted vocabulary as unknown."""
    _, is_known = find(vocabulary, forms[0])
    forms[0, ~is_known] = _UNKNOWN


def token_features(forms: Keys, sentences: Sentences, rows: Sequence[Utterance]) -> Keys:
    """Tokens by templates. A key depends on its template's place, so a new one goes last."""
    templates = [words := sentences.around(forms[0], _WINDOW)]
    if len(forms) > 1:
        intents = keys_of(row.intent or "" for row in rows)[None, sentences.owners]
        templates += [
            forms[1:],
            stems := sentences.around(forms[1], (-1, 1)),
            conjoin(np.concatenate([words[1:2], words[3:4], intents]), forms[0]),
            intents,
            conjoin(stems, intents),
            conjoin(words[[0, 3]], words[[1, 4]]),
        ]
    values = np.concatenate(templates).T
    return conjoin(values, np.arange(values.shape[1], dtype=np.uint64))


def strengths(features: Keys, sentences: Sentences, rows: Sequence[Utterance]) -> Floats:
    """How much each feature counts. Training knew the true intent; a doubtful one counts less."""
    counts = np.ones(features.shape, np.float32)
    if features.shape[1] > len(_WINDOW):
        trust = np.sqrt([row.intent_confidence or 1.0 for row in rows])
        counts[:, _INTENT_TEMPLATES] = trust[sentences.owners, None]
    return counts
