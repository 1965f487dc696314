"""Plain text: one utterance a line, with inline markup, under optional `## intent:` headings."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup, to_markup, to_one_line
from slu_port.formats.source import Contents, FileRow, SourceFile

_HEADING = re.compile(r"## ?intent:(.*)", re.IGNORECASE)


def read(source: SourceFile) -> Contents:
    """Read each line that is not blank. Where no labels are needed, take every line as it is."""
    if source.needs_labels:
        return Contents(_read_rows(source))
    lines = enumerate(source.lines(), 1)
    return Contents(FileRow(Utterance(text=line), f"{source.name}:{n}") for n, line in lines)


def fit(utterance: Utterance) -> Utterance | None:
    """Make the text one line. A blank text, or one like a heading, cannot be written."""
    fitted = to_one_line(utterance)
    return fitted if fitted.text and not _HEADING.match(fitted.text) else None


def write(corpus: Corpus, path: Path) -> None:
    """Write the lines, with a heading wherever the intent changes."""
    lines: list[str] = []
    for intent, rows in groupby(corpus, key=lambda row: row.intent):
        if intent or lines:
            lines.append(f"## intent: {intent or ''}".rstrip())
        lines += map(to_markup, rows)
    write_file(path, "".join(line + "\n" for line in lines))


def _read_rows(source: SourceFile) -> Iterator[FileRow]:
    intent = None
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        if heading := _HEADING.match(line):
            intent = heading[1].strip() or None
        elif line:
            place = f"{source.name}:{number}"
            yield FileRow(replace(parse_markup(line, place), intent=intent), place)
