"""Reading links from a table, JSON lines, an NPCEditor file, or any corpus with intents."""

import logging
import plistlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.parsers.expat import ExpatError

import msgspec
from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_bytes
from slu_port.core.utterance import check_length
from slu_port.formats.source import SourceFile, check_size, normalise_partition, select_partition
from slu_port.formats.table import (
    RECORD_SUFFIXES,
    TABLE_SUFFIXES,
    NoHeaderError,
    holds_objects,
    read_records,
    write_table,
)
from slu_port.qa.links import Links, Question, Response
from slu_port.reading import read_corpus

_log = logging.getLogger(__name__)

_ALIASES = {
    "question": ("questions",),
    "response": ("responses", "answer", "answers"),
    "response_id": ("answer_id",),
    "partition": ("split",),
}

_FULL_LINK = 6


class LinkRow(NamedTuple):
    """One link as a file gives it. Any cell may be empty."""

    question: str
    response: str
    response_id: str
    place: str
    partition: str | None = None


def read_links(path: StrPath, *, role: str = "train", partition: str | None = None) -> Links:
    """Read links to train on or, if `role` is dev or test, to score on.

    Only there may a question have no response, which marks it as off topic. A file that holds
    several partitions gives that of `role`, unless `partition` names another.
    """
    found = _read_contents(path, role, partition)
    is_dev = "dev" in (role, normalise_partition(partition or ""))
    if isinstance(found, Corpus):
        return replace(link_to_intents(found), is_dev=is_dev)
    rows = list(map(_compose, select_partition(found, str(path), partition, role)))
    links = replace(_join_rows(rows), is_dev=is_dev)
    if not any(question.response_ids for question in links.questions):
        place = rows[0].place if rows else path
        raise CorpusError(f"{place}: no question has a response; fill in a column named response")
    if role == "train":
        _check_responses(rows, links.responses)
        linked = {id for question in links.questions for id in question.response_ids}
        if unlinked := len(links.responses) - len(linked):
            _log.warning("%s: %d responses have no question", path, unlinked)
    return links


def link_to_intents(corpus: Corpus) -> Links:
    """Make a question of each utterance, with its intent as the response."""
    questions = []
    for index, row in enumerate(corpus):
        if row.intent is None:
            raise CorpusError(
                f"{corpus.place(index)}: no intent to stand for a response; give every row one, "
                "or use a table with the columns question and response"
            )
        questions.append(Question(row.text, (row.intent,), corpus.place(index)))
    intents = sorted({question.response_ids[0] for question in questions})
    return Links(tuple(questions), tuple(map(Response, intents)))


def write_links(links: Links, path: StrPath) -> None:
    """Write a table that `read_links` reads. Each response's text is on its first row only."""
    unwritten = {response.id: response.text or "" for response in links.responses}
    rows = [
        (question.text, id, unwritten.pop(id, ""))
        for question in links.questions
        for id in question.response_ids
    ]
    rows += [("", id, text) for id, text in unwritten.items()]
    write_table(path, ("question", "response_id", "response"), rows)


def _read_contents(path: StrPath, role: str, partition: str | None) -> Iterable[LinkRow] | Corpus:
    """Read a file's links or, if it is not one of links, its corpus."""
    suffix, causes = Path(path).suffix.lower(), []
    if suffix == ".plist":
        return _read_plist(path)
    if suffix in RECORD_SUFFIXES or (Path(path).is_file() and holds_objects(SourceFile(path))):
        try:
            return _read_table(path)
        except NoHeaderError as no_links:
            causes += [str(no_links)] * (suffix in TABLE_SUFFIXES)
    try:
        return read_corpus(path, role=role, partition=partition)
    except CorpusError as no_corpus:
        distinct = dict.fromkeys([*causes, str(no_corpus)])
        raise CorpusError("\nAnd as a corpus with intents: ".join(distinct)) from None


def _read_table(path: StrPath) -> list[LinkRow]:
    needed = ("question", "response") if holds_objects(SourceFile(path)) else "question"
    optional = ["question", "response", "response_id", "partition"]
    return [
        LinkRow(row["question"], row["response"], row["response_id"], row.place, row.partition)
        for row in read_records(path, [needed], optional, _ALIASES)
    ]


def _compose(row: LinkRow) -> LinkRow:
    """Put a row in NFC, or a response that was pasted from two sources could count as two."""
    question, response, id = (unicodedata.normalize("NFC", cell) for cell in row[:3])
    return LinkRow(question, response, id, row.place)


def _join_rows(rows: Sequence[LinkRow]) -> Links:
    """Make one question of rows with the same words. A response's id defaults to its text."""
    named = {row.response: row.response_id for row in rows if row.response and row.response_id}
    responses: dict[str, Response] = {}
    questions: dict[str, tuple[str, dict[str, None]]] = {}
    for row in rows:
        check_length(row.question, row.place)
        check_length(row.response, row.place)
        if id := row.response_id or named.get(row.response, row.response):
            responses[id] = _add_text(responses.get(id, Response(id)), row)
        if row.question:
            linked = questions.setdefault(row.question, (row.place, {}))[1]
            linked.update({id: None} if id else {})
    joined = (Question(text, tuple(ids), place) for text, (place, ids) in questions.items())
    return Links(tuple(joined), tuple(responses.values()))


def _add_text(known: Response, row: LinkRow) -> Response:
    if known.text and row.response and known.text != row.response:
        raise CorpusError(
            f"{row.place}: the response {known.id!r} has another text on an earlier row; "
            "give each text its own response_id"
        )
    return Response(known.id, known.text or row.response or None)


def _check_responses(rows: Iterable[LinkRow], responses: Sequence[Response]) -> None:
    """Refuse a missing response. Ids alone will do only if no response has a text."""
    worded = {response.id for response in responses if response.text}
    for row in rows:
        if row.question and not (row.response or row.response_id):
            raise CorpusError(
                f"{row.place}: this question's response is missing; add it, or delete the row"
            )
        if worded and row.response_id and row.response_id not in worded:
            raise CorpusError(
                f"{row.place}: the response {row.response_id!r} is missing; "
                "correct the id, or give its text on one row"
            )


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


def _read_plist(path: StrPath) -> Iterator[LinkRow]:
    """Read NPCEditor's `.plist`: a row for each answer, then one for each full link.

    Only its three lists are read, so an embedded script is never run.
    """
    plist = _parse_plist(path)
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


def _parse_plist(path: StrPath) -> _Plist:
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
