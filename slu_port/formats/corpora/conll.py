"""CoNLL: a word and its tag on each line, and a blank line after each utterance."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.tagged import Scheme, looks_like_tag, words_and_tags
from slu_port.formats.source import Contents, Row, Source
from slu_port.formats.storable import labels_only, one_line, one_word_labels

_FIELD = re.compile(r"# ?([\w.-]+) ?[=:](.*)")
_LAYOUT_SAMPLE = 500


class _Sentence(NamedTuple):
    fields: dict[str, str]
    first_line: int
    lines: list[list[str]]


def read(source: Source) -> Contents:
    """The whole file decides which columns hold the words and the tags, and the tag scheme."""
    sentences = list(_sentences(source))
    if not sentences:
        return Contents([])
    _check_columns(sentences, source.name)
    word, tag = _layout(sentences[:_LAYOUT_SAMPLE])
    scheme = Scheme.of((line[tag] for s in sentences for line in s.lines), source.null_label)
    rows = []
    for fields, number, lines in sentences:
        place = f"{source.name}:{number}"
        words, tags = [line[word] for line in lines], [line[tag] for line in lines]
        tagged = scheme.utterance(words, tags, place, fields.get("text"))
        identifier = fields.get("id") or fields.get("sent_id")
        rows.append(Row(replace(tagged, id=identifier, intent=fields.get("intent")), place))
    return Contents(rows)


def fit(utterance: Utterance) -> Utterance | None:
    """A `# text` comment keeps the spacing, so only what tags cannot say is lost."""
    fitted = one_word_labels(labels_only(one_line(utterance)))
    return fitted if fitted.text else None


def write(corpus: Corpus, path: Path) -> None:
    """Two tab-separated columns, with BIO tags."""
    write_file(path, "".join(map(_block, corpus)))


def looks_like_conll(lines: Sequence[str]) -> bool:
    """Whether most of a file's first lines have one number of columns, and a tag in them."""
    rows = [_cells(line) for line in lines if not _is_comment(line)]
    widths = Counter(len(cells) for cells in rows if any(map(looks_like_tag, cells[1:])))
    return max(widths.values(), default=0) > max(1, len(rows) / 2)


def _block(utterance: Utterance) -> str:
    words, tags = words_and_tags(utterance)
    spacing = None if " ".join(words) == utterance.text else utterance.text
    fields = {"id": utterance.id, "text": spacing, "intent": utterance.intent}
    lines = [f"# {name} = {value}" for name, value in fields.items() if value is not None]
    lines += [f"{word}\t{tag}" for word, tag in zip(words, tags, strict=True)]
    return "\n".join(lines) + "\n\n"


def _cells(line: str) -> list[str]:
    cells = map(str.strip, line.split("\t" if "\t" in line.strip() else " "))
    return [cell for cell in cells if cell]


def _is_comment(line: str) -> bool:
    """`#` is also a word, as in `# O`."""
    if not line.startswith("#") or "\t" in line.strip():
        return False
    return bool(_FIELD.match(line)) or not looks_like_tag(line.split()[-1])


def _sentences(source: Source) -> Iterator[_Sentence]:
    numbered = enumerate(source.text().split("\n"), 1)
    for blank, block in groupby(numbered, key=lambda item: not item[1].strip()):
        fields, first_line, lines = {}, 0, list[list[str]]()
        for number, line in () if blank else block:
            if lines or not (_is_comment(line) or line.startswith("-DOCSTART-")):
                first_line = first_line or number
                lines.append(_cells(line))
            elif (field := _FIELD.match(line)) and field[2].strip():
                fields[field[1].lower()] = field[2].strip()
        if lines:
            yield _Sentence(fields, first_line, lines)


def _check_columns(sentences: Sequence[_Sentence], name: str) -> None:
    widths = Counter(len(line) for sentence in sentences for line in sentence.lines)
    expected = max(2, widths.most_common(1)[0][0])
    for sentence in sentences:
        for number, line in enumerate(sentence.lines, sentence.first_line):
            if len(line) != expected:
                raise CorpusError(
                    f"{name}:{number}: {len(line)} columns where {expected} are expected; "
                    "give each word one tag, and end each utterance with a blank line"
                )


def _layout(sentences: Sequence[_Sentence]) -> tuple[int, int]:
    """Words come first, or after their numbers. Tags are the last column that looks like tags."""
    columns = list(zip(*(line for sentence in sentences for line in sentence.lines), strict=True))
    word = int(len(columns) > 2 and all(cell.isdigit() for cell in columns[0]))
    tagged = [
        index
        for index in range(word + 1, len(columns))
        if 2 * sum(map(looks_like_tag, columns[index])) > len(columns[index])
    ]
    return word, max(tagged, default=len(columns) - 1)
