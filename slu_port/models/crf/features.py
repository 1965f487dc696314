"""What the CRF sees of each token: one key for each feature template."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.crf.settings import INTENT, Design
from slu_port.models.sentences import Sentences
from slu_port.models.weights import Floats, Indices, Keys, conjoin, find, key_of, keys_of

_UNKNOWN = 1
_LEAST_DROPOUT = 0.05
_TELLING_CHARS = 3  # a part of a word that is this long can give the word away


class _Plan(NamedTuple):
    """Templates as rows of a table that holds each form at each offset, and then the intent."""

    offsets: list[int]
    firsts: Indices
    pairs: Indices
    seconds: Indices
    with_intent: Indices


@lru_cache
def _plan(design: Design) -> _Plan:
    templates = [template.split() for template in design.templates]
    offsets = sorted({int(part.split("@")[1]) for own in templates for part in own if "@" in part})
    table = [*(f"{form}@{offset}" for form in design.forms for offset in offsets), INTENT]
    return _Plan(
        offsets,
        np.array([table.index(own[0]) for own in templates]),
        np.flatnonzero([len(own) == 2 for own in templates]),
        np.array([table.index(own[1]) for own in templates if len(own) == 2], np.intp),
        np.flatnonzero([INTENT in own for own in templates]),
    )


def word_forms(sentences: Sentences, design: Design) -> Keys:
    """Forms by tokens. The first form is the whole word."""
    by_word = [_forms(word, design.forms, design.spelling) for word in sentences.vocabulary]
    return np.array(by_word, np.uint64).reshape(-1, len(design.forms)).T[:, sentences.word_ids]


@lru_cache(maxsize=1 << 16)
def _forms(written: str, forms: tuple[str, ...], spelling: Spelling) -> tuple[int, ...]:
    word = spelling.fold(written)

    def form(name: str) -> str:
        match name.partition(":"):
            case "written", _, _:
                return written
            case "start", _, chars:
                return word[: int(chars)]
            case "end", _, chars:
                return word[-int(chars) :]
            case "shape", _, digits:
                return "0" * len(word[: int(digits)]) if word.isdigit() else "?a"[word.isalpha()]
        return word

    return tuple(key_of(form(name)) for name in forms)


def hide_rare(
    forms: Keys, sentences: Sentences, counts: Counter[str], design: Design, seed: int
) -> None:
    """Mark words as unknown at random, the rarer the more often, and half of those wholly."""
    chances = [1 / (1 + max(1, counts[word])) + _LEAST_DROPOUT for word in sentences.vocabulary]
    draws = np.random.default_rng(seed).random(forms.shape[1])
    draws /= np.array(chances)[sentences.word_ids]
    forms[0, draws < 1] = _UNKNOWN
    for form, name in zip(forms, design.forms, strict=True):
        kind, _, chars = name.partition(":")
        if kind in ("start", "end") and int(chars) >= _TELLING_CHARS:
            form[draws < 0.5] = _UNKNOWN


def hide_unknown(forms: Keys, vocabulary: Keys) -> None:
    """Mark the words that are not in the sorted vocabulary as unknown."""
    _, is_known = find(vocabulary, forms[0])
    forms[0, ~is_known] = _UNKNOWN


def token_features(
    forms: Keys, sentences: Sentences, rows: Sequence[Utterance], design: Design
) -> Keys:
    """Tokens by templates."""
    plan = _plan(design)
    around = sentences.around(forms, plan.offsets)
    intents = keys_of(row.intent or "" for row in rows)[None, sentences.owners]
    table = np.concatenate([*around, intents])
    values = table[plan.firsts]
    values[plan.pairs] = conjoin(values[plan.pairs], table[plan.seconds])
    return conjoin(values.T, np.arange(len(values), dtype=np.uint64))


def strengths(sentences: Sentences, rows: Sequence[Utterance], design: Design) -> Floats:
    """How much each feature counts. Training knew the true intent; a doubtful one counts less."""
    counts = np.ones((len(sentences.owners), len(design.templates)), np.float32)
    trust = np.array([row.intent_confidence or 1.0 for row in rows]) ** design.intent_trust_power
    counts[:, _plan(design).with_intent] = trust[sentences.owners, None]
    return counts
