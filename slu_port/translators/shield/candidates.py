"""Frequent words that look like names and were translated: candidates for `--keep-word`."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

import msgspec

from slu_port.lang.tokens import fold
from slu_port.translators.shield.names import (
    CAPITALISES_NOUNS,
    WORD,
    has_translation,
    is_inside_a_sentence,
)
from slu_port.translators.shield.rules import Shield

_log = logging.getLogger(__name__)
_MOST, _LEAST_TEXTS, _LEAST_LETTERS = 10, 3, 3
_LEAST_CAPITALS, _LEAST_CAPITAL_SHARE = 2, 0.05


class TranslatedName(msgspec.Struct, frozen=True):
    """A word, the number of texts in which a translator changed it, and one such translation."""

    word: str
    count: int
    example: str


def find_translated_names(
    shield: Shield, pairs: Mapping[str, Iterable[tuple[str, str]]]
) -> list[TranslatedName]:
    """From each translator's sources and translations. It also tells the user.

    A word is like a name if it sometimes has a capital inside a sentence, but too seldom to be
    kept without asking.
    """
    if shield.language in CAPITALISES_NOUNS:
        return []
    translations: dict[str, list[str]] = defaultdict(list)
    for source, translation in chain.from_iterable(pairs.values()):
        translations[source].append(translation)
    texts: dict[str, set[str]] = defaultdict(set)
    capitals: Counter[str] = Counter()
    for source in translations:
        for word, is_capitalised in set(_open_words(shield, source)):
            texts[word].add(source)
            capitals[word] += is_capitalised
    found = []
    for word, count in capitals.items():
        least = max(_LEAST_CAPITALS, _LEAST_CAPITAL_SHARE * len(texts[word]))
        if count >= least and not has_translation(word, shield.language):
            own = ([t for t in translations[s] if fold(word) not in fold(t)] for s in texts[word])
            if len(changed := [each[0] for each in own if each]) >= _LEAST_TEXTS:
                found.append(TranslatedName(word, len(changed), min(sorted(changed), key=len)))
    found = sorted(found, key=lambda name: (-name.count, name.word))[:_MOST]
    if found:
        listed = ", ".join(f"{name.word} ({name.count:,})" for name in found)
        _log.info("These were translated; if one is a name, add --keep-word WORD: %s", listed)
    return found


def _open_words(shield: Shield, text: str) -> Iterable[tuple[str, bool]]:
    """The words that the shield leaves to the translator, and whether each has a name's capital."""
    covered = {index for start, end, *_ in shield.find(text) for index in range(start, end)}
    for word in WORD.finditer(text, concurrent=False):
        if len(word[0]) >= _LEAST_LETTERS and word.start() not in covered:
            yield word[0].lower(), word[0].istitle() and is_inside_a_sentence(text, word.start())
