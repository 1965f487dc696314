"""From an audio file's bytes to mono samples at 16 kHz, and back. FFmpeg does it, through PyAV."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000

Samples = NDArray[np.float32]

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
_DAMAGED = "damaged, or not audio"


class UnreadableError(Exception):
    """Says what is wrong with a file's content."""


def decode(stream: BinaryIO, seconds: float) -> Samples:
    """The first audio track. Stops just past `seconds`, whatever length the header claims."""
    import av

    try:
        with _open(stream) as file:
            samples = _mono(_frames(file, stream, seconds))
    except (av.FFmpegError, ValueError):
        raise UnreadableError(_DAMAGED) from None
    if not np.isfinite(samples).all():
        raise UnreadableError("some samples are not numbers")
    return samples


def resampled(samples: Samples, rate: int) -> Samples:
    """Audio of any rate at `SAMPLE_RATE`."""
    return _mono([_frame(samples, rate)] if len(samples) else [])


def as_flac(samples: Samples) -> bytes:
    """The content of a 16-bit file."""
    import av

    with av.open(stream := io.BytesIO(), "w", "flac") as file:
        track = file.add_stream("flac", SAMPLE_RATE, layout="mono", format="s16")
        for frame in (_frame(samples, SAMPLE_RATE), None):
            file.mux(track.encode(frame))
    return stream.getvalue()


def _open(stream: BinaryIO) -> Any:
    """FFmpeg is not told the file's name, so a file is read as its bytes would be."""
    import av

    nameless: Any = SimpleNamespace(read=stream.read, seek=stream.seek, tell=stream.tell)
    return av.open(nameless, "r", container_options=_AUDIO_ONLY)


def _frames(file: Any, stream: BinaryIO, seconds: float) -> Iterator[Any]:
    length = 0.0
    for frame in _decoded(file):
        if frame.rate not in _RATES:
            raise UnreadableError(f"a sample rate of {frame.rate} Hz")
        yield frame
        if (length := length + frame.samples / frame.rate) > seconds + _ROUNDING_SECONDS:
            return
    stream.seek(0)
    if _is_cut_short(file, stream.read(), length):
        raise UnreadableError("the file is cut short")


def _decoded(file: Any) -> Iterator[Any]:
    """What cannot be decoded is damage, unless it follows the sound, as tags and padding do."""
    import av

    if not (file.streams.audio and (track := file.streams.audio[0]).codec_context):
        raise UnreadableError(_DAMAGED)
    if track.codec_context.name == "flac":  # other formats' checksums are often wrong
        track.codec_context.options = {"err_detect": "crccheck+explode"}
    started = broken = False
    for packet in file.demux(track):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            frames, broken = [], True
        if broken and (frames or packet.is_corrupt or not started):
            raise UnreadableError(_DAMAGED)
        started = started or bool(frames)
        yield from frames


def _is_cut_short(file: Any, content: bytes, seconds: float) -> bool:
    """FFmpeg plays what is left of such a file, and half an order may look like a whole one."""
    if content.startswith(b"RIFF"):  # FFmpeg keeps quiet about the size that a WAV file states
        return (
            len(content) + _ROUNDING_BYTES < int.from_bytes(content[4:8], "little") < _UNKNOWN_BYTES
        )
    if content.startswith(b"OggS"):  # its length is on its last page, which must be whole
        page = content[content.rindex(b"OggS") + _OGG_PARTS_AT :]
        if not page or len(page) <= page[0] + sum(page[1 : 1 + page[0]]):
            return True
    if (stated := _stated_seconds(file)) < seconds + _ROUNDING_SECONDS:
        return False
    with _open(io.BytesIO(content + b"\0")) as longer:
        return _stated_seconds(longer) == stated  # or else it was a guess from the file's size


def _stated_seconds(file: Any) -> float:
    if (track := file.streams.audio[0]).duration:
        return float(track.duration * track.time_base)
    return ((file.duration or 0) - (file.start_time or 0)) / 1e6 if len(file.streams) == 1 else 0


def _mono(frames: Iterable[Any]) -> Samples:
    """The mean of the channels. Files that were joined may change their rate on the way."""
    import av

    blocks = [np.zeros(0, np.float32)]
    for _, alike in groupby(frames, lambda each: (each.rate, each.format.name, each.layout.name)):
        resampler = av.AudioResampler("flt", rate=SAMPLE_RATE)
        for frame in chain.from_iterable(map(resampler.resample, chain(alike, [None]))):
            blocks.append(frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1))
    return np.concatenate(blocks)


def _frame(samples: Samples, rate: int) -> Any:
    import av

    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
    frame.rate, frame.pts = rate, 0
    return frame
