"""Reading any path as a corpus: a file or folder in a corpus format, or an assistant's project.

The format is recognised from what the path holds, so no command needs a flag for it. PyYAML and the
platforms' adapters are imported late, so that parsing text or JSON lines can do without them.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.core.written import is_output_folder
from slu_port.formats.checks import Finding, check_corpora
from slu_port.formats.corpora import conll, fields, huggingface, jsonl, triplets
from slu_port.formats.registry import FORMAT_BY_SUFFIX, load_codec
from slu_port.formats.source import (
    Contents,
    FileRow,
    SourceFile,
    normalise_partition,
    select_partition,
)
from slu_port.formats.table import UNDECODABLE, is_json_list, peek_object

if TYPE_CHECKING:
    from slu_port.assistants.project import Project

logger = logging.getLogger(__name__)

Data = StrPath | Iterable[Utterance]
"""A corpus as a user gives it: a path, or rows."""

_CORPUS_FORMATS = (
    "JSON lines, MASSIVE, CoNLL, a seq.in folder, CSV, TSV, xlsx, plain text, Hugging Face rows "
    "(JSON lines, CSV, Parquet), Rasa (YAML, JSON, Markdown or a project), Snips (JSON, YAML, "
    "benchmark JSON)"
)
_TRIPLET_FILES = ("seq.in", "seq.out")
_BINARY = re.compile(r"\.(xls|ods|numbers|docx?|pdf|zip|t?gz|bz2|xz|arrow|spacy|pkl|png|jpe?g|wav)")
_NOT_SENTENCES = re.compile(r"\.(xml|html?|aiml|grxml|md|lu|toml|ini|py|js|rtf|chatito|jsgf)")
_RASA_KEY = re.compile(r"""[\s{]*["']?(nlu|responses|stories|rules|slots|pipeline)["']? *:""")
_RASA_HEADING = re.compile(r"## ?(synonym|lookup|regex):")
_SNIPS_KEY = re.compile(r"""type *: *["']?(intent|entity)\b""")
_HEAD_LINES = 40


def read_corpus(
    path: StrPath,
    *,
    partition: str | None = None,
    role: str | None = None,
    null_label: str | None = None,
    tag_column: str | None = None,
) -> Corpus:
    """Read an annotated corpus. Spans with `null_label` count as unlabelled.

    `role` (train, dev or test) picks the partition of a file that holds several, and is
    ignored otherwise. `partition` overrides it. `tag_column` picks among columns of tags.
    """
    source = SourceFile(path, null_label, tag_column=tag_column)
    return _refuse_empty(_read(source, partition, role), source.name)


def read_texts(path: StrPath, *, partition: str | None = None, role: str | None = None) -> Corpus:
    """Read any corpus, or the lines of plain text as they are: blank ones too, and no markup."""
    return _read(SourceFile(path, needs_labels=False), partition, role)


def stream_corpus(
    path: StrPath, *, partition: str | None = None, null_label: str | None = None
) -> Iterator[Utterance]:
    """Stream the rows of `read_corpus`, if any. JSON lines and text take constant memory."""
    source = SourceFile(path, null_label)
    return _stream(source, _recognise(source), partition)


def stream_inputs(path: StrPath | None, *, partition: str | None = None) -> Iterator[Utterance]:
    """Stream the rows of `read_texts`. With no path, read text or JSON lines from stdin."""
    source = SourceFile(path, needs_labels=False)
    found = (_recognise_json_lines(source) or "text") if path is None else _recognise(source)
    return _stream(source, found, partition)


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


def _read(source: SourceFile, partition: str | None, role: str | None) -> Corpus:
    format, contents = _read_contents(source, _recognise(source))
    rows = select_partition(contents.rows, source.name, partition, role)
    return contents.make_corpus(rows, format, source.null_label)


def _read_partitions(path: StrPath, null_label: str | None) -> list[Corpus]:
    """Read every partition of a file, or the one corpus of a file that names none."""
    source = SourceFile(path, null_label)
    format, contents = _read_contents(source, _recognise(source))
    parts: dict[str, list[FileRow]] = {}
    for row in contents.rows:
        parts.setdefault(normalise_partition(row.partition or ""), []).append(row)
    return [
        _refuse_empty(contents.make_corpus(rows, format, null_label), source.name)
        for rows in parts.values() or [[]]
    ]


def _stream(
    source: SourceFile, found: "str | Project", partition: str | None
) -> Iterator[Utterance]:
    if found == "jsonl" and source.null_label is None and jsonl.can_stream(source):
        return jsonl.stream(source)
    _, contents = _read_contents(source, found)
    rows = select_partition(contents.rows, source.name, partition, None)
    return (row.check(source.null_label) for row in rows)


def _read_contents(source: SourceFile, found: "str | Project") -> tuple[str, Contents]:
    """Read what was recognised, and give the name of its format or platform too."""
    if isinstance(found, str):
        return found, load_codec(found).read(source)
    return found.platform, found.contents


def _is_held_out(corpus: Corpus) -> bool:
    file = Path(corpus.place(0).rpartition(":")[0])
    names = [corpus.partition] if corpus.partition else re.split(r"[\W_]", file.stem)
    return any(normalise_partition(name) in ("dev", "test") for name in names)


def _check_given(utterances: Iterable[Utterance], null_label: str | None = None) -> Corpus:
    corpus = utterances if isinstance(utterances, Corpus) else Corpus(tuple(utterances))
    rows = [FileRow(utterance, corpus.place(index)) for index, utterance in enumerate(corpus)]
    for row in rows:
        if not isinstance(row.utterance, Utterance):
            kind = type(row.utterance).__name__
            raise CorpusError(f"{row.place}: this is a {kind}; give Utterance values, or a path")
    return replace(corpus, utterances=tuple(row.check(null_label) for row in rows))


def _refuse_empty(corpus: Corpus, name: str) -> Corpus:
    if not any(utterance.text.strip() for utterance in corpus):
        place = corpus.place(0) if corpus else name
        raise CorpusError(f"{place}: the corpus has no utterance with any words; add some")
    return corpus


def _recognise(source: SourceFile) -> "str | Project":
    """Find the name of a path's corpus format, or the project that it holds."""
    if source.path.is_dir():
        found = _recognise_folder(source.path)
    elif source.path.suffix.lower() == ".json" and not _starts_with_utterance(source):
        found = _find_project(source.path) or _recognise_file(source)
    else:
        found = _recognise_file(source) or _find_project(source.path)
    if found is None:
        from slu_port.assistants.platforms import load_adapters

        *titles, last = dict.fromkeys(each.title for each in load_adapters() if each.title)
        raise CorpusError(
            f"{source.name}: not a format that slu-port reads; give it one of these: "
            f"{_CORPUS_FORMATS}, and exports of {', '.join(titles)} and {last}"
        )
    return found


def _recognise_folder(folder: Path) -> "str | Project | None":
    from slu_port.formats.corpora import snips

    found = "triplets" if triplets.find_folders(folder) else None
    found = found or ("snips" if snips.find_files(folder) else None)
    if not found and (project := _find_project(folder)):
        return project
    # These formats lie at most two deep, and their readers would take a broken link for no file.
    for path in (*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")):
        if path.is_symlink() and not path.exists():
            logger.warning("%s: not read, as this link leads to nothing", path)
    if found := found or ("huggingface" if huggingface.find_split_files(folder) else None):
        return found
    if is_output_folder(folder):
        raise CorpusError(f"{folder}: this folder holds our own results; name one corpus file")
    return None


def _find_project(path: Path) -> "Project | None":
    from slu_port.assistants.platforms import find_project

    return find_project(path)


def _starts_with_utterance(source: SourceFile) -> bool:
    first = peek_object(source)
    return fields.names_a_text(first) or "spans" in first


def _recognise_file(source: SourceFile) -> str | None:
    """The format of a corpus file, from what it holds and then from its name."""
    path, suffix = source.path, source.path.suffix.lower()
    if suffix in (".xlsx", ".parquet"):
        return suffix[1:]
    if _BINARY.fullmatch(suffix) and path.exists():
        return None
    return "triplets" if path.name in _TRIPLET_FILES else _recognise_text(source, suffix)


def _recognise_json_lines(source: SourceFile) -> str | None:
    """Tell MASSIVE from other JSON lines by the first line. None if that line is no JSON."""
    keys = peek_object(source).keys()
    if "utt" in keys and "annot_utt" in keys:
        return "massive"
    return "jsonl" if keys or re.match(r'\{\s*"', source.first_line()) else None


def _recognise_text(source: SourceFile, suffix: str) -> str | None:
    if suffix in (".yml", ".yaml"):
        return _recognise_yaml(source)
    if is_json_list(source):
        return "json"
    start = source.first_line()
    if start == "{" or (start[:1] == "{" and suffix == ".json") or _recognise_json_lines(source):
        return _recognise_object(source, suffix)
    if suffix == ".json":
        return None
    if suffix in FORMAT_BY_SUFFIX and suffix not in (".txt", ".tsv"):
        return FORMAT_BY_SUFFIX[suffix]
    return _recognise_lines(source, suffix)


def _recognise_yaml(source: SourceFile) -> str | None:
    from slu_port.formats.yaml_nodes import MAX_YAML_BYTES

    lines = source.text(MAX_YAML_BYTES).split("\n")
    if any(map(_SNIPS_KEY.match, lines)):
        return "snips"
    return "rasa" if any(map(_RASA_KEY.match, lines)) else None


def _recognise_object(source: SourceFile, suffix: str) -> str | None:
    first = peek_object(source)
    if _starts_with_utterance(source):
        return _recognise_json_lines(source)
    if not first and _recognise_json_lines(source) and suffix != ".json":
        return "jsonl"  # whose reader says what is wrong with the first line
    from slu_port.formats.corpora import snips

    try:
        text = source.first_line() if first else snips.read_json_bytes(source)
        keys = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except UNDECODABLE as error:
        raise CorpusError(f"{source.name}: not valid JSON ({error}); correct it") from None
    if "rasa_nlu_data" in keys:
        return "rasa"
    return "snips" if snips.is_dataset(keys) else None


def _recognise_lines(source: SourceFile, suffix: str) -> str | None:
    lines = source.head(_HEAD_LINES)
    if header := next(filter(fields.is_header, lines), None):
        return "tsv" if "\t" in header else "csv"
    if any(line.rstrip() == "nlu:" for line in lines) or _is_rasa_markdown(lines, suffix):
        return "rasa"
    if lines and _SNIPS_KEY.match(next((line for line in lines if line[0] not in "#-"), "")):
        return "snips"
    if conll.looks_like_conll(lines):
        return "conll"
    if source.needs_labels and lines:
        if _NOT_SENTENCES.fullmatch(suffix) or lines[0].startswith(("<?xml", "__label__")):
            return None
        if all("\t" in line.strip() for line in lines):
            return "tsv"
    return FORMAT_BY_SUFFIX.get(suffix, "text")


def _is_rasa_markdown(lines: list[str], suffix: str) -> bool:
    """Whether lines are Rasa's Markdown. Our plain text has the same headings, but no bullets."""
    body = [line for line in map(str.strip, lines) if not line.startswith(("#", "<!--"))]
    has_intent = any(re.match(r"## ?intent:", line.lstrip()) for line in lines)
    bullets = bool(body) and all(line.startswith(("- ", "* ", "+ ")) for line in body)
    return any(map(_RASA_HEADING.match, lines)) or (has_intent and (suffix == ".md" or bullets))
