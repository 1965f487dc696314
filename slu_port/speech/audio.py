"""Recordings as recognizers take them: mono, 16 kHz, one utterance each."""

import re
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from slu_port.core.errors import CorpusError
from slu_port.core.extras import require
from slu_port.core.files import StrPath, atomic_path

SAMPLE_RATE = 16_000
MAX_SECONDS = 30
"""Longer than one turn of a dialogue, and all that Whisper hears at once."""

Samples = NDArray[np.float32]
Fault = Literal["unreadable", "empty", "too-long", "no-speech"]

_RATES = range(1_000, 768_001)
_BLOCK_FRAMES = 1 << 13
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


def read_audio(path: StrPath) -> Samples:
    """A WAV, FLAC or Ogg file of any rate and any number of channels, if it holds speech."""
    require("soundfile", "soxr", purpose="Reading audio", extra="speech")
    import soundfile

    try:
        if not Path(path).stat().st_size:
            raise AudioError("empty", f"{path}: the file is empty; {_REMEDY}")
        with (
            Path(path).open("rb") as stream,
            soundfile.SoundFile(stream.fileno(), closefd=False) as file,
        ):
            samples = resampled(_mono(file, path), file.samplerate)
    except OSError as error:
        raise AudioError("unreadable", f"{path}: {error.strerror}; check the path") from None
    except soundfile.SoundFileError:
        raise AudioError("unreadable", f"{path}: damaged, or not audio; {_REMEDY}") from None
    if not _holds_speech(samples):
        raise AudioError("no-speech", f"{path}: only silence or steady noise; check the microphone")
    return samples


def write_audio(path: StrPath, samples: Samples) -> None:
    """Write 16-bit audio atomically, in the format that the name's ending gives."""
    import soundfile

    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        soundfile.write(stream, samples, SAMPLE_RATE)


def resampled(samples: Samples, rate: int) -> Samples:
    """Audio of any rate at `SAMPLE_RATE`."""
    import soxr

    return soxr.resample(samples, rate, SAMPLE_RATE)


def _mono(file: Any, path: StrPath) -> Samples:
    """Reads no further than the limit, whatever length the header claims."""
    if _is_cut_short(file.extra_info):
        raise AudioError("unreadable", f"{path}: the file is cut short; {_REMEDY}")
    if file.samplerate not in _RATES:
        raise AudioError("unreadable", f"{path}: a sample rate of {file.samplerate} Hz; {_REMEDY}")
    blocks, frames = [], 0
    while len(block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)):
        blocks.append(block.mean(axis=1))
        if (frames := frames + len(block)) > MAX_SECONDS * file.samplerate:
            raise AudioError(
                "too-long", f"{path}: longer than {MAX_SECONDS} seconds; cut it into utterances"
            )
    if not blocks:
        raise AudioError("empty", f"{path}: the file holds no sound; {_REMEDY}")
    if not np.isfinite(samples := np.concatenate(blocks)).all():
        raise AudioError("unreadable", f"{path}: some samples are not numbers; {_REMEDY}")
    return samples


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
