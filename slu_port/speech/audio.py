"""Recordings as recognizers take them: mono, 16 kHz, one utterance each."""

import io
import random
import re
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.core.extras import require
from slu_port.core.files import StrPath

SAMPLE_RATE = 16_000
MAX_SECONDS = 30
"""Longer than one turn of a dialogue, and all that Whisper hears at once."""
MAX_AUDIO_BYTES = 50_000_000
"""For a recording that is sent whole. That long at 192 kHz, in stereo and 32 bits, is just less."""

Audio = StrPath | bytes
"""A file, or a file's content."""
Samples = NDArray[np.float32]
Fault = Literal["unreadable", "empty", "too-long", "no-speech"]

_RATES = range(1_000, 768_001)
_BLOCK_FRAMES = 1 << 13
_NOISE_SECONDS = 600
_LEVEL_SAMPLES = 2_048
_FRAME_SAMPLES = SAMPLE_RATE // 50
_QUIETEST_SPEECH = 3e-4  # 70 dB below full scale
_LEAST_SWING = 2.0  # speech rises and falls by far more than 6 dB; hum and hiss do not
_UNKNOWN_SIZE = 0x7FFF0000  # a recorder that writes to a pipe leaves this or more in the header
_PROMISED_SIZE = re.compile(r"^data : (\d+) \(should be", re.MULTILINE)
_REMEDY = "record or copy it again, as WAV, FLAC or Ogg"


class AudioError(CorpusError):
    """One recording cannot be recognised. In a batch, it becomes that file's result."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def read_audio(audio: Audio, name: str | None = None) -> Samples:
    """A WAV, FLAC, Ogg or MP3 recording of any rate and any channels, if it holds speech."""
    name = name or ("the recording" if isinstance(audio, bytes) else str(audio))
    samples = _read(audio, name, MAX_SECONDS)
    if len(samples) > MAX_SECONDS * SAMPLE_RATE:
        raise AudioError(
            "too-long", f"{name}: longer than {MAX_SECONDS} seconds; cut it into utterances"
        )
    if not _holds_speech(samples):
        raise AudioError("no-speech", f"{name}: only silence or steady noise; check the microphone")
    return samples


def as_flac(samples: Samples) -> bytes:
    """The content of a 16-bit file."""
    import soundfile

    soundfile.write(stream := io.BytesIO(), samples, SAMPLE_RATE, format="FLAC")
    return stream.getvalue()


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


def resampled(samples: Samples, rate: int) -> Samples:
    """Audio of any rate at `SAMPLE_RATE`."""
    import soxr

    return soxr.resample(samples, rate, SAMPLE_RATE)


def _read(audio: Audio, name: str, seconds: int) -> Samples:
    require("soundfile", "soxr", purpose="Reading audio", extra="speech")
    import soundfile

    try:
        if not (len(audio) if isinstance(audio, bytes) else Path(audio).stat().st_size):
            raise AudioError("empty", f"{name}: the file is empty; {_REMEDY}")
        with io.BytesIO(audio) if isinstance(audio, bytes) else Path(audio).open("rb") as stream:
            source = stream if isinstance(audio, bytes) else stream.fileno()
            with soundfile.SoundFile(source, closefd=False) as file:
                return resampled(_mono(file, name, seconds), file.samplerate)
    except OSError as error:
        raise AudioError("unreadable", f"{name}: {error.strerror}; check the path") from None
    except soundfile.SoundFileError:
        raise AudioError("unreadable", f"{name}: damaged, or not audio; {_REMEDY}") from None


def _mono(file: Any, name: str, seconds: int) -> Samples:
    """Stops just past the limit, whatever length the header claims."""
    if _is_cut_short(file.extra_info):
        raise AudioError("unreadable", f"{name}: the file is cut short; {_REMEDY}")
    if file.samplerate not in _RATES:
        raise AudioError("unreadable", f"{name}: a sample rate of {file.samplerate} Hz; {_REMEDY}")
    blocks, frames = [], 0
    while frames <= seconds * file.samplerate + _BLOCK_FRAMES and len(
        block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)
    ):
        blocks.append(block.mean(axis=1))
        frames += len(block)
    if not blocks:
        raise AudioError("empty", f"{name}: the file holds no sound; {_REMEDY}")
    if not np.isfinite(samples := np.concatenate(blocks)).all():
        raise AudioError("unreadable", f"{name}: some samples are not numbers; {_REMEDY}")
    return samples


def _loudest(samples: Samples) -> float:
    frames = np.pad(samples, (0, -len(samples) % _LEVEL_SAMPLES)).reshape(-1, _LEVEL_SAMPLES)
    return float(np.linalg.norm(frames, axis=1).max())


def _is_cut_short(log: str) -> bool:
    """libsndfile reads what is left of a WAV or Ogg file, and only logs the loss."""
    if promised := _PROMISED_SIZE.search(log):
        return 0 < int(promised[1]) < _UNKNOWN_SIZE
    # A live recorder may leave out the last page's mark, but it does not stop inside a page.
    return "lacks an end-of-stream bit" in log and "Junk after the last page" in log


def _holds_speech(samples: Samples) -> bool:
    """Recognizers make up words for silence, so it never reaches them."""
    whole = len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES
    levels = samples[:whole].reshape(-1, _FRAME_SAMPLES).std(axis=1)
    return bool(
        whole and levels.max() > max(_QUIETEST_SPEECH, _LEAST_SWING * np.percentile(levels, 10))
    )
