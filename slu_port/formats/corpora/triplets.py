"""A folder with `seq.in`, `seq.out` and `label`, or with one such folder for each partition."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import atomic_path
from slu_port.core.utterance import Utterance
from slu_port.core.written import is_ours
from slu_port.formats.corpora.tagged import TagScheme, tag_words
from slu_port.formats.markup import to_one_line, with_one_word_labels
from slu_port.formats.source import Contents, FileRow, SourceFile

_INTENT_FILES = ("label", "labels", "label.txt", "intent", "intents", "seq.label")
_BIO = TagScheme.of((), None)


def read(source: SourceFile) -> Contents:
    """Read a folder, in which `label` is optional. `seq.in` or `seq.out` stands for its folder."""
    root = source.path if source.path.is_dir() else source.path.parent
    if (parts := find_folders(root)) in ([], [root]):
        return Contents(_read_rows(root, source.null_label, None))
    return Contents(row for part in parts for row in _read_rows(part, source.null_label, part.name))


def find_folders(root: Path) -> list[Path]:
    """Find the folders with a `seq.in`: this one, or else those in it that are not our output."""
    if (root / "seq.in").exists():
        return [root]
    return sorted(path.parent for path in root.glob("*/seq.in") if not is_ours(path.parent))


def fit(utterance: Utterance) -> Utterance | None:
    """Make each label one word, and set the words apart by single spaces."""
    fitted = with_one_word_labels(to_one_line(utterance))
    words, tags = tag_words(fitted)
    return replace(_BIO.make_utterance(words, tags, ""), intent=fitted.intent) if words else None


def write(corpus: Corpus, path: Path) -> None:
    """Write all three files before any of them replaces an earlier one."""
    tagged = [tag_words(utterance) for utterance in corpus]
    files = {
        "seq.in": [" ".join(words) for words, _ in tagged],
        "seq.out": [" ".join(tags) for _, tags in tagged],
        "label": [utterance.intent or "" for utterance in corpus],
    }
    with ExitStack() as stack:
        for name, lines in files.items():
            scratch = stack.enter_context(atomic_path(path / name))
            scratch.write_bytes("".join(line + "\n" for line in lines).encode())


def _read_rows(folder: Path, null_label: str | None, partition: str | None) -> Iterator[FileRow]:
    texts = _read_lines(folder / "seq.in")
    tags = _read_parallel_lines(folder / "seq.out", len(texts))
    label = next(filter(Path.is_file, (folder / name for name in _INTENT_FILES)), None)
    intents = _read_parallel_lines(label, len(texts)) if label else [""] * len(texts)
    scheme = TagScheme.of((tag for line in tags for tag in line.split()), null_label)
    for number, (text, line, intent) in enumerate(zip(texts, tags, intents, strict=True), 1):
        if text or line or intent:
            place = f"{folder / 'seq.in'}:{number}"
            tagged = scheme.make_utterance(text.split(), line.split(), place)
            yield FileRow(replace(tagged, intent=intent or None), place, partition)


def _read_lines(path: Path) -> list[str]:
    return [line.strip() for line in SourceFile(path).text().rstrip().split("\n")]


def _read_parallel_lines(path: Path, count: int) -> list[str]:
    """Read a file that has a line for each utterance. More blank lines at its end are ignored."""
    lines = [line.strip() for line in SourceFile(path).text().split("\n")[:-1]]
    if len(lines) < count or any(lines[count:]):
        raise CorpusError(
            f"{path}: {len(lines):,} lines, and seq.in has {count:,}; give each utterance "
            "one line in each file"
        )
    return lines[:count]
