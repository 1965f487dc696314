"""PocketSphinx, decoding English directly with an ARPA file."""

import logging
import math
import re
import tempfile
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from slu_port.core.cache_folder import fingerprint
from slu_port.core.errors import ModelError, SettingsError
from slu_port.core.extras import require
from slu_port.core.files import read_bytes, read_text
from slu_port.core.languages import base_language
from slu_port.speech.audio import Samples
from slu_port.speech.pronunciation import guess_pronunciations
from slu_port.speech.protocol import Hypothesis

logger = logging.getLogger(__name__)

_PATHS = 200  # most differ only in pauses and pronunciations
_NBEST = 10
_SCORE_SCALE = 1 << 10  # path scores are kept shifted by ten bits
_MAX_ORDER = 5
_MARKS = {"<s>", "</s>", "<unk>"}
_UNIGRAMS = re.compile(r"^\\1-grams:$(.*?)^\\", re.MULTILINE | re.DOTALL)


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
        self.version = fingerprint(version("pocketsphinx"), arpa and read_bytes(arpa))
        self._arpa = arpa

    def hear(self, samples: Samples) -> list[Hypothesis]:
        decoder = self._decoder
        decoder.reinit_feat()  # or the noise estimate would carry over from the last recording
        decoder.start_utt()
        pcm = (samples / np.abs(samples).max() * 2**14).astype(np.int16)
        decoder.process_raw(pcm.tobytes(), full_utt=True)
        decoder.end_utt()
        best = decoder.hyp()
        if best is None or not best.hypstr:
            return []
        scores: dict[str, float] = {}
        for path in filter(None, islice(decoder.nbest() or (), _PATHS)):
            if path.score > 0:
                score = math.log(path.score) * _SCORE_SCALE / decoder.config["bestpathlw"]
                scores[path.hypstr] = max(score, scores.get(path.hypstr, score))
        # The list comes from a rougher search than the best path, so it may miss that path.
        scores[best.hypstr] = max(scores.values(), default=0.0) + 1
        return [
            Hypothesis(text, scores[text])
            for text in sorted(scores, key=scores.__getitem__, reverse=True)[:_NBEST]
        ]

    @cached_property
    def _decoder(self) -> Any:
        from pocketsphinx import Config, Decoder

        config = Config(loglevel="FATAL")
        if self._arpa is None:
            return Decoder(config)
        with tempfile.TemporaryDirectory() as folder:
            dictionary = Path(folder) / "words.dict"
            dictionary.write_text(_dictionary(self._arpa, config["dict"]), encoding="utf-8")
            config["lm"], config["dict"] = str(self._arpa), str(dictionary)
            try:
                return Decoder(config)
            except RuntimeError:
                raise ModelError(
                    f"{self._arpa}: PocketSphinx cannot load this; "
                    f"name a whole ARPA file of order {_MAX_ORDER} or less"
                ) from None


def _dictionary(arpa: Path, stock: str) -> str:
    """An entry for each of the model's words, since the decoder can say no other."""
    unigrams = _UNIGRAMS.search(read_text(arpa))
    words = set(re.findall(r"^\S+[ \t]+(\S+)", unigrams[1] if unigrams else "", re.M)) - _MARKS
    entries = (line.split(maxsplit=1) for line in read_text(stock).splitlines())
    known = {entry: phones for entry, phones in entries if entry.partition("(")[0] in words}
    missing = sorted(words - known.keys())
    guessed = guess_pronunciations(missing)
    logger.info(
        "%s: of %d words, PocketSphinx's dictionary lacks %d; %d got a pronunciation by rule, "
        "and %d cannot be recognised",
        *(arpa, len(words), len(missing), len(guessed), len(missing) - len(guessed)),
    )
    return "".join(f"{entry} {phones}\n" for entry, phones in (known | guessed).items())
