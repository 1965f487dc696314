"""The corpus formats by name, what each can hold, and writing a corpus in any of them.

Whatever a format cannot hold is dropped before writing, and the user gets a note for each loss.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.source import Contents, SourceFile


class Codec(Protocol):
    """The functions of a format's module under `corpora/`."""

    def read(self, source: SourceFile) -> Contents:
        """Read the rows as the file has them, without checking them."""
        ...

    def fit(self, utterance: Utterance) -> Utterance | None:
        """Change the text and spans to what would be read back. None if it cannot be written."""
        ...

    def write(self, corpus: Corpus, path: Path) -> list[str] | None:
        """Write rows that `fit` gave, and return any notes on the file as a whole."""
        ...


class Format(NamedTuple):
    """A format that is both read and written."""

    module: str
    native_name: str
    """The file or folder name that a port gives its corpus in this format."""
    holds: tuple[str, ...] = ()
    """The fields of utterances, spans and `Resources` that it has, besides intents and labels."""
    needs_intent: bool = False


_IN_MARKUP = ("value", "role", "group")
FORMATS = {
    "jsonl": Format("jsonl", "train.jsonl", ("id", *_IN_MARKUP, "confidence")),
    "massive": Format("massive", "train.massive.jsonl", ("id",)),
    "conll": Format("conll", "train.conll", ("id",)),
    "triplets": Format("triplets", "train"),
    "rasa": Format(
        "rasa", "nlu.yml", (*_IN_MARKUP, "synonyms", "lookups", "regexes"), needs_intent=True
    ),
    "snips": Format("snips", "dataset.json", ("value", "synonyms", "lookups"), needs_intent=True),
    "csv": Format("fields", "train.csv", ("id", *_IN_MARKUP)),
    "tsv": Format("fields", "train.tsv", ("id", *_IN_MARKUP)),
    "xlsx": Format("fields", "train.xlsx", ("id", *_IN_MARKUP)),
    "text": Format("plain", "train.txt", _IN_MARKUP),
}
FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".conll", ".conllu", ".bio", ".iob", ".iob2"), "conll"),
    **dict.fromkeys((".yml", ".yaml"), "rasa"),
    ".json": "snips",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".txt": "text",
}
_ONLY_READ = dict.fromkeys(("parquet", "json", "huggingface"), "fields")
_SPAN_FIELDS = {"value": "values", "role": "roles", "group": "groups", "confidence": "confidences"}


def load_codec(format: str) -> Codec:
    """Import a format's module. A command imports only the formats that it uses."""
    module = _ONLY_READ.get(format) or FORMATS[format].module
    return cast(Codec, import_module(f"slu_port.formats.corpora.{module}"))


def choose_output_format(path: Path) -> str:
    """Choose the format of a file to write, by its name."""
    if path.name.endswith(".massive.jsonl"):
        return "massive"
    if path.suffix.lower() not in FORMAT_BY_SUFFIX:
        raise SettingsError(
            f"{path}: the name does not tell the format; end it in .jsonl, .conll, .yml, .json, "
            f".csv, .tsv, .xlsx or .txt, or give `convert` a --format ({', '.join(FORMATS)})"
        )
    return FORMAT_BY_SUFFIX[path.suffix.lower()]


def write_corpus(
    corpus: Corpus | Iterable[Utterance], path: StrPath, *, format: str | None = None
) -> list[str]:
    """Write atomically, in the format that the name implies. Returns a note for each loss."""
    whole = corpus if isinstance(corpus, Corpus) else Corpus(tuple(corpus))
    format = format or choose_output_format(Path(path))
    if format not in FORMATS:
        problem = "can only be read" if format in _ONLY_READ else "is not a format of corpora"
        raise SettingsError(f"{format!r} {problem}; choose one of {', '.join(FORMATS)}")
    fitted = fit_rows(whole, format)
    kept = tuple(utterance for utterance in fitted if utterance is not None)
    if not kept and format != "jsonl":
        raise OutputError(
            f"{path}: no utterance can be written, as in {format} each {_describe_needs(format)}; "
            "choose another format"
        )
    notes = load_codec(format).write(replace(whole, utterances=kept, format=format), Path(path))
    losses = list(_count_losses(whole, fitted, format))
    for name in ("synonyms", "lookups", "regexes"):
        if name not in FORMATS[format].holds and (lists := getattr(whole.resources, name)):
            losses.append(f"{name} are not kept ({len(lists):,} lists)")
    return [f"{format}: {loss}" for loss in (*losses, *(notes or ()))]


def fit_rows(rows: Iterable[Utterance], format: str) -> list[Utterance | None]:
    """Change each row to what would be read back from this format, or None if it is left out."""
    fit, holds = load_codec(format).fit, FORMATS[format].holds
    return [fit(keep_fields(row, holds)) for row in rows]


def keep_fields(utterance: Utterance, holds: Collection[str] = ()) -> Utterance:
    """Keep the text, the intent, the labelled spans, and the fields that a format `holds`."""
    if "confidence" in holds:  # such a format holds all of a prediction
        return utterance
    names = [name for name in _IN_MARKUP if name in holds]
    spans = tuple(
        Span(span.start, span.end, span.label, **{name: getattr(span, name) for name in names})
        for span in utterance.spans
    )
    identifier = utterance.id if "id" in holds else None
    return Utterance(id=identifier, text=utterance.text, intent=utterance.intent, spans=spans)


def _describe_needs(format: str) -> str:
    return "needs words and an intent" if FORMATS[format].needs_intent else "needs words"


def _count_losses(corpus: Corpus, fitted: list[Utterance | None], format: str) -> Iterator[str]:
    counts: Counter[str] = Counter()
    first: dict[str, int] = {}
    for index, (before, after) in enumerate(zip(corpus, fitted, strict=True)):
        if after is not before:
            left_out = {f"left out, as each {_describe_needs(format)}"}
            for loss in left_out if after is None else set(_find_differences(before, after)):
                counts[loss] += 1
                first.setdefault(loss, index)
    for loss, count in sorted(counts.items()):
        where = f"{count:,} of {len(corpus):,} utterances, first at {corpus.place(first[loss])}"
        yield f"{loss} ({where})"


def _find_differences(before: Utterance, after: Utterance) -> Iterator[str]:
    if str(before.id) != str(after.id):
        yield "ids are not kept"
    if before.intent != after.intent:
        yield "intent names are changed"
    if before.intent_confidence != after.intent_confidence:
        yield "confidences are not kept"
    if before.slots != after.slots:
        yield "slots are not kept"
    if before.text != after.text:
        yield "spacing or brackets in the text are changed"
    if len(before.spans) != len(after.spans):
        yield "spans without a token of their own are left out"
        return
    for old, new in zip(before.spans, after.spans, strict=True):
        if old.label != new.label:
            yield "characters in labels are replaced by underscores"
        measure: Callable[[str], int] = len if before.text == after.text else _count_letters
        if measure(after.surface(new)) != measure(before.surface(old)):
            yield "span edges are moved onto whole tokens"
        for name, plural in _SPAN_FIELDS.items():
            if getattr(old, name) not in (None, getattr(new, name)):
                yield f"{plural} are not kept"


def _count_letters(text: str) -> int:
    return len("".join(text.split()))
