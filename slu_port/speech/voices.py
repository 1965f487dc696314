"""Synthetic voices, which read a corpus aloud for users who have no recordings."""

import io
import logging
import math
import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np

from slu_port.core.cache import SPEECH, fingerprint
from slu_port.core.errors import (
    MissingDependencyError,
    ModelError,
    SettingsError,
    explained,
)
from slu_port.core.extras import require
from slu_port.core.files import StrPath, read_bytes, write_file
from slu_port.core.languages import base_language, language_tag
from slu_port.core.pretrained import download
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.core.written import check_output, publishing
from slu_port.lang.identifying import check_language
from slu_port.lang.punctuation import as_sentence
from slu_port.speech.audio import SAMPLE_RATE, Samples, decode, encode_flac, resample

logger = logging.getLogger(__name__)

_MANIFEST_NAME, _AUDIO_NAME = "manifest.jsonl", "audio"
SPOKEN_SET_NAMES = (_MANIFEST_NAME, _AUDIO_NAME)
"""What `speech synthesise` writes into a folder. A port into the same folder leaves it."""

_PIPER_VOICES = "rhasspy/piper-voices"
_PREFERRED = "en_US-ljspeech-medium"  # its recordings are in the public domain
_PAUSE_SAMPLES = SAMPLE_RATE // 5  # as a recording has, before and after
_LEVEL = 0.7  # resampling can lift a peak, which must not clip


class Voice(Protocol):
    """Says the same text in the same way every time."""

    name: str
    """The spec that opens it."""
    version: str

    def say(self, text: str) -> Samples:
        """Turn a text into audio."""
        ...


def open_voice(spec: str | None, language: str) -> Voice:
    """Open `piper:NAME`, `piper:FILE.onnx` or `espeak:VOICE`. The default is Piper, if it can."""
    require("av", "piper", purpose="Speech synthesis", extra="speech")
    if spec is None:
        try:
            return Piper(_choose_piper_voice(language))
        except ModelError as error:
            logger.info("Using espeak-ng, which is harder to recognise than Piper. %s", error)
            return Espeak(base_language(language))
    kind, _, name = spec.partition(":")
    if kind == "piper":
        return Piper(name or _choose_piper_voice(language))
    if kind == "espeak":
        return Espeak(name or base_language(language))
    raise SettingsError(f"{spec!r} is not a voice; use piper:NAME, piper:FILE.onnx or espeak:VOICE")


def synthesise(text: str, voice: Voice, language: str = "und") -> bytes:
    """Say a text, as a FLAC recording that is kept in the cache."""
    text = as_sentence(text, language)

    def record() -> bytes:
        return encode_flac(np.pad(_LEVEL * voice.say(text), _PAUSE_SAMPLES))

    return SPEECH.value(fingerprint(voice.version, text), record)


def write_spoken_set(
    rows: Sequence[Utterance], language: str, voice: str | None, out: StrPath
) -> Path:
    """Read the rows aloud into a folder. Gives its manifest, which names the voice on each line."""
    check_output(out, SPOKEN_SET_NAMES)
    check_language([row.text for row in rows], language, "the corpus")
    speaker = open_voice(voice, language)
    with publishing(out, amend=True) as staged:
        lines = []
        for number, row in enumerate(track(rows, f"Speaking with {speaker.name}"), 1):
            name = f"{_AUDIO_NAME}/{number:06}.flac"
            write_file(staged / name, synthesise(row.text, speaker, language))
            lines.append({**msgspec.to_builtins(row), "audio": name, "voice": speaker.name})
        write_file(staged / _MANIFEST_NAME, msgspec.json.Encoder().encode_lines(lines))
    return Path(out) / _MANIFEST_NAME


class Piper:
    """A neural voice, by its name on the hub or its file."""

    def __init__(self, voice: str) -> None:
        self.name = f"piper:{voice}"
        self._path = Path(voice).expanduser() if voice.endswith(".onnx") else _download(voice)
        files = read_bytes(self._path), read_bytes(f"{self._path}.json")
        self.version = fingerprint(files, version("piper-tts"))

    def say(self, text: str) -> Samples:
        """Turn a text into audio."""
        from piper import SynthesisConfig

        # Piper's noise cannot be seeded for one sentence, so figures repeat only without it.
        steady = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)
        chunks = [chunk.audio_float_array for chunk in self._voice.synthesize(text, steady)]
        samples = np.concatenate([np.zeros(0, np.float32), *chunks])
        return resample(samples, self._voice.config.sample_rate)

    @cached_property
    def _voice(self) -> Any:
        import onnxruntime
        from piper import PiperConfig, PiperVoice

        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with explained(ModelError, f"{self._path}: not a whole Piper voice", "download it again"):
            config = PiperConfig.from_dict(msgspec.json.decode(read_bytes(f"{self._path}.json")))
            return PiperVoice(onnxruntime.InferenceSession(self._path, options), config)


class Espeak:
    """The formant synthesiser espeak-ng, which has over a hundred languages."""

    def __init__(self, voice: str) -> None:
        if not shutil.which("espeak-ng"):
            raise MissingDependencyError(
                "this voice needs espeak-ng, which is not installed; run: apt install espeak-ng"
            )
        self.name, self._voice = f"espeak:{voice}", voice
        self.version = fingerprint(self._run("1"))

    def say(self, text: str) -> Samples:
        """Turn a text into audio."""
        if not (wave := self._run(text)):
            return np.zeros(0, np.float32)
        return decode(io.BytesIO(wave), math.inf)

    def _run(self, text: str) -> bytes:
        # Between double brackets, espeak-ng would read the text as phoneme codes.
        plain = text.replace("[", " ").encode()
        command = ["espeak-ng", "-v", self._voice, "-b", "1", "--stdin", "--stdout"]
        done = subprocess.run(command, input=plain, capture_output=True)
        if done.returncode:
            raise SettingsError(
                f"{self.name}: {done.stderr.decode(errors='replace').strip()}; "
                "choose a --voice from `espeak-ng --voices`"
            )
        return done.stdout


def _choose_piper_voice(language: str) -> str:
    """Choose a voice of medium size, from the language's own region if there is one."""
    import langcodes

    locale = langcodes.get(language_tag(language)).maximize()
    names = msgspec.json.decode(read_bytes(_fetch_file("voices.json")))
    if not (own := [name for name in names if name.startswith(f"{locale.language}_")]):
        raise ModelError(f"Piper has no voice for {language}; name one with --voice")
    region = f"{locale.language}_{locale.territory}-"
    return max(own, key=lambda n: (n.startswith(region), n == _PREFERRED, n.endswith("-medium")))


def _download(voice: str) -> Path:
    model = f"{voice.partition('_')[0]}/{voice.replace('-', '/')}/{voice}.onnx"
    return _fetch_file(model, f"{model}.json")


def _fetch_file(name: str, *companions: str) -> Path:
    return download(_PIPER_VOICES, [*companions, name], f"Piper's {name}", ModelError) / name
