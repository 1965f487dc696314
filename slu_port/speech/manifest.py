"""Lists of recordings: audio files, folders of them, and manifests."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.folders import walk_folder
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Span, Utterance, checked
from slu_port.formats.markup import parse_markup
from slu_port.formats.slots import read_slots
from slu_port.formats.source import SourceFile, select_partition
from slu_port.formats.table import (
    RECORD_SUFFIXES,
    NoHeaderError,
    TableRow,
    holds_objects,
    read_records,
)
from slu_port.lang.tokens import spoken_words
from slu_port.speech.audio import SUFFIXES
from slu_port.speech.hypotheses import Heard, Hypothesis, make_printable

MAX_HYPOTHESES = 100

_AUDIO_SUFFIXES = " ".join(SUFFIXES.values()).split()
_SOUND = ("audio", "nbest")
_FIELDS = ("id", "text", "intent", "spans", "slots", "voice", "partition")
_ALIASES = {
    "audio": ("audio_filepath", "audio_file", "file", "filename", "path", "recording", "wav"),
    "text": ("transcript", "utterance", "sentence"),
    "partition": ("split",),
}
_LEAST_CONFIDENCE = 1e-9

_Row = TypeVar("_Row")
_Text = Annotated[str, msgspec.Meta(max_length=MAX_UTTERANCE_CHARS)]


class Recording(NamedTuple):
    """One spoken utterance. `sound` is its audio, or what the user's own recognizer heard."""

    reference: Utterance
    """Its id, what it means, and what was said if that is known."""
    sound: Path | bytes | Heard
    voice: str | None = None
    """The synthetic voice that spoke it, if any did."""


class _Alternative(msgspec.Struct):
    text: _Text
    score: Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)] | None = None
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


_NBest = Annotated[list[_Text | _Alternative], msgspec.Meta(max_length=MAX_HYPOTHESES)]


def list_recordings(paths: Iterable[StrPath]) -> Iterator[Recording]:
    """List the recordings that these files, folders and manifests name. A file's id is its path."""
    for path in map(Path, paths):
        if path.suffix.lower() in RECORD_SUFFIXES:
            yield from read_manifest(path)
        else:
            for file in _list_audio_files(path) if path.is_dir() else [path]:
                yield Recording(Utterance(id=make_printable(str(file)), text=""), file)


def is_manifest(path: StrPath) -> bool:
    """Whether a file names recordings or holds n-best lists, unlike a corpus of text."""
    if not (Path(path).is_file() and Path(path).suffix.lower() in RECORD_SUFFIXES):
        return False
    try:
        return any(read_records(path, [_SOUND], _FIELDS, _ALIASES))
    except NoHeaderError:
        return False


def read_manifest(path: StrPath, role: str | None = None) -> list[Recording]:
    """Read JSON lines, or a table with an `audio` column. Paths are relative to the manifest.

    `role` (dev or test) picks the partition of a file that holds several.
    """
    source = SourceFile(path)
    rows, marked_up = read_records(source, [_SOUND], _FIELDS, _ALIASES), not holds_objects(source)
    chosen = select_partition(rows, str(path), None, role) if role else rows
    if not (recordings := [_read_recording(row, Path(path).parent, marked_up) for row in chosen]):
        raise CorpusError(f"{path}: no recordings are listed; add a row for each")
    return recordings


def _list_audio_files(folder: Path) -> list[Path]:
    entries = walk_folder(folder, lambda path: path.name.startswith("."))
    visible = (folder / each.name for each in entries if each.content or each.problem)
    if not (files := sorted(path for path in visible if path.suffix.lower() in _AUDIO_SUFFIXES)):
        raise CorpusError(f"{folder}: no audio files are here; name another folder")
    return files


def _read_recording(row: TableRow, folder: Path, marked_up: bool) -> Recording:
    sound: Path | Heard
    if (nbest := row.parsed("nbest", _NBest)) is not None:
        sound = Heard.of(_read_hypotheses(nbest), row.place)
    elif row["audio"] and "\0" not in row["audio"]:
        sound = folder / row["audio"].replace("\\", "/")
    else:
        raise CorpusError(f"{row.place}: no audio file is named; fill in audio, or give nbest")
    if spans := row.parsed("spans", tuple[Span, ...]):
        said = Utterance(text=row["text"] and str(row.cells["text"]), spans=spans)
    else:
        said = parse_markup(row["text"], row.place) if marked_up else Utterance(text=row["text"])
    id = row.cells["id"] if isinstance(row.cells.get("id"), int) else row["id"] or row["audio"]
    slots = read_slots(row.cells.get("slots"), row.place, list_is_choice=False)
    said = replace(said, id=None if id == "" else id, intent=row["intent"] or None, slots=slots)
    return Recording(checked(said, row.place), sound, row["voice"] or None)


def _read_hypotheses(nbest: Sequence[str | _Alternative]) -> Iterator[Hypothesis]:
    """Score the alternatives. Unless each has a score or a confidence, only their order counts."""
    alternatives = [_Alternative(each) if isinstance(each, str) else each for each in nbest]
    scores = [score for each in alternatives if (score := _read_score(each)) is not None]
    if len(scores) < len(alternatives):
        scores = [-float(rank) for rank in range(len(alternatives))]
    for each, score in zip(alternatives, scores, strict=True):
        own = (each.confidence,) * len(spoken_words(each.text)) if each.confidence else None
        yield Hypothesis(each.text, score, own)


def _read_score(alternative: _Alternative) -> float | None:
    if alternative.score is None and alternative.confidence is not None:
        return math.log(max(alternative.confidence, _LEAST_CONFIDENCE))
    return alternative.score


def draw_sample(rows: Sequence[_Row], size: int | None) -> list[_Row]:
    """Draw the same rows every time, in their order. A smaller sample is part of a larger one."""
    numbers = list(range(len(rows)))
    random.Random(0).shuffle(numbers)
    return [rows[number] for number in sorted(numbers[:size])]
