"""Recordings as recognizers take them: mono, 16 kHz, one utterance each.

FFmpeg decodes and encodes them, through PyAV.
"""

import io
import random
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, Literal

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
"""The limit for an upload. `MAX_SECONDS` at 192 kHz, in stereo and 32 bits, is just less."""

SUFFIXES = {
    "wav": ".wav",
    "flac": ".flac",
    "ogg": ".ogg .oga .opus",
    "mp3": ".mp3",
    "mov": ".m4a .mp4 .3gp",
    "matroska": ".webm .weba .mka",
    "aac": ".aac",
    "aiff": ".aif .aiff",
    "amr": ".amr",
    "asf": ".wma",
    "au": ".au",
    "caf": ".caf",
    "nistsphere": ".sph",
    "w64": ".w64",
}
"""The containers that are opened, by FFmpeg's names, and the suffixes that their files have."""

Samples = NDArray[np.float32]
Audio = StrPath | bytes
"""A file, or a file's content."""
Fault = Literal["unreadable", "empty", "too-long", "no-speech"]

_NOISE_SECONDS = 600
_LEVEL_SAMPLES = 2_048
_FRAME_SAMPLES = SAMPLE_RATE // 50
_QUIETEST_SPEECH = 3e-4  # 70 dB below full scale
_LEAST_SWING = 2.0  # speech rises and falls by far more than 6 dB; hum and hiss do not
_REMEDY = "record or copy it again, as WAV, FLAC, Ogg, MP3, M4A or WebM"
_DAMAGED = "damaged, or not audio"
# Left alone, FFmpeg follows a playlist to other files and addresses, and decodes pictures while
# it probes. No protocol or codec is called `none`, so it reads our stream and nothing else.
_AUDIO_ONLY = {
    "format_whitelist": ",".join(SUFFIXES),
    "protocol_whitelist": "none",
    "codec_whitelist": "none",
}
_RATES = range(1_000, 768_001)
_ROUNDING_SECONDS, _ROUNDING_BYTES = 0.1, 1_000  # a header may count padding, or itself
_UNKNOWN_BYTES = 1 << 30  # a recorder that writes to a pipe promises about twice this
_OGG_PARTS_AT = 26


class AudioError(CorpusError):
    """One recording cannot be recognised. In a batch, it becomes that file's result."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def read_audio(audio: Audio, name: str | None = None) -> Samples:
    """Read a recording of any common format, rate and channels. It must hold speech."""
    name = name or ("the recording" if isinstance(audio, bytes) else str(audio))
    samples = _read_samples(audio, name, MAX_SECONDS)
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
        self._samples = _read_samples(path, str(path), _NOISE_SECONDS)
        if not self._samples.any():
            raise CorpusError(f"{path}: this is silence; name a recording of noise")

    def mix_into(self, speech: Samples, snr: float) -> Samples:
        """Mix in noise, so that the loudest frames of speech and noise differ by `snr` dB.

        The stretch of noise follows from the speech and the ratio, so a figure repeats.
        """
        chance = random.Random(fingerprint(speech.tobytes(), float(snr)))
        start = chance.randrange(max(1, len(self._samples) - len(speech)))
        noise = np.resize(self._samples[start:], len(speech))
        gain = _measure_peak(speech) / max(_measure_peak(noise), 1e-9) / 10 ** (snr / 20)
        mixed = speech + gain * noise
        return mixed / (2 * np.abs(mixed).max())


def _read_samples(audio: Audio, name: str, seconds: int) -> Samples:
    require("av", purpose="Reading audio", extra="speech")
    try:
        if not (len(audio) if isinstance(audio, bytes) else Path(audio).stat().st_size):
            raise AudioError("empty", f"{name}: the file is empty; {_REMEDY}")
        with io.BytesIO(audio) if isinstance(audio, bytes) else Path(audio).open("rb") as stream:
            samples = decode(stream, seconds)
    except OSError as error:
        raise AudioError("unreadable", f"{name}: {error.strerror}; check the path") from None
    except _ContentError as error:
        raise AudioError("unreadable", f"{name}: {error}; {_REMEDY}") from None
    if not len(samples):
        raise AudioError("empty", f"{name}: the file holds no sound; {_REMEDY}")
    return samples


def _measure_peak(samples: Samples) -> float:
    frames = np.pad(samples, (0, -len(samples) % _LEVEL_SAMPLES)).reshape(-1, _LEVEL_SAMPLES)
    return float(np.linalg.norm(frames, axis=1).max())


def _holds_speech(samples: Samples) -> bool:
    """Whether the level rises and falls as speech does. Recognizers make up words for silence."""
    whole = len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES
    levels = samples[:whole].reshape(-1, _FRAME_SAMPLES).std(axis=1)
    return bool(
        whole and levels.max() > max(_QUIETEST_SPEECH, _LEAST_SWING * np.percentile(levels, 10))
    )


class _ContentError(Exception):
    """What is wrong with a file's content, for a message that will name the file."""


