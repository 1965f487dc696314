"""Reading any path as a corpus: a file or folder in a corpus format, or an assistant's project.

The format is recognised from what the path holds, so no command needs a flag for it.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance, checked
from slu_port.core.written import is_output_folder
from slu_port.formats.checks import Finding, check_corpora
from slu_port.formats.corpora import jsonl
from slu_port.formats.registry import codec_of, file_format, json_format
from slu_port.formats.source import Contents, Row, Source, partition_name, select

if TYPE_CHECKING:
    from slu_port.assistants.project import Project

logger = logging.getLogger(__name__)

_CORPUS_FORMATS = (
    "JSON lines, MASSIVE, CoNLL, a seq.in folder, CSV, TSV, xlsx, plain text, Hugging Face rows "
    "(JSON lines, CSV, Parquet), Rasa (YAML, JSON, Markdown or a project), Snips (JSON, YAML, "
    "benchmark JSON)"
)


def read_corpus(
    path: StrPath,
    *,
    partition: str | None = None,
    role: str | None = None,
    format: str | None = None,
    null_label: str | None = None,
    tag_column: str | None = None,
) -> Corpus:
    """Read an annotated corpus. Spans with `null_label` count as unlabelled.

    `role` (train, dev or test) picks the partition of a file that holds several, and is
    ignored otherwise. `partition` overrides it. `tag_column` picks among columns of tags.
    """
    source = Source(path, null_label, tag_column=tag_column)
    return _refuse_empty(_read(source, format, partition, role), source.name)


def read_texts(path: StrPath, *, partition: str | None = None, role: str | None = None) -> Corpus:
    """Read any corpus, or the lines of plain text as they are: blank ones too, and no markup."""
    return _read(Source(path, needs_labels=False), None, partition, role)


def stream_corpus(
    path: StrPath, *, partition: str | None = None, null_label: str | None = None
) -> Iterator[Utterance]:
    """Stream the rows of `read_corpus`, if any. JSON lines and text take constant memory."""
    return _stream(Source(path, null_label), None, partition)


def stream_inputs(path: StrPath | None, *, partition: str | None = None) -> Iterator[Utterance]:
    """Stream the rows of `read_texts`. With no path, read text or JSON lines from stdin."""
    source = Source(path, needs_labels=False)
    return _stream(source, (json_format(source) or "text") if path is None else None, partition)


def as_corpus(
    data: StrPath | Iterable[Utterance], *, role: str | None = None, null_label: str | None = None
) -> Corpus:
    """Read a path, or check utterances from Python as those from a file are checked."""
    if isinstance(data, str | PathLike):
        return read_corpus(data, role=role, null_label=null_label)
    return _refuse_empty(_check_given(data, null_label), f"the {role or 'given'} data")


def as_texts(data: StrPath | Iterable[Utterance | str], *, role: str | None = None) -> Corpus:
    """Like `as_corpus`, for `read_texts`: an item may be a bare text."""
    if isinstance(data, str | PathLike):
        return read_texts(data, role=role)
    if isinstance(data, Corpus):
        return _check_given(data)
    return _check_given(Utterance(text=item) if isinstance(item, str) else item for item in data)


def check_files(paths: Sequence[StrPath], *, null_label: str | None = None) -> list[Finding]:
    """Check every partition of every file. The first that is not named dev or test is training."""
    corpora = [corpus for path in paths for corpus in _read_partitions(path, null_label)]
    train, *held_out = sorted(corpora, key=_is_held_out)
    return check_corpora(train, held_out)


def _find_reader(
    source: Source, format: str | None = None
) -> tuple[str, Callable[[Source], Contents]]:
    """The name of a source's format, and the function that reads it."""
    found = format or _recognise(source)
    if format and _may_be_project(source.path):
        project = _find_project(source.path)
        found = project if project and project.platform == format else format
    if not isinstance(found, str):
        return found.platform, lambda _: found.contents
    is_verbatim = found == "text" and not source.needs_labels
    return found, _read_verbatim if is_verbatim else codec_of(found).read


def _recognise(source: Source) -> "str | Project":
    """The name of a corpus format, or a project."""
    if source.path.is_dir():
        found = _recognise_folder(source.path)
    elif _may_be_project(source.path):
        found = _find_project(source.path) or file_format(source)
    else:
        found = file_format(source) or _find_project(source.path)
    if found is None:
        from slu_port.assistants.platforms import load_adapters

        *titles, last = dict.fromkeys(each.title for each in load_adapters() if each.title)
        raise CorpusError(
            f"{source.name}: not a format that slu-port reads; give it one of these: "
            f"{_CORPUS_FORMATS}, and exports of {', '.join(titles)} and {last}"
        )
    return found


