"""Any corpus file or folder, recognised without a flag."""

from collections.abc import Iterable, Iterator

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance, checked
from slu_port.formats.partitions import partition_name, select
from slu_port.formats.registry import input_format, json_format, named_format
from slu_port.formats.source import Contents, Row, Source


def read_corpus(
    path: StrPath,
    *,
    partition: str | None = None,
    role: str | None = None,
    format: str | None = None,
    null_label: str | None = None,
) -> Corpus:
    """An annotated corpus. Spans with `null_label` count as unlabelled.

    `role` (train, dev or test) picks the partition of a file that holds several, and is
    ignored otherwise. `partition` overrides it.
    """
    source = Source(path, null_label)
    format = format or input_format(source)
    contents = named_format(format).codec().read(source)
    corpus = _corpus(contents, _rows(contents, source, partition, role), format)
    if not any(utterance.text.strip() for utterance in corpus):
        place = corpus.place(0) if corpus else source.name
        raise CorpusError(f"{place}: the corpus has no utterance with any words; add some")
    return corpus


def read_texts(path: StrPath, *, partition: str | None = None, role: str | None = None) -> Corpus:
    """Any corpus, or the lines of plain text as they are: blank ones too, and no markup."""
    source = Source(path)
    format = input_format(source)
    contents = _contents_or_lines(source, format)
    return _corpus(contents, _rows(contents, source, partition, role), format)


def stream_corpus(
    path: StrPath,
    *,
    partition: str | None = None,
    role: str | None = None,
    format: str | None = None,
    null_label: str | None = None,
) -> Iterator[Utterance]:
    """The rows of `read_corpus`, in constant memory for JSON lines and text. There may be none."""
    source = Source(path, null_label)
    contents = named_format(format or input_format(source)).codec().read(source)
    return (row.utterance for row in _rows(contents, source, partition, role))


def stream_inputs(path: StrPath | None, *, partition: str | None = None) -> Iterator[Utterance]:
    """The rows of `read_texts`, likewise. With no path: text or JSON lines from standard input."""
    source = Source(path)
    format = (json_format(source) or "text") if path is None else input_format(source)
    contents = _contents_or_lines(source, format)
    return (row.utterance for row in _rows(contents, source, partition, None))


def _contents_or_lines(source: Source, format: str) -> Contents:
    if format != "text":
        return named_format(format).codec().read(source)
    lines = enumerate(source.lines(), 1)
    return Contents(Row(Utterance(text=line), f"{source.name}:{n}") for n, line in lines)


def _rows(
    contents: Contents, source: Source, partition: str | None, role: str | None
) -> Iterator[Row]:
    null_label = source.null_label
    for row in select(contents.rows, source.name, partition, role):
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
