"""Frequent words that look like names and were translated: candidates for `--keep-word`."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import msgspec

from slu_port.core.tokens import fold
from slu_port.translators.shield.names import WORD, has_translation, is_inside_a_sentence
from slu_port.translators.shield.rules import Shield

_log = logging.getLogger(__name__)
_MOST, _LEAST_TEXTS, _LEAST_LETTERS = 10, 3, 3
_LEAST_CAPITAL_SHARE, _COPIED_SHARE = 0.05, 0.9


class TranslatedName(msgspec.Struct, frozen=True):
    """A word, the number of texts in which a translator changed it, and one such translation."""

    word: str
    count: int
    example: str


def translated_names(
    shield: Shield, pairs: Mapping[str, Iterable[tuple[str, str]]]
) -> list[TranslatedName]:
    """From each translator's sources and translations. It also tells the user.

    A word is like a name if it sometimes has a capital inside a sentence, or if most translators
    always copy it.
    """
    texts: dict[str, set[str]] = defaultdict(set)
    capitalised: dict[str, set[str]] = defaultdict(set)
    changed: dict[str, dict[str, str]] = defaultdict(dict)
    copiers: Counter[str] = Counter()
    words_of: dict[str, set[str]] = {}
    for own in pairs.values():
        seen, copied = Counter[str](), Counter[str]()
        for source, translation in own:
            if source not in words_of:
                words_of[source] = set()
                for word, is_capitalised in _open_words(shield, source):
                    words_of[source].add(word)
                    texts[word].add(source)
                    capitalised[word].update([source] * is_capitalised)
            kept = words_of[source].intersection(WORD.findall(translation.lower()))
            seen.update(words_of[source])
            copied.update(kept)
            for word in words_of[source] - kept:
                changed[word].setdefault(source, translation)
        copiers.update(word for word in copied if copied[word] >= _COPIED_SHARE * seen[word])

    def has_capitals(word: str) -> bool:
        return len(capitalised[word]) >= max(2, _LEAST_CAPITAL_SHARE * len(texts[word]))

    words = [
        word
        for word, examples in changed.items()
        if len(examples) >= _LEAST_TEXTS
        and (has_capitals(word) or 2 * copiers[word] > len(pairs))
        and not has_translation(word, shield.language)
        and any(fold(word) not in fold(text) for text in examples.values())
    ]
    words.sort(key=lambda word: (not has_capitals(word), -len(changed[word]), word))
    found = [
        TranslatedName(word, len(changed[word]), min(changed[word].values(), key=len))
        for word in words[:_MOST]
    ]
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
