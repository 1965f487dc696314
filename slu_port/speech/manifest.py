"""Lists of recordings: audio files, folders of them, and manifests."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Span, Utterance, checked
from slu_port.formats.corpora.jsonl import decode_lines, first_object, has_partitions
from slu_port.formats.markup import parse_markup
from slu_port.formats.partitions import select
from slu_port.formats.source import Source
from slu_port.formats.tables.table import TABLE_SUFFIXES, TableRow, read_table
from slu_port.speech.protocol import Heard, Hypothesis, encodable

MAX_HYPOTHESES = 100

_AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3")
_MANIFEST_SUFFIXES = (".jsonl", ".json", *TABLE_SUFFIXES)
_ALIASES = {
    "audio": ("audio_filepath", "audio_file", "file", "filename", "path", "recording", "wav"),
    "text": ("transcript", "utterance", "sentence"),
    "partition": ("split",),
}
_SHAPE = '{"audio": "a.wav"} or {"nbest": [{"text": "to Lyon", "score": -1.5}]}'
_LEAST_CONFIDENCE = 1e-9

_Text = Annotated[str, msgspec.Meta(max_length=MAX_UTTERANCE_CHARS)]


class Recording(NamedTuple):
    """One spoken utterance. `sound` is its file, or what the user's own recognizer heard."""

    reference: Utterance
    """Its id, and what was said if that is known."""
    sound: Path | Heard
    voice: str | None = None
    """The synthetic voice that spoke it, if any did."""


class _Alternative(msgspec.Struct):
    text: _Text
    score: Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)] | None = None
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


_NBest = Annotated[list[_Text | _Alternative], msgspec.Meta(max_length=MAX_HYPOTHESES)]


class _Line(msgspec.Struct):
    id: str | int | None = None
    audio: str | None = None
    nbest: _NBest | None = None
    voice: str | None = None
    text: str | None = None
    intent: str | None = None
    spans: tuple[Span, ...] = ()
    partition: str | None = None


class _Entry(NamedTuple):
    line: _Line
    place: str
    partition: str | None


def list_recordings(paths: Iterable[StrPath]) -> Iterator[Recording]:
    """The recordings that these files, folders and manifests name. A file's id is its path."""
    for path in map(Path, paths):
        if path.suffix.lower() in _MANIFEST_SUFFIXES:
            yield from read_manifest(path)
        else:
            for file in _audio_files(path) if path.is_dir() else [path]:
                yield Recording(Utterance(id=encodable(str(file)), text=""), file)


def is_manifest(path: StrPath) -> bool:
    """Whether a file names recordings or holds n-best lists, unlike a corpus of text."""
    if Path(path).suffix.lower() in TABLE_SUFFIXES:
        try:
            return bool(_table(path))
        except CorpusError:
            return False
    return Path(path).is_file() and bool({"audio", "nbest"} & first_object(Source(path)).keys())


def read_manifest(path: StrPath, role: str | None = None) -> list[Recording]:
    """JSON lines, or a table with an `audio` column. Paths are relative to the manifest.

    `role` (dev or test) picks the partition of a file that holds several.
    """
    is_table = Path(path).suffix.lower() in TABLE_SUFFIXES
    entries = map(_of_row, _table(path)) if is_table else _json_entries(Source(path))
    chosen = select(entries, str(path), None, role) if role else entries
    if not (recordings := [_recording(e.line, e.place, Path(path).parent) for e in chosen]):
        raise CorpusError(f"{path}: no recordings are listed; add a row for each")
    return recordings


def _audio_files(folder: Path) -> list[Path]:
    visible = folder.rglob("[!.]*")
    if not (files := sorted(path for path in visible if path.suffix.lower() in _AUDIO_SUFFIXES)):
        raise CorpusError(f"{folder}: no WAV, FLAC or Ogg files are here; name another folder")
    return files


def _table(path: StrPath) -> list[TableRow]:
    return read_table(path, ["audio"], ["id", "text", "intent", "voice", "partition"], _ALIASES)


def _of_row(row: TableRow) -> _Entry:
    said = parse_markup(row["text"], row.place)
    id, audio, voice, intent = (row[name] or None for name in ("id", "audio", "voice", "intent"))
    line = _Line(id, audio, None, voice, said.text, intent, said.spans)
    return _Entry(line, row.place, row.partition)


def _json_entries(source: Source) -> Iterator[_Entry]:
    partitioned = has_partitions(source)
    for line, place in decode_lines(source, _Line, _SHAPE):
        yield _Entry(line, place, line.partition if partitioned else None)


def _recording(line: _Line, place: str, folder: Path) -> Recording:
    sound: Path | Heard
    if line.nbest is not None:
        sound = Heard.of(_hypotheses(line.nbest), place)
    elif line.audio and "\0" not in line.audio:
        sound = folder / line.audio.replace("\\", "/")
    else:
        raise CorpusError(f"{place}: no audio file is named; fill in audio, or give nbest")
    id = line.audio if line.id is None else line.id
    said = Utterance(id=id, text=line.text or "", intent=line.intent, spans=line.spans)
    return Recording(checked(said, place), sound, line.voice)


def _hypotheses(nbest: Sequence[str | _Alternative]) -> Iterator[Hypothesis]:
    """Unless every alternative has a score or a confidence, only their order counts."""
    alternatives = [_Alternative(each) if isinstance(each, str) else each for each in nbest]
    scores = [score for each in alternatives if (score := _score(each)) is not None]
    if len(scores) < len(alternatives):
        scores = [-float(rank) for rank in range(len(alternatives))]
    return map(Hypothesis, [each.text for each in alternatives], scores)


def _score(alternative: _Alternative) -> float | None:
    if alternative.score is None and alternative.confidence is not None:
        return math.log(max(alternative.confidence, _LEAST_CONFIDENCE))
    return alternative.score
