"""MASSIVE's JSON lines: the text in `utt`, and `[label : words]` in `annot_utt`."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.utterance import Segment, Span, Utterance, check_length
from slu_port.formats.markup import with_one_word_labels, without_brackets
from slu_port.formats.source import Contents, FileRow, SourceFile
from slu_port.formats.table import decode_lines, peek_object

_SHAPE = '{"utt": "to Lyon", "annot_utt": "to [city : Lyon]"}'
_SLOT = re.compile(r"\[([^\s\[\]]++) : ([^\[\]]++)\]")


class _Record(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    id: str | int | None = None
    locale: str | None = None
    partition: str | None = None
    scenario: str | None = None
    intent: str | None = None
    utt: str
    annot_utt: str


def read(source: SourceFile) -> Contents:
    """Read rows as they are asked for, and note each intent's scenario for `write`."""
    scenarios: dict[str, str] = {}

    def rows() -> Iterator[FileRow]:
        for record, place in decode_lines(source, _Record, _SHAPE):
            if record.intent and record.scenario:
                scenarios[record.intent] = record.scenario
            yield FileRow(_parse_record(record, place), place, record.partition)

    locale = peek_object(source).get("locale")
    language = locale if isinstance(locale, str) else None
    return Contents(rows(), language, Resources(passthrough={"massive": scenarios}))


def fit(utterance: Utterance) -> Utterance:
    """Make each label one word. Misleading brackets become round, as there are no escapes."""
    fitted = with_one_word_labels(utterance, r"[\s\[\]]")
    marked = [(span.label, fitted.surface(span)) for span in fitted.spans]
    return fitted if _SLOT.findall(_annotate(fitted)) == marked else without_brackets(fitted)


def write(corpus: Corpus, path: Path) -> None:
    """Write rows in the partition that they were read from, or else as training data."""
    scenarios = corpus.resources.passthrough.get("massive", {})
    records = [
        _Record(
            id=row.id,
            locale=corpus.language,
            partition=corpus.partition or "train",
            scenario=scenarios.get(row.intent),
            intent=row.intent,
            utt=row.text,
            annot_utt=_annotate(row),
        )
        for row in corpus
    ]
    write_file(path, msgspec.json.Encoder().encode_lines(records))


def _annotate(utterance: Utterance) -> str:
    return "".join(
        text if span is None else f"[{span.label} : {text}]" for text, span in utterance.segments()
    )


def _parse_record(record: _Record, place: str) -> Utterance:
    check_length(record.utt, place)
    bare = Utterance(id=record.id, text=record.utt, intent=record.intent)
    pieces = _SLOT.split(record.annot_utt)
    segments = [Segment(pieces[0], None)]
    for label, words, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        segments += [Segment(words, Span(0, 0, label)), Segment(after, None)]
    marked = bare.with_segments(segments)
    return marked if marked.text == bare.text else _place_spans(marked, bare, place)


def _place_spans(marked: Utterance, bare: Utterance, place: str) -> Utterance:
    """Put the spans of `annot_utt` on `utt`, which is spaced otherwise, as in Japanese."""
    if "".join(marked.text.split()) != "".join(bare.text.split()):
        raise CorpusError(f"{place}: annot_utt has other words than utt; write it as {_SHAPE}")
    offsets = [index for index, character in enumerate(bare.text) if not character.isspace()]
    spans, seen = [], 0
    for text, span in marked.segments():
        first, seen = seen, seen + len("".join(text.split()))
        if span is not None and seen > first:
            spans.append(Span(offsets[first], offsets[seen - 1] + 1, span.label))
    return bare.with_spans(spans)
