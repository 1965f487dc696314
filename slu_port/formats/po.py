"""gettext's PO files, as polib reads and writes them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_bytes
from slu_port.formats.source import check_file_size

if TYPE_CHECKING:
    from polib import POEntry, POFile

REJECTED = "[delete]"
BETWEEN_RESPONSES = "\n|\n"
"""How a port's catalogue writes a rejection, and parts a response's variants."""

_UNCLOSED = re.compile(rb'^(?:#~ )?(?:msg\w+ +)?"(?:[^"\\\n]|\\.)*+\\?$', re.MULTILINE)

# msgfmt --check wants all of these. No date is a real one, so that a rerun changes nothing.
_HEADER = {
    "Project-Id-Version": "assistant",
    "PO-Revision-Date": "2000-01-01 00:00+0000",
    "Last-Translator": "",
    "Language-Team": "",
    "MIME-Version": "1.0",
    "Content-Transfer-Encoding": "8bit",
}


def is_po(path: StrPath) -> bool:
    """Whether a file is named as a catalogue is."""
    return Path(path).suffix.lower() == ".po"


def read_po(path: StrPath) -> "POFile":
    """Read a catalogue in the encoding that its header names."""
    import polib

    check_file_size(Path(path))
    content = read_bytes(path)
    try:
        if unclosed := _UNCLOSED.search(content):  # polib would cut its last letter off
            line = content.count(b"\n", 0, unclosed.start()) + 1
            raise ValueError(f"line {line} lacks its closing quotation mark")
        return polib.pofile(str(path))
    except (OSError, ValueError, LookupError) as error:
        raise CorpusError(
            f"{path}: not a readable PO file ({error}); mend it, as `msgfmt --check` shows"
        ) from None


def read_translations(path: StrPath) -> list[tuple[str, str]]:
    """Read each text with its first translation. As in gettext, a fuzzy one does not count."""
    return [
        (each.msgid.strip(), text.partition(BETWEEN_RESPONSES)[0] if text != REJECTED else "")
        for each in read_po(path)
        if not each.obsolete
        for text in ["" if each.fuzzy else each.msgstr.strip()]
    ]


def encode_po(
    entries: Iterable["POEntry"],
    languages: tuple[str, str],
    comment: str = "",
    header: Mapping[str, str] | None = None,
) -> bytes:
    """A catalogue in UTF-8. Its lines are not wrapped, so that one edit is one line of a diff."""
    import polib

    file = polib.POFile(wrapwidth=0)
    source, target = (tag.replace("-", "_") for tag in languages)
    own = {"Content-Type": "text/plain; charset=UTF-8", "X-Source-Language": source}
    file.header, file.metadata = comment, _HEADER | {**(header or {}), **own, "Language": target}
    file.extend(entries)
    return str(file).encode()
