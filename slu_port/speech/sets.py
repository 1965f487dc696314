"""Spoken dev and test sets: the user's own recordings, or a corpus read aloud."""

import hashlib
import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, write_file
from slu_port.core.held_out import HeldOut, check_apart
from slu_port.core.languages import base_language
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.core.written import check_output, publishing
from slu_port.lang.identifying import check_language
from slu_port.reading import read_corpus
from slu_port.speech.manifest import Recording, is_manifest, read_manifest
from slu_port.speech.protocol import Heard
from slu_port.speech.voices import open_voice, synthesise

logger = logging.getLogger(__name__)

Row = TypeVar("Row")

_MANIFEST_NAME, _AUDIO_NAME = "manifest.jsonl", "audio"


def spoken_set(
    path: StrPath, role: str, language: str, voice: str | None, size: int | None
) -> list[Recording]:
    """A manifest's recordings, or a corpus in a synthetic voice; at most `size` of either."""
    if is_manifest(path):
        recordings = read_manifest(path, role)
        by_slots = any(each.slots is not None for each in recordings)
        for said, _, _, slots in recordings:
            if not (said.text or slots is not None or (by_slots and said.intent)):
                raise CorpusError(
                    f"{path}: {said.id or 'a row'} has no text; add what was said, or a field "
                    'slots such as {"city": "Lyon"}'
                )
        check_language([each.reference.text for each in recordings], language, str(path))
        return sample(recordings, size)
    corpus = read_corpus(path, role=role)
    if corpus.language and base_language(corpus.language) != base_language(language):
        raise CorpusError(f"{path}: this is {corpus.language}; name a set in {language}")
    check_language([row.text for row in corpus], language, str(path))
    return read_aloud(sample(corpus, size), language, voice)


def apart_from(test: Sequence[Recording], dev: Sequence[Recording]) -> list[Recording]:
    """Dev without test's recordings, or a tuned figure would pass for a test figure."""
    tuned_on, tested = list(map(_identity, dev)), list(map(_identity, test))
    check_apart(tuned_on, tested)
    held_out = HeldOut(tested)
    own = [each for each, key in zip(dev, tuned_on, strict=True) if key not in held_out]
    if not own:
        raise CorpusError(
            "every dev recording is in the test set too; give --dev other recordings, "
            "or leave it out"
        )
    if shared := len(dev) - len(own):
        logger.warning("%d dev recordings are in the test set too, and are not tuned on", shared)
    return own


def sample(rows: Sequence[Row], size: int | None) -> list[Row]:
    """The same rows every time, in their order. A smaller sample is part of a larger one."""
    numbers = list(range(len(rows)))
    random.Random(0).shuffle(numbers)
    return [rows[number] for number in sorted(numbers[:size])]


def read_aloud(rows: Sequence[Utterance], language: str, voice: str | None) -> list[Recording]:
    """A synthetic recording of each row."""
    speaker = open_voice(voice, language)
    speaking = track(rows, f"Speaking with {speaker.name}")
    return [Recording(row, synthesise(row.text, speaker), speaker.name) for row in speaking]


def write_spoken_set(
    rows: Sequence[Utterance], language: str, voice: str | None, out: StrPath
) -> Path:
    """Read the rows aloud into a folder. Gives its manifest, which names the voice on each line."""
    check_output(out, [_MANIFEST_NAME, _AUDIO_NAME])
    check_language([row.text for row in rows], language, "the corpus")
    speaker = open_voice(voice, language)
    with publishing(out, amend=True) as staged:
        lines = []
        for number, row in enumerate(track(rows, f"Speaking with {speaker.name}"), 1):
            name = f"{_AUDIO_NAME}/{number:06}.flac"
            write_file(staged / name, synthesise(row.text, speaker))
            lines.append({**msgspec.to_builtins(row), "audio": name, "voice": speaker.name})
        write_file(staged / _MANIFEST_NAME, msgspec.json.Encoder().encode_lines(lines))
    return Path(out) / _MANIFEST_NAME


def _identity(recording: Recording) -> str:
    """A copy under another name is the same recording; another person's reading is not."""
    said, sound, *_ = recording
    if isinstance(sound, bytes):  # read aloud here
        return said.text
    if isinstance(sound, Heard):
        return fingerprint(said.text, sound.nbest)
    try:
        with sound.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # recognising it says what is wrong
        return str(sound)
