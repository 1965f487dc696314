"""NPCEditor's `.plist`. Only its three lists are read, so an embedded script is never run."""

import logging
import plistlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.parsers.expat import ExpatError

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_bytes
from slu_port.formats.source import check_size
from slu_port.qa.links import LinkRow

_log = logging.getLogger(__name__)
_FULL_LINK = 6


class _Entry(msgspec.Struct):
    id: str | int = msgspec.field(name="ID", default="")
    text: str = ""


class _Link(msgspec.Struct):
    qid: int
    aid: int
    value: float


class _Plist(msgspec.Struct):
    questions: list[_Entry]
    answers: list[_Entry]
    map: list[_Link]


def plist_rows(path: StrPath) -> Iterator[LinkRow]:
    """A row for each answer, then one for each full link."""
    plist = _parsed(path)
    uses = Counter(answer.id for answer in plist.answers)
    answers = [
        # Files made by scripts repeat an ID, and then only the text tells answers apart.
        LinkRow("", text, str(answer.id) if text and uses[answer.id] == 1 else "", place)
        for number, answer in enumerate(plist.answers, 1)
        for text, place in [(answer.text.strip(), f"{path}: answer {number}")]
    ]
    yield from answers
    questions = [question.text.strip() for question in plist.questions]
    for number, link in enumerate(plist.map, 1):
        place = f"{path}: map row {number}"
        _check_index(link.qid, questions, f"{place}: qid", "question")
        _check_index(link.aid, answers, f"{place}: aid", "response")
        if link.value >= _FULL_LINK:
            yield answers[link.aid]._replace(question=questions[link.qid], place=place)
    _log_unused(plist, path)


def _parsed(path: StrPath) -> _Plist:
    if Path(path).is_file():
        check_size(Path(path).stat().st_size, str(path))
    content = read_bytes(path)
    try:
        return msgspec.convert(plistlib.loads(content, fmt=plistlib.FMT_XML), _Plist, strict=False)
    # plistlib has no error of its own for a bad date, encoding or order of elements.
    except (ExpatError, ValueError, AttributeError, LookupError, msgspec.DecodeError) as error:
        raise CorpusError(
            f"{path}: not an NPCEditor file with questions, answers and a map ({error}); "
            "save it again from NPCEditor"
        ) from None


def _check_index(index: int, entries: Sequence[object], place: str, kind: str) -> None:
    if not 0 <= index < len(entries):
        raise CorpusError(
            f"{place} {index} is a missing {kind}, as the file has {len(entries)} and they are "
            "numbered from 0; correct or delete the link"
        )


def _log_unused(plist: _Plist, path: StrPath) -> None:
    full = [link.qid for link in plist.map if link.value >= _FULL_LINK]
    partial, unlinked = len(plist.map) - len(full), len(plist.questions) - len(set(full))
    if partial or unlinked:
        message = "%s: left out %d links weaker than 6, and %d questions with no full link"
        _log.warning(message, path, partial, unlinked)
