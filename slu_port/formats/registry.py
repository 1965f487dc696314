"""The corpus formats by name, and how a file is recognised as one of them."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.utterance import Utterance
from slu_port.formats.source import Contents, Source
from slu_port.formats.tables.table import UNDECODABLE, first_object, is_json_list


class Codec(Protocol):
    """The functions of a format's module. A format that is only read has `read` alone."""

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
    native_name: str = ""
    resources: tuple[str, ...] = ()

    def codec(self) -> Codec:
        """Import the format's module. A command imports only the formats that it uses."""
        return cast(Codec, import_module(self.module, "slu_port.formats"))


FORMATS = {
    "jsonl": Format(".corpora.jsonl", "train.jsonl"),
    "massive": Format(".corpora.massive", "train.massive.jsonl"),
    "conll": Format(".corpora.conll", "train.conll"),
    "triplets": Format(".corpora.triplets", "train"),
    "rasa": Format(".corpora.rasa", "nlu.yml", ("synonyms", "lookups", "regexes")),
    "snips": Format(".corpora.snips", "dataset.json", ("synonyms", "lookups")),
    "csv": Format(".corpora.fields", "train.csv"),
    "tsv": Format(".corpora.fields", "train.tsv"),
    "xlsx": Format(".corpora.fields", "train.xlsx"),
    "text": Format(".corpora.plain", "train.txt"),
}
"""The formats that are both read and written."""
_READABLE = FORMATS | dict.fromkeys(("parquet", "json", "huggingface"), Format(".corpora.fields"))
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
_BINARY = re.compile(r"\.(xls|ods|numbers|docx?|pdf|zip|t?gz|bz2|xz|arrow|spacy|pkl|png|jpe?g|wav)")
_NOT_SENTENCES = re.compile(r"\.(xml|html?|aiml|grxml|md|lu|toml|ini|py|js|rtf|chatito|jsgf)")
_RASA_KEY = re.compile(r"""[\s{]*["']?(nlu|responses|stories|rules|slots|pipeline)["']? *:""")
_RASA_HEADING = re.compile(r"## ?(synonym|lookup|regex):")
_SNIPS_KEY = re.compile(r"""type *: *["']?(intent|entity)\b""")
_HEAD_LINES = 40


def named_format(name: str) -> Format:
    """A format to write, by the name that `--format` takes."""
    if name not in FORMATS:
        problem = "can only be read" if name in _READABLE else "is not a format of corpora"
        raise SettingsError(f"{name!r} {problem}; choose one of {', '.join(FORMATS)}")
    return FORMATS[name]


def codec_of(name: str) -> Codec:
    """The module of any format that we read."""
    return (_READABLE.get(name) or named_format(name)).codec()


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


def file_format(source: Source) -> str | None:
    """The format of a corpus file, from what it holds and then from its name."""
    path, suffix = source.path, source.path.suffix.lower()
    if suffix in (".xlsx", ".parquet"):
        return suffix[1:]
    if _BINARY.fullmatch(suffix) and path.exists():
        return None
    return "triplets" if path.name in _TRIPLET_FILES else _text_format(source, suffix)


def json_format(source: Source) -> str | None:
    """The format of JSON lines that the first line shows, if any."""
    keys = first_object(source).keys()
    if "utt" in keys and "annot_utt" in keys:
        return "massive"
    return "jsonl" if keys or re.match(r'\{\s*"', source.first_line()) else None


def _text_format(source: Source, suffix: str) -> str | None:
    if suffix in (".yml", ".yaml"):
        return _yaml_format(source)
    if is_json_list(source):
        return "json"
    start = source.first_line()
    if start.startswith("{") and (suffix == ".json" or start == "{" or json_format(source)):
        return _object_format(source, suffix)
    if suffix == ".json":
        return None
    if suffix in _BY_SUFFIX and suffix not in (".txt", ".tsv"):
        return _BY_SUFFIX[suffix]
    return _format_of_lines(source, suffix)


def _yaml_format(source: Source) -> str | None:
    from slu_port.formats.yaml_nodes import MAX_YAML_BYTES

    lines = source.text(MAX_YAML_BYTES).split("\n")
    if any(map(_SNIPS_KEY.match, lines)):
        return "snips"
    return "rasa" if any(map(_RASA_KEY.match, lines)) else None


def _object_format(source: Source, suffix: str) -> str | None:
    from slu_port.formats.corpora import fields, snips

    first = first_object(source)
    if fields.names_a_text(first) or "spans" in first:
        return json_format(source)
    if not first and json_format(source) and suffix != ".json":
        return "jsonl"  # whose reader says what is wrong with the first line
    try:
        text = source.first_line() if first else snips.json_bytes(source)
        keys = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except UNDECODABLE as error:
        raise CorpusError(f"{source.name}: not valid JSON ({error}); correct it") from None
    if "rasa_nlu_data" in keys:
        return "rasa"
    return "snips" if snips.is_dataset(keys) else None


def _format_of_lines(source: Source, suffix: str) -> str | None:
    from slu_port.formats.corpora.conll import looks_like_conll
    from slu_port.formats.corpora.fields import is_header

    lines = source.head(_HEAD_LINES)
    if header := next(filter(is_header, lines), None):
        return "tsv" if "\t" in header else "csv"
    if any(line.rstrip() == "nlu:" for line in lines) or _is_rasa_markdown(lines, suffix):
        return "rasa"
    if lines and _SNIPS_KEY.match(next((line for line in lines if line[0] not in "#-"), "")):
        return "snips"
    if looks_like_conll(lines):
        return "conll"
    if source.needs_labels and lines:
        if _NOT_SENTENCES.fullmatch(suffix) or lines[0].startswith(("<?xml", "__label__")):
            return None
        if all("\t" in line.strip() for line in lines):
            return "tsv"
    return _BY_SUFFIX.get(suffix, "text")


def _is_rasa_markdown(lines: list[str], suffix: str) -> bool:
    """Whether lines are Rasa's Markdown. Our plain text has the same headings, but no bullets."""
    body = [line for line in map(str.strip, lines) if not line.startswith(("#", "<!--"))]
    has_intent = any(re.match(r"## ?intent:", line.lstrip()) for line in lines)
    bullets = bool(body) and all(line.startswith(("- ", "* ", "+ ")) for line in body)
    return any(map(_RASA_HEADING.match, lines)) or (has_intent and (suffix == ".md" or bullets))
