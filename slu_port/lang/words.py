"""Facts about the words of particular languages, by base language code."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from anyascii import anyascii

from slu_port.core.languages import base_language
from slu_port.lang.tokens import Spelling

UNSPACED_LANGUAGES = frozenset({"cmn", "ja", "km", "lo", "my", "th", "yue", "zh"})
"""The languages that are written without spaces between words."""

PARTICLES = {
    "ja": frozenset((*"のをにはがでとへもや", "から", "まで", "には", "では", "への", "での"))
}
"""Words that follow a noun as prepositions precede one, and that are no part of it."""

_NEGATIONS = {
    "en": "no not nope nah never none nothing nobody nowhere neither nor without cannot non "
    "hardly barely except",
    "es": "no nunca jamás nada nadie ni sin ningún ninguno ninguna tampoco",
    "fr": "non ne n' pas jamais rien ni sans aucun aucune",
    "de": "nein nicht nichts nie niemals niemand weder ohne kein",
    "it": "no non mai niente nulla nessuno né senza",
    "pt": "não nunca nada ninguém nem sem nenhum",
}
NEGATIONS = {language: frozenset(words.split()) for language, words in _NEGATIONS.items()}
"""Words that negate, normalised and in their dictionary form."""

NEGATIVE_ENDINGS = {"en": "less|free", "de": "frei|los(?:e[mnrs]?)?", "tr": "s[ıiuü]z"}
"""Patterns for the endings that mean "without", as in `sugarless` and `zuckerfrei`."""

FILLERS = {
    "en": ("please", "well", "oh", "ah", "uh", "um", "umm", "er", "erm", "eh", "hm", "hmm", "mm")
}
"""Interjections that a sentence may have or lack, and mean the same."""

INFINITIVE_MARKERS = {"en": ("to",)}
"""Particles that only show that a verb is an infinitive."""

_NEGATING_CONTRACTIONS = {"en": ("n't",)}


def negates(word: str, language: str) -> bool:
    """Whether a normalised word is one of the language's negations, or a contraction with one."""
    contractions = _NEGATING_CONTRACTIONS.get(language, ())
    return word in NEGATIONS.get(language, ()) or word.endswith(contractions)


def has_negation(text: str, language: str) -> bool | None:
    """Whether a word of the text negates, in any form. None if the language has no list."""
    spelling = Spelling.of(language)
    if spelling.language not in NEGATIONS:
        return None
    words = spelling.spoken_words(text)
    return any(negates(word, spelling.language) for word in (*words, *spelling.stems(words)))


def list_slot_values(
    slot: str, type_name: str, entries: Mapping[str, Sequence[str]] | None, language: str
) -> list[str]:
    """List words to fill a slot that an example leaves empty, as `my colour is {Color}` does.

    They come from the slot's list, or are examples of its built-in type in this language.
    For free text, and for a type of which nothing is known, the slot's own name stands in.
    """
    if listed := [way.strip() for ways in (entries or {}).values() for way in ways if way.strip()]:
        return listed
    name = re.sub(r"[^a-z]", "", type_name.lower().rpartition(".")[2])
    for pattern, examples in _load_examples().items():
        values = examples.get(base_language(language)) or examples.get("any")
        if values and re.search(pattern, name):
            return values
    return [re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", slot).lower().strip() or slot]


@cache
def _load_examples() -> dict[str, dict[str, list[str]]]:
    """Values by a pattern for a built-in type's name, then by language."""
    return json.loads(Path(__file__).with_name("example_values.json").read_bytes())


# Letters that many languages pronounce alike, or that a recognizer mixes up.
_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in {
        "[^a-z]": "",
        "ph": "f",
        "x": "ks",
        "c(?=[eiy])|z": "s",
        "[cq]": "k",
        "v": "b",
        "m": "n",
        "h": "",
        "(?<=.)[aeiouyw]+": "a",
        "(?<=a)r$": "",
        r"(.)\1+": r"\1",
    }.items()
]


def to_sounds(word: str) -> str:
    """Reduce a word to its rough sound, in Latin letters, to compare it with a misspelling."""
    sound = anyascii(word).lower()
    for letters, replacement in _SOUNDS:
        sound = letters.sub(replacement, sound)
    return sound
