"""Texts as synthetic recordings, each made once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from slu_port.core.cache import cache_folder, fingerprint
from slu_port.core.progress import track
from slu_port.speech.audio import SAMPLE_RATE, write_audio
from slu_port.speech.voices import Voice
from slu_port.translators.transcripts import as_sentence

_PAUSE_SAMPLES = SAMPLE_RATE // 5  # as a recording has, before and after
_LEVEL = 0.7  # resampling can lift a peak, which must not clip


def synthesise(texts: Sequence[str], voice: Voice) -> list[Path]:
    """A FLAC file in the cache for each text."""
    return [_recording(text, voice) for text in track(texts, f"Speaking with {voice.name}")]


def _recording(text: str, voice: Voice) -> Path:
    path = cache_folder() / "speech" / f"{fingerprint(voice.version, text)}.flac"
    if not path.exists():
        write_audio(path, np.pad(_LEVEL * voice.say(as_sentence(text)), _PAUSE_SAMPLES))
    return path
