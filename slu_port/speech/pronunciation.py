"""Pronunciations, in PocketSphinx's English phones, for words that its dictionary lacks."""

import re
from collections.abc import Iterable

import regex

_PHONES = {
    **{sound: sound.upper() for sound in "bdfklmnpstvwz"},
    **{"ɡ": "G", "h": "HH", "j": "Y", "ŋ": "NG", "ɹ": "R", "r": "R", "x": "K", "ɬ": "L"},
    **{"ʃ": "SH", "ʒ": "ZH", "tʃ": "CH", "dʒ": "JH", "θ": "TH", "ð": "DH", "ɾ": "T", "ʔ": "T"},
    **{"i": "IY", "ɪ": "IH", "ᵻ": "IH", "e": "EY", "ɛ": "EH", "æ": "AE", "a": "AE", "ɑ": "AA"},
    **{"ɔ": "AO", "o": "AO", "ʊ": "UH", "u": "UW", "ʌ": "AH", "ə": "AH", "ɐ": "AH", "n̩": "AH N"},
    **{"ɚ": "ER", "ɜ": "ER", "ɚɹ": "ER", "ɜːɹ": "ER", "ɹɹ": "R"},
    **{"eɪ": "EY", "aɪ": "AY", "ɔɪ": "OY", "aʊ": "AW", "oʊ": "OW"},
}
_SOUND = re.compile("|".join(sorted(_PHONES, key=len, reverse=True)))
_READABLE = regex.compile(r"[\p{Latin}0-9']{1,30}")


def guess_pronunciations(words: Iterable[str]) -> dict[str, str]:
    """By espeak-ng's English spelling rules, which Piper includes. Other scripts get none."""
    from piper.phonemize_espeak import EspeakPhonemizer

    rules = EspeakPhonemizer()

    def phones(word: str) -> str:
        sounds = "".join(sound for part in rules.phonemize("en-us", word) for sound in part)
        return " ".join(_PHONES[sound] for sound in _SOUND.findall(sounds))

    return {word: said for word in filter(_READABLE.fullmatch, words) if (said := phones(word))}
