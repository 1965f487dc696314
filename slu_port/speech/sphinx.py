"""PocketSphinx, decoding English directly with an ARPA file."""

import logging
import math
import re
from collections.abc import Iterable
from functools import cached_property
from heapq import nlargest
from importlib.metadata import version
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import regex

from slu_port.core.cache import SPEECH, fingerprint
from slu_port.core.errors import ModelError, SettingsError
from slu_port.core.extras import require
from slu_port.core.files import read_bytes, read_text, write_file
from slu_port.core.languages import base_language
from slu_port.ngram.backoff import read_arpa, write_arpa
from slu_port.ngram.counts import MARKS
from slu_port.speech.audio import Samples
from slu_port.speech.hypotheses import Hypothesis

logger = logging.getLogger(__name__)

_PATHS = 200  # most differ only in pauses and pronunciations
_NBEST = 10
_ACTIVE_PHONES = 3_000  # in each frame; the default, ten times as many, takes half as long again
_SCORE_SCALE = 1 << 10  # path scores are kept shifted by ten bits
_MAX_ORDER = 5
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


class Sphinx:
    """The acoustic model that ships with PocketSphinx; with no `arpa`, its language model too."""

    def __init__(self, language: str, arpa: Path | None) -> None:
        require("pocketsphinx", "piper", purpose="PocketSphinx", extra="speech")
        if base_language(language) != "en":
            raise SettingsError(
                f"PocketSphinx has an acoustic model for English only, not {language}; "
                "use --recognizer whisper"
            )
        self.name = "pocketsphinx" if arpa else "pocketsphinx:stock"
        search = (_PATHS, _NBEST, _ACTIVE_PHONES)
        self.version = fingerprint(version("pocketsphinx"), search, arpa and read_bytes(arpa))
        self._arpa = arpa

    def hear(self, samples: Samples) -> list[Hypothesis]:
        """List the best path, then the lattice's other texts."""
        decoder = self._decoder
        pcm = (samples / np.abs(samples).max() * 2**14).astype(np.int16)
        decoder.reinit_feat()  # or the noise estimate would carry over from the last recording
        decoder.start_utt()
        decoder.process_raw(pcm.tobytes(), full_utt=True)
        decoder.end_utt()
        best = decoder.hyp()
        if best is None or not best.hypstr:
            return []
        scores = _score_lattice(decoder)
        # Those come from a rougher search than the best path, so they may misplace or miss it.
        scores[best.hypstr] = max(scores.values(), default=0.0) + 1
        return [Hypothesis(*each) for each in nlargest(_NBEST, scores.items(), itemgetter(1))]

    @cached_property
    def _decoder(self) -> Any:
        from pocketsphinx import Config, Decoder

        config = Config(loglevel="FATAL", maxhmmpf=_ACTIVE_PHONES)
        if arpa := self._arpa:
            kept = SPEECH.folder(self.version, lambda new: _compile(arpa, config["dict"], new))
            config["lm"], config["dict"] = str(kept / "model.bin"), str(kept / "words.dict")
        return Decoder(config)


def _score_lattice(decoder: Any) -> dict[str, float]:
    """Find the best score of each text in the lattice, on the language model's scale."""
    scores: dict[str, float] = {}
    for path in islice(decoder.nbest() or (), _PATHS):
        if path and path.score > 0:
            score = math.log(path.score) * _SCORE_SCALE / decoder.config["bestpathlw"]
            scores[path.hypstr] = max(score, scores.get(path.hypstr, score))
    return scores


def _compile(arpa: Path, stock_dictionary: str, folder: Path) -> None:
    """Write the binary form, which loads far faster, and the dictionary of its words."""
    from pocketsphinx import NGramModel, set_loglevel

    # PocketSphinx crashes on a damaged file, so it gets only what we have read and written.
    model = read_arpa(arpa)
    if model.trie.order > _MAX_ORDER:
        raise ModelError(f"{arpa}: PocketSphinx reads no order above {_MAX_ORDER}; use a lower one")
    set_loglevel("FATAL")
    write_arpa(model, path := str(folder / "model.bin"))
    NGramModel.readfile(path).write(path, NGramModel.str_to_type("bin"))
    words = set(model.trie.vocabulary.words).difference(MARKS)
    write_file(folder / "words.dict", _make_dictionary(words, stock_dictionary))


def _make_dictionary(words: set[str], stock: str) -> str:
    """Write an entry for each of the model's words, since the decoder can say no other."""
    entries = (line.split(maxsplit=1) for line in read_text(stock).splitlines())
    known = {entry: phones for entry, phones in entries if entry.partition("(")[0] in words}
    missing = sorted(words - known.keys())
    guessed = guess_pronunciations(missing)
    logger.info(
        "Of the language model's %d words, PocketSphinx's dictionary lacks %d; "
        "%d got a pronunciation by rule, and %d cannot be recognised",
        *(len(words), len(missing), len(guessed), len(missing) - len(guessed)),
    )
    return "".join(f"{entry} {phones}\n" for entry, phones in (known | guessed).items())


def guess_pronunciations(words: Iterable[str]) -> dict[str, str]:
    """Pronounce words by espeak-ng's English rules, which Piper has. Other scripts get none."""
    from piper.phonemize_espeak import EspeakPhonemizer

    rules = EspeakPhonemizer()

    def phones(word: str) -> str:
        sounds = "".join(sound for part in rules.phonemize("en-us", word) for sound in part)
        return " ".join(_PHONES[sound] for sound in _SOUND.findall(sounds))

    return {word: said for word in filter(_READABLE.fullmatch, words) if (said := phones(word))}
