"""CoNLL: a word and its tag on each line, and a blank line after each utterance."""

import logging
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
from slu_port.formats.corpora.tagged import TagScheme, is_syntax, looks_like_tag, tag_words
from slu_port.formats.markup import to_one_line, with_one_word_labels
from slu_port.formats.source import Contents, FileRow, SourceFile

logger = logging.getLogger(__name__)

_FIELD = re.compile(r"#\s*([\w.-]+) ?[=:](.*)")
_INTENT_FIELDS = ("intent", "intents", "label", "class", "category")
_PARTS_OF_A_WORD = re.compile(r"\d+[-.]\d+\t")
_TAG_IN_MISC = re.compile(r"(?:^|\|)\w+=([BIESLU]-[^|]+)")
_CONLLU_COLUMNS = 10


class _Block(NamedTuple):
    """One utterance: the fields in its comments, and the number and cells of each line."""

    fields: dict[str, str]
    numbers: list[int]
    lines: list[list[str]]
    has_tabbed_comment: bool


def read(source: SourceFile) -> Contents:
    """Read the file whole, to tell the columns of words and tags, and the tag scheme."""
    sentences = list(_read_blocks(source))
    if not sentences:
        return Contents([])
    _check_columns(sentences, source.name)
    columns = list(zip(*(line for sentence in sentences for line in sentence.lines), strict=True))
    word = int(len(columns) > 2 and all(cell.isdigit() for cell in columns[0]))
    tag = _find_tag_column(columns, word, sentences, source)
    intents = _find_intent_column(sentences, set(range(word + 1, len(columns))) - {tag})
    scheme = TagScheme.of(columns[tag], source.null_label)
    rows = []
    for fields, numbers, lines, _ in sentences:
        place = f"{source.name}:{numbers[0]}"
        words, tags = [line[word] for line in lines], [line[tag] for line in lines]
        tagged = scheme.make_utterance(words, tags, place, fields.get("text"))
        identifier = fields.get("id") or fields.get("sent_id")
        intent = next(filter(None, map(fields.get, _INTENT_FIELDS)), intents and lines[0][intents])
        rows.append(FileRow(replace(tagged, id=identifier, intent=intent or None), place))
    return Contents(rows)


def fit(utterance: Utterance) -> Utterance | None:
    """Make the text one line, and each label one word. The spacing stays, in a `# text` comment."""
    fitted = with_one_word_labels(to_one_line(utterance))
    return fitted if fitted.text else None


def write(corpus: Corpus, path: Path) -> None:
    """Write two tab-separated columns, with BIO tags."""
    write_file(path, "".join(map(_format_block, corpus)))


def looks_like_conll(lines: Sequence[str]) -> bool:
    """Whether most of a file's first lines have one number of columns, and a tag in them."""
    rows = [_split_cells(line) for line in lines if not _is_comment(line)]
    widths = Counter(len(cells) for cells in rows if any(map(looks_like_tag, cells[1:])))
    return max(widths.values(), default=0) > max(1, len(rows) / 2)


def _format_block(utterance: Utterance) -> str:
    words, tags = tag_words(utterance)
    spacing = None if " ".join(words) == utterance.text else utterance.text
    fields = {"id": utterance.id, "text": spacing, "intent": utterance.intent}
    lines = [f"# {name} = {value}" for name, value in fields.items() if value is not None]
    lines += [f"{word}\t{tag}" for word, tag in zip(words, tags, strict=True)]
    return "\n".join(lines) + "\n\n"


def _split_cells(line: str) -> list[str]:
    first, tab, rest = line.partition("\t")
    if tab and first and rest and "\t" not in rest:
        return [first.strip(), rest.strip()]
    if "\t" not in line.strip():
        return [cell for cell in line.strip().split(" ") if cell]
    # A cell of white space is a token, where it stands for the word. Other empty cells only align.
    raw = line.rstrip().split("\t")
    word = int(len(raw) > 2 and raw[0].isdigit())
    cells = [cell.strip() for n, cell in enumerate(raw) if cell.strip() or (cell and n == word)]
    if len(cells) == _CONLLU_COLUMNS and word and not looks_like_tag(cells[-1]):
        cells[-1] = found[1] if (found := _TAG_IN_MISC.search(cells[-1])) else "O"
    return cells


