"""gettext's PO files, as polib reads and writes them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.formats.source import check_file_size

if TYPE_CHECKING:
    from polib import POEntry, POFile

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
    try:
        # polib would take the name of a missing file for a catalogue's text.
        return polib.pofile(str(Path(path).resolve(strict=True)))
    except (OSError, ValueError, LookupError) as error:
        raise CorpusError(
            f"{path}: not a readable PO file ({error}); mend it, as `msgfmt --check` shows"
        ) from None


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
