"""Recordings as recognizers take them: mono, 16 kHz, one utterance each."""

import io
import random
from pathlib import Path
from typing import Literal

import numpy as np

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.core.extras import require
from slu_port.core.files import StrPath
from slu_port.speech.codec import SAMPLE_RATE, Samples, UnreadableError, decode

MAX_SECONDS = 30
"""Longer than one turn of a dialogue, and all that Whisper hears at once."""
MAX_AUDIO_BYTES = 50_000_000
"""For a recording that is sent whole. That long at 192 kHz, in stereo and 32 bits, is just less."""

Audio = StrPath | bytes
"""A file, or a file's content."""
Fault = Literal["unreadable", "empty", "too-long", "no-speech"]

_NOISE_SECONDS = 600
_LEVEL_SAMPLES = 2_048
_FRAME_SAMPLES = SAMPLE_RATE // 50
_QUIETEST_SPEECH = 3e-4  # 70 dB below full scale
_LEAST_SWING = 2.0  # speech rises and falls by far more than 6 dB; hum and hiss do not
_REMEDY = "record or copy it again, as WAV, FLAC, Ogg, MP3, M4A or WebM"


class AudioError(CorpusError):
    """One recording cannot be recognised. In a batch, it becomes that file's result."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def read_audio(audio: Audio, name: str | None = None) -> Samples:
    """A recording of any common format, any rate and any channels, if it holds speech."""
    name = name or ("the recording" if isinstance(audio, bytes) else str(audio))
    samples = _read(audio, name, MAX_SECONDS)
    if len(samples) > MAX_SECONDS * SAMPLE_RATE:
        raise AudioError(
            "too-long", f"{name}: longer than {MAX_SECONDS} seconds; cut it into utterances"
        )
    if not _holds_speech(samples):
        raise AudioError("no-speech", f"{name}: only silence or steady noise; check the microphone")
    return samples


class Noise:
    """A recording of background noise, of which the first ten minutes are used."""

    def __init__(self, path: StrPath) -> None:
        self._samples = _read(path, str(path), _NOISE_SECONDS)
        if not self._samples.any():
            raise CorpusError(f"{path}: this is silence; name a recording of noise")

    def added_to(self, speech: Samples, snr: float) -> Samples:
        """The loudest frames of speech and noise differ by `snr` dB, and the peak is a half.

        The stretch of noise follows from the speech and the ratio, so a figure repeats.
        """
        chance = random.Random(fingerprint(speech.tobytes(), float(snr)))
        start = chance.randrange(max(1, len(self._samples) - len(speech)))
        noise = np.resize(self._samples[start:], len(speech))
        gain = _loudest(speech) / max(_loudest(noise), 1e-9) / 10 ** (snr / 20)
        mixed = speech + gain * noise
        return mixed / (2 * np.abs(mixed).max())


def _read(audio: Audio, name: str, seconds: int) -> Samples:
    require("av", purpose="Reading audio", extra="speech")
    try:
        if not (len(audio) if isinstance(audio, bytes) else Path(audio).stat().st_size):
            raise AudioError("empty", f"{name}: the file is empty; {_REMEDY}")
        with io.BytesIO(audio) if isinstance(audio, bytes) else Path(audio).open("rb") as stream:
            samples = decode(stream, seconds)
    except OSError as error:
        raise AudioError("unreadable", f"{name}: {error.strerror}; check the path") from None
    except UnreadableError as error:
        raise AudioError("unreadable", f"{name}: {error}; {_REMEDY}") from None
    if not len(samples):
        raise AudioError("empty", f"{name}: the file holds no sound; {_REMEDY}")
    return samples


def _loudest(samples: Samples) -> float:
    frames = np.pad(samples, (0, -len(samples) % _LEVEL_SAMPLES)).reshape(-1, _LEVEL_SAMPLES)
    return float(np.linalg.norm(frames, axis=1).max())


def _holds_speech(samples: Samples) -> bool:
    """Recognizers make up words for silence, so it never reaches them."""
    whole = len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES
    levels = samples[:whole].reshape(-1, _FRAME_SAMPLES).std(axis=1)
    return bool(
        whole and levels.max() > max(_QUIETEST_SPEECH, _LEAST_SWING * np.percentile(levels, 10))
    )