def _is_comment(line: str) -> bool:
    """Whether a line is a comment, and not the word `#` with its tag, as in `# O`."""
    if not line.startswith("#"):
        return False
    if "\t" not in line.strip():
        return bool(_FIELD.match(line)) or not looks_like_tag(line.split()[-1])
    cells = _split_cells(line)
    is_worded = any(" " in cell or cell.startswith(("[", "http")) for cell in cells)
    return is_worded and not any(map(looks_like_tag, cells))


def _read_blocks(source: SourceFile) -> Iterator[_Block]:
    numbered = enumerate(source.text().split("\n"), 1)
    fields, is_tabbed = dict[str, str](), False
    for blank, block in groupby(numbered, key=lambda item: not item[1].strip()):
        numbers, lines = list[int](), list[list[str]]()
        for number, line in () if blank else block:
            if not lines and (_is_comment(line) or line.startswith("-DOCSTART-")):
                is_tabbed |= line.startswith("#\t")
                _note_field(line, fields)
            elif line.count("\t") != _CONLLU_COLUMNS - 1 or not _PARTS_OF_A_WORD.match(line):
                numbers.append(number)
                lines.append(_split_cells(line))
        if lines:
            yield _Block(fields, numbers, lines, is_tabbed)
            fields, is_tabbed = {}, False


def _note_field(line: str, fields: dict[str, str]) -> None:
    if (field := _FIELD.match(line)) and field[2].strip():
        fields[field[1].lower()] = field[2].strip()


def _check_columns(sentences: Sequence[_Block], name: str) -> None:
    widths = Counter(len(line) for sentence in sentences for line in sentence.lines)
    expected = max(2, widths.most_common(1)[0][0])
    for sentence in sentences if widths.keys() != {expected} else ():
        for number, line in zip(sentence.numbers, sentence.lines, strict=True):
            if len(line) != expected:
                raise CorpusError(
                    f"{name}:{number}: {len(line)} columns where {expected} are expected; "
                    "give each word one tag, and end each utterance with a blank line"
                )


def _find_tag_column(
    columns: Sequence[tuple[str, ...]], word: int, sentences: Sequence[_Block], source: SourceFile
) -> int:
    """The one column that marks concepts, or else the last that looks like tags at all."""
    if chosen := source.tag_column:
        if not chosen.isdecimal() or not word + 1 < int(chosen) <= len(columns):
            raise CorpusError(
                f"{source.name}: no column {chosen} of tags; give its number, up to {len(columns)}"
            )
        return int(chosen) - 1
    counts = {index: Counter(columns[index]) for index in range(word + 1, len(columns))}
    tagged = [
        index
        for index, tags in counts.items()
        if 2 * sum(n for tag, n in tags.items() if looks_like_tag(tag)) > tags.total()
    ]
    marking = list({columns[i]: i for i in tagged if not is_syntax(counts[i])}.values())
    if len(marking) < 2 or not source.needs_labels:
        return max(marking or tagged, default=len(columns) - 1)
    # GermEval's layout, known by its comments, has entities and then those nested in them.
    if len(marking) == 2 and word and sentences[0].has_tabbed_comment:
        inner = sum(n for tag, n in counts[marking[1]].items() if tag.startswith("B-"))
        logger.warning(
            "%s: column %d is read; spans cannot overlap, so the nested ones in column %d "
            "are left out (%d)",
            source.name,
            marking[0] + 1,
            marking[1] + 1,
            inner,
        )
        return marking[0]
    numbers = " and ".join(str(index + 1) for index in marking)
    raise CorpusError(
        f"{source.name}:{sentences[0].numbers[0]}: columns {numbers} each hold tags; choose which "
        f"column with `slu-port convert {source.name} out.jsonl --tag-column {marking[0] + 1}`"
    )


def _find_intent_column(sentences: Sequence[_Block], candidates: set[int]) -> int | None:
    """A column that repeats one name on all the lines of each utterance."""
    if 2 * sum(len(sentence.lines) > 1 for sentence in sentences) < len(sentences):
        return None
    for index in sorted(candidates):
        if all(line[index] == s.lines[0][index] for s in sentences for line in s.lines):
            names = {sentence.lines[0][index] for sentence in sentences}
            is_id = len(names) == len(sentences) and all(name[-1].isdigit() for name in names)
            if not is_id and any(
                (len(name) > 1 and not name.isupper()) or len(name) > 5 for name in names
            ):
                return index
    return None