def decode(stream: BinaryIO, seconds: float) -> Samples:
    """Decode the first audio track. It stops just past `seconds`, whatever the header claims."""
    import av

    try:
        with _open_container(stream) as file:
            samples = _mix_down(_read_frames(file, stream, seconds))
    except (av.FFmpegError, ValueError):
        raise _ContentError(_DAMAGED) from None
    if not np.isfinite(samples).all():
        raise _ContentError("some samples are not numbers")
    return samples


def resample(samples: Samples, rate: int) -> Samples:
    """Bring audio of any rate to `SAMPLE_RATE`."""
    return _mix_down([_make_frame(samples, rate)] if len(samples) else [])


def encode_flac(samples: Samples) -> bytes:
    """Encode audio as the content of a 16-bit FLAC file."""
    import av

    with av.open(stream := io.BytesIO(), "w", "flac") as file:
        track = file.add_stream("flac", SAMPLE_RATE, layout="mono", format="s16")
        for frame in (_make_frame(samples, SAMPLE_RATE), None):
            file.mux(track.encode(frame))
    return stream.getvalue()


def _open_container(stream: BinaryIO) -> Any:
    """Open a stream without its name, so that FFmpeg reads a file as it would read its bytes."""
    import av

    nameless: Any = SimpleNamespace(read=stream.read, seek=stream.seek, tell=stream.tell)
    return av.open(nameless, "r", container_options=_AUDIO_ONLY)


def _read_frames(file: Any, stream: BinaryIO, seconds: float) -> Iterator[Any]:
    length = 0.0
    for frame in _decode_frames(file):
        if frame.rate not in _RATES:
            raise _ContentError(f"a sample rate of {frame.rate} Hz")
        yield frame
        if (length := length + frame.samples / frame.rate) > seconds + _ROUNDING_SECONDS:
            return
    stream.seek(0)
    if _is_cut_short(file, stream.read(), length):
        raise _ContentError("the file is cut short")


def _decode_frames(file: Any) -> Iterator[Any]:
    """Decode each packet. A bad one is damage, unless it follows the sound, as tags do."""
    import av

    if not (file.streams.audio and (track := file.streams.audio[0]).codec_context):
        raise _ContentError(_DAMAGED)
    if track.codec_context.name == "flac":  # other formats' checksums are often wrong
        track.codec_context.options = {"err_detect": "crccheck+explode"}
    started = broken = False
    for packet in file.demux(track):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            frames, broken = [], True
        if broken and (frames or packet.is_corrupt or not started):
            raise _ContentError(_DAMAGED)
        started = started or bool(frames)
        yield from frames


def _is_cut_short(file: Any, content: bytes, seconds: float) -> bool:
    """Whether a file is shorter than it states.

    FFmpeg plays what is left of such a file, and half an order may look like a whole one.
    """
    if content.startswith(b"RIFF"):  # FFmpeg keeps quiet about the size that a WAV file states
        return (
            len(content) + _ROUNDING_BYTES < int.from_bytes(content[4:8], "little") < _UNKNOWN_BYTES
        )
    if content.startswith(b"OggS"):  # its length is on its last page, which must be whole
        page = content[content.rindex(b"OggS") + _OGG_PARTS_AT :]
        if not page or len(page) <= page[0] + sum(page[1 : 1 + page[0]]):
            return True
    if (stated := _read_stated_seconds(file)) < seconds + _ROUNDING_SECONDS:
        return False
    with _open_container(io.BytesIO(content + b"\0")) as longer:
        return _read_stated_seconds(longer) == stated  # or else it was a guess from the file's size


def _read_stated_seconds(file: Any) -> float:
    if (track := file.streams.audio[0]).duration:
        return float(track.duration * track.time_base)
    return ((file.duration or 0) - (file.start_time or 0)) / 1e6 if len(file.streams) == 1 else 0


def _mix_down(frames: Iterable[Any]) -> Samples:
    """Resample frames and average their channels. Joined files may change rate on the way."""
    import av

    blocks = [np.zeros(0, np.float32)]
    for _, alike in groupby(frames, lambda each: (each.rate, each.format.name, each.layout.name)):
        resampler = av.AudioResampler("flt", rate=SAMPLE_RATE)
        for frame in chain.from_iterable(map(resampler.resample, chain(alike, [None]))):
            blocks.append(frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1))
    return np.concatenate(blocks)


def _make_frame(samples: Samples, rate: int) -> Any:
    import av

    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
    frame.rate, frame.pts = rate, 0
    return frame