def _recognise_folder(folder: Path) -> "str | Project | None":
    from slu_port.formats.corpora import huggingface, snips, triplets

    found = "triplets" if triplets.folders(folder) else "snips" if snips.files_in(folder) else None
    if not found and (project := _find_project(folder)):
        return project
    # These formats lie at most two deep, and their readers would take a broken link for no file.
    for path in (*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")):
        if path.is_symlink() and not path.exists():
            logger.warning("%s: not read, as this link leads to nothing", path)
    if found := found or ("huggingface" if huggingface.split_files(folder) else None):
        return found
    if is_output_folder(folder):
        raise CorpusError(f"{folder}: this folder holds our own results; name one corpus file")
    return None


def _may_be_project(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".zip", ".json")


def _find_project(path: Path) -> "Project | None":
    from slu_port.assistants.platforms import find_project  # a plain corpus starts without it

    return find_project(path)


def _read(source: Source, format: str | None, partition: str | None, role: str | None) -> Corpus:
    format, read = _find_reader(source, format)
    contents = read(source)
    rows = select(contents.rows, source.name, partition, role)
    return _make_corpus(contents, _check_rows(rows, source.null_label), format)


def _read_partitions(path: StrPath, null_label: str | None) -> list[Corpus]:
    """Every partition of a file, or the one corpus of a file that names none."""
    source = Source(path, null_label)
    format, read = _find_reader(source)
    contents = read(source)
    parts: dict[str, list[Row]] = {}
    for row in _check_rows(contents.rows, null_label):
        parts.setdefault(partition_name(row.partition or ""), []).append(row)
    return [
        _refuse_empty(_make_corpus(contents, rows, format), source.name)
        for rows in parts.values() or [[]]
    ]


def _is_held_out(corpus: Corpus) -> bool:
    file = Path(corpus.place(0).rpartition(":")[0])
    names = [corpus.partition] if corpus.partition else re.split(r"[\W_]", file.stem)
    return any(partition_name(name) in ("dev", "test") for name in names)


def _check_given(utterances: Iterable[Utterance], null_label: str | None = None) -> Corpus:
    corpus = utterances if isinstance(utterances, Corpus) else Corpus(tuple(utterances))
    rows = [Row(utterance, corpus.place(index)) for index, utterance in enumerate(corpus)]
    for row in rows:
        if not isinstance(row.utterance, Utterance):
            kind = type(row.utterance).__name__
            raise CorpusError(f"{row.place}: this is a {kind}; give Utterance values, or a path")
    return replace(corpus, utterances=tuple(row.utterance for row in _check_rows(rows, null_label)))


def _stream(source: Source, format: str | None, partition: str | None) -> Iterator[Utterance]:
    format, read = _find_reader(source, format)
    if format == "jsonl" and source.null_label is None and jsonl.can_stream(source):
        return jsonl.stream(source)
    rows = select(read(source).rows, source.name, partition, None)
    return (row.utterance for row in _check_rows(rows, source.null_label))


def _read_verbatim(source: Source) -> Contents:
    lines = enumerate(source.lines(), 1)
    return Contents(Row(Utterance(text=line), f"{source.name}:{n}") for n, line in lines)


def _refuse_empty(corpus: Corpus, name: str) -> Corpus:
    if not any(utterance.text.strip() for utterance in corpus):
        place = corpus.place(0) if corpus else name
        raise CorpusError(f"{place}: the corpus has no utterance with any words; add some")
    return corpus


def _check_rows(rows: Iterable[Row], null_label: str | None = None) -> Iterator[Row]:
    for row in rows:
        utterance = row.utterance
        if null_label is not None:
            utterance = utterance.with_spans(s for s in utterance.spans if s.label != null_label)
        utterance = checked(utterance, row.place)
        yield row if utterance is row.utterance else Row(utterance, row.place, row.partition)


def _make_corpus(contents: Contents, selected: Iterable[Row], format: str) -> Corpus:
    rows = list(selected)
    return Corpus(
        tuple(row.utterance for row in rows),
        contents.language,
        contents.resources,
        format,
        tuple(row.place for row in rows),
        partition_name(rows[0].partition) if rows and rows[0].partition else None,
    )
