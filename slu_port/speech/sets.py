"""Spoken dev and test sets: the user's own recordings, or a corpus read aloud."""

import hashlib
import logging
import random
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, write_file
from slu_port.core.languages import base_language
from slu_port.core.utterance import Utterance
from slu_port.core.written import check_output, publishing
from slu_port.formats.reading import read_corpus
from slu_port.speech.manifest import Recording, is_manifest, read_manifest
from slu_port.speech.synthesis import synthesise
from slu_port.speech.voices import open_voice

logger = logging.getLogger(__name__)

Row = TypeVar("Row")

_MANIFEST_NAME, _AUDIO_NAME = "manifest.jsonl", "audio"


def spoken_set(
    path: StrPath, role: str, language: str, voice: str | None, size: int | None
) -> list[Recording]:
    """A manifest's recordings, or a corpus in a synthetic voice; at most `size` of either."""
    if is_manifest(path):
        recordings = read_manifest(path, role)
        if unknown := [each.reference.id for each in recordings if not each.reference.text]:
            raise CorpusError(f"{path}: {unknown[0] or 'a row'} has no text; add what was said")
        return sample(recordings, size)
    corpus = read_corpus(path, role=role)
    if corpus.language and base_language(corpus.language) != base_language(language):
        raise CorpusError(f"{path}: this is {corpus.language}; name a set in {language}")
    return read_aloud(sample(corpus, size), language, voice)


def apart_from(test: Sequence[Recording], dev: Sequence[Recording]) -> list[Recording]:
    """Dev without test's recordings, or a tuned figure would pass for a test figure."""
    tested = set(map(_identity, test))
    if not (own := [each for each in dev if _identity(each) not in tested]):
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
    paths = synthesise([row.text for row in rows], speaker)
    return [Recording(row, path, speaker.name) for row, path in zip(rows, paths, strict=True)]


def write_spoken_set(
    rows: Sequence[Utterance], language: str, voice: str | None, out: StrPath
) -> Path:
    """Read the rows aloud into a folder. Gives its manifest, which names the voice on each line."""
    check_output(out, [_MANIFEST_NAME, _AUDIO_NAME])
    recordings = read_aloud(rows, language, voice)
    with publishing(out, amend=True) as staged:
        (staged / _AUDIO_NAME).mkdir()
        lines = []
        for number, (row, path, speaker) in enumerate(recordings, 1):
            name = f"{_AUDIO_NAME}/{number:06}.flac"
            shutil.copyfile(str(path), staged / name)
            lines.append({**msgspec.to_builtins(row), "audio": name, "voice": speaker})
        write_file(staged / _MANIFEST_NAME, msgspec.json.Encoder().encode_lines(lines))
    return Path(out) / _MANIFEST_NAME


def _identity(recording: Recording) -> object:
    """By content, so that a copy under another name is the same recording."""
    if not isinstance(sound := recording.sound, Path):
        return recording.reference.text, sound.nbest
    try:
        with sound.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:  # recognising it says what is wrong
        return sound
