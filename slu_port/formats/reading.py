"""Any corpus file or folder, recognised without a flag."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from os import PathLike

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance, checked
from slu_port.formats.corpora import jsonl
from slu_port.formats.partitions import partition_name, select
from slu_port.formats.registry import codec_of, input_format, json_format
from slu_port.formats.source import Contents, Row, Source

_Reader = Callable[[Source], Contents]


def read_corpus(
    path: StrPath,
    *,
    partition: str | None = None,
    role: str | None = None,
    format: str | None = None,
    null_label: str | None = None,
    tag_column: str | None = None,
) -> Corpus:
    """An annotated corpus. Spans with `null_label` count as unlabelled.

    `role` (train, dev or test) picks the partition of a file that holds several, and is
    ignored otherwise. `partition` overrides it. `tag_column` picks among columns of tags.
    """
    source = Source(path, null_label, tag_column=tag_column)
    format = format or input_format(source)
    contents = codec_of(format).read(source)
    rows = select(contents.rows, source.name, partition, role)
    return _not_empty(_corpus(contents, _checked(rows, null_label), format), source.name)


def read_partitions(path: StrPath, *, null_label: str | None = None) -> list[Corpus]:
    """Every partition of a file, or the one corpus of a file that names none."""
    source = Source(path, null_label)
    format = input_format(source)
    contents = codec_of(format).read(source)
    parts: dict[str, list[Row]] = {}
    for row in _checked(contents.rows, null_label):
        parts.setdefault(partition_name(row.partition or ""), []).append(row)
    return [
        _not_empty(_corpus(contents, rows, format), source.name) for rows in parts.values() or [[]]
    ]


def read_texts(path: StrPath, *, partition: str | None = None, role: str | None = None) -> Corpus:
    """Any corpus, or the lines of plain text as they are: blank ones too, and no markup."""
    source = Source(path, needs_labels=False)
    format = input_format(source)
    contents = _text_reader(format)(source)
    return _corpus(contents, _checked(select(contents.rows, source.name, partition, role)), format)


def stream_corpus(
    path: StrPath, *, partition: str | None = None, null_label: str | None = None
) -> Iterator[Utterance]:
    """The rows of `read_corpus`, in constant memory for JSON lines and text. There may be none."""
    source = Source(path, null_label)
    format = input_format(source)
    return _stream(source, format, codec_of(format).read, partition)


def stream_inputs(path: StrPath | None, *, partition: str | None = None) -> Iterator[Utterance]:
    """The rows of `read_texts`, likewise. With no path: text or JSON lines from standard input."""
    source = Source(path, needs_labels=False)
    format = (json_format(source) or "text") if path is None else input_format(source)
    return _stream(source, format, _text_reader(format), partition)


def as_corpus(
    data: StrPath | Iterable[Utterance], *, role: str | None = None, null_label: str | None = None
) -> Corpus:
    """A path is read. Utterances from Python get the same checks as those from a file."""
    if isinstance(data, str | PathLike):
        return read_corpus(data, role=role, null_label=null_label)
    return _not_empty(_given(data, null_label), f"the {role or 'given'} data")


def as_texts(data: StrPath | Iterable[Utterance | str], *, role: str | None = None) -> Corpus:
    """Like `as_corpus`, for `read_texts`: an item may be a bare text."""
    if isinstance(data, str | PathLike):
        return read_texts(data, role=role)
    if isinstance(data, Corpus):
        return _given(data)
    return _given(Utterance(text=item) if isinstance(item, str) else item for item in data)


def _given(utterances: Iterable[Utterance], null_label: str | None = None) -> Corpus:
    corpus = utterances if isinstance(utterances, Corpus) else Corpus(tuple(utterances))
    rows = [Row(utterance, corpus.place(index)) for index, utterance in enumerate(corpus)]
    for row in rows:
        if not isinstance(row.utterance, Utterance):
            kind = type(row.utterance).__name__
            raise CorpusError(f"{row.place}: this is a {kind}; give Utterance values, or a path")
    return replace(corpus, utterances=tuple(row.utterance for row in _checked(rows, null_label)))


def _stream(
    source: Source, format: str, read: _Reader, partition: str | None
) -> Iterator[Utterance]:
    if format == "jsonl" and source.null_label is None and jsonl.can_stream(source):
        return jsonl.stream(source)
    rows = select(read(source).rows, source.name, partition, None)
    return (row.utterance for row in _checked(rows, source.null_label))


def _text_reader(format: str) -> _Reader:
    return _verbatim_lines if format == "text" else codec_of(format).read


def _verbatim_lines(source: Source) -> Contents:
    lines = enumerate(source.lines(), 1)
    return Contents(Row(Utterance(text=line), f"{source.name}:{n}") for n, line in lines)


def _not_empty(corpus: Corpus, name: str) -> Corpus:
    if not any(utterance.text.strip() for utterance in corpus):
        place = corpus.place(0) if corpus else name
        raise CorpusError(f"{place}: the corpus has no utterance with any words; add some")
    return corpus


def _checked(rows: Iterable[Row], null_label: str | None = None) -> Iterator[Row]:
    for row in rows:
        utterance = row.utterance
        if null_label is not None:
            utterance = utterance.with_spans(s for s in utterance.spans if s.label != null_label)
        utterance = checked(utterance, row.place)
        yield row if utterance is row.utterance else Row(utterance, row.place, row.partition)


def _corpus(contents: Contents, selected: Iterable[Row], format: str) -> Corpus:
    rows = list(selected)
    return Corpus(
        tuple(row.utterance for row in rows),
        contents.language,
        contents.resources,
        format,
        tuple(row.place for row in rows),
        partition_name(rows[0].partition) if rows and rows[0].partition else None,
    )
