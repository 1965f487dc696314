"""The formats by name, and how a file is recognised as one of them."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.jsonl import first_object
from slu_port.formats.source import Contents, Source


class Codec(Protocol):
    """What each format's module has."""

    def read(self, source: Source) -> Contents:
        """The rows as the file has them, not yet checked."""
        ...

    def fit(self, utterance: Utterance) -> Utterance | None:
        """The utterance as it would be read back, or None if it cannot be written at all."""
        ...

    def write(self, corpus: Corpus, path: Path) -> list[str] | None:
        """Write rows that `fit` gave, and return any notes on the file as a whole."""
        ...


class Format(NamedTuple):
    """A format's module, a fitting name for its output, and the value lists that it holds."""

    module: str
    native_name: str
    resources: tuple[str, ...] = ()

    def codec(self) -> Codec:
        """The module, imported only now."""
        return cast(Codec, import_module(f"slu_port.formats.corpora.{self.module}"))


FORMATS = {
    "jsonl": Format("jsonl", "train.jsonl"),
    "massive": Format("massive", "train.massive.jsonl"),
    "conll": Format("conll", "train.conll"),
    "triplets": Format("triplets", "train"),
    "rasa": Format("rasa", "nlu.yml", ("synonyms", "lookups", "regexes")),
    "snips": Format("snips", "dataset.json", ("synonyms", "lookups")),
    "csv": Format("spreadsheet", "train.csv"),
    "tsv": Format("spreadsheet", "train.tsv"),
    "xlsx": Format("spreadsheet", "train.xlsx"),
    "text": Format("plain", "train.txt"),
}
_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".conll", ".conllu", ".bio", ".iob", ".iob2"), "conll"),
    **dict.fromkeys((".yml", ".yaml"), "rasa"),
    ".json": "snips",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".txt": "text",
}
_TRIPLET_FILES = ("seq.in", "seq.out")
_UNREADABLE = (".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".zip", ".gz", ".tgz")
_HEAD_LINES = 40


def named_format(name: str) -> Format:
    """A format by the name that `--format` takes."""
    if name not in FORMATS:
        raise SettingsError(f"{name!r} is not a format; choose one of {', '.join(FORMATS)}")
    return FORMATS[name]


def output_format(path: Path) -> str:
    """The format that the name of a file to write implies."""
    if path.name.endswith(".massive.jsonl"):
        return "massive"
    if path.suffix.lower() not in _BY_SUFFIX:
        raise SettingsError(
            f"{path}: the name does not tell the format; end it in .jsonl, .conll, .yml, .json, "
            f".csv, .tsv, .xlsx or .txt, or give `convert` a --format ({', '.join(FORMATS)})"
        )
    return _BY_SUFFIX[path.suffix.lower()]


def input_format(source: Source) -> str:
    """The format of a file or folder, from its first lines and then from its name."""
    path, suffix = source.path, source.path.suffix.lower()
    if path.is_dir():
        return "triplets" if any([*path.glob("seq.in"), *path.glob("*/seq.in")]) else "rasa"
    if suffix in _UNREADABLE:
        raise CorpusError(f"{path}: cannot read {suffix} files; unpack it, or save as xlsx or CSV")
    if suffix in (".xlsx", ".yml", ".yaml"):
        return _BY_SUFFIX[suffix]
    if path.name in _TRIPLET_FILES:
        return "triplets"
    if by_content := json_format(source) or _format_of_lines(source.head(_HEAD_LINES), suffix):
        return by_content
    return _BY_SUFFIX.get(suffix, "text")


def json_format(source: Source) -> str | None:
    """The JSON format that the first line shows, if any."""
    keys = first_object(source).keys()
    if "utt" in keys:
        return "massive"
    if "intents" in keys and "text" not in keys:
        return "snips"
    is_object = re.match(r'\s*\{\s*"', "".join(source.head(1)))
    return "jsonl" if keys or (is_object and source.path.suffix.lower() != ".json") else None


def _format_of_lines(lines: list[str], suffix: str) -> str | None:
    from slu_port.formats.corpora.conll import looks_like_conll
    from slu_port.formats.corpora.spreadsheet import is_header

    if suffix in _BY_SUFFIX and suffix not in (".txt", ".tsv"):
        return None
    if header := next(filter(is_header, lines), None):
        return "tsv" if "\t" in header else "csv"
    if any(line.rstrip() == "nlu:" for line in lines):
        return "rasa"
    if lines and lines[0].strip() == "{":
        return "snips"
    return "conll" if looks_like_conll(lines) else None
