"""Links from a table, JSON lines, an NPCEditor file, or any corpus with intents."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.utterance import check_length
from slu_port.formats.source import Source, partition_name, select
from slu_port.formats.table import (
    RECORD_SUFFIXES,
    TABLE_SUFFIXES,
    NoHeaderError,
    holds_objects,
    read_records,
    write_table,
)
from slu_port.qa.links import LinkRow, Links, Question, Response
from slu_port.qa.npceditor import plist_rows
from slu_port.reading import read_corpus

_log = logging.getLogger(__name__)
_ALIASES = {
    "question": ("questions",),
    "response": ("responses", "answer", "answers"),
    "response_id": ("answer_id",),
    "partition": ("split",),
}


def read_links(path: StrPath, *, role: str = "train", partition: str | None = None) -> Links:
    """Links to train on or, if `role` is dev or test, to score on.

    Only there may a question have no response, which marks it as off topic. A file that holds
    several partitions gives that of `role`, unless `partition` names another.
    """
    found = _contents(path, role, partition)
    is_dev = "dev" in (role, partition_name(partition or ""))
    if isinstance(found, Corpus):
        return replace(intent_links(found), is_dev=is_dev)
    rows = list(map(_composed, select(found, str(path), partition, role)))
    links = replace(_joined(rows), is_dev=is_dev)
    if not any(question.response_ids for question in links.questions):
        place = rows[0].place if rows else path
        raise CorpusError(f"{place}: no question has a response; fill in a column named response")
    if role == "train":
        _check_responses(rows, links.responses)
        linked = {id for question in links.questions for id in question.response_ids}
        if unlinked := len(links.responses) - len(linked):
            _log.warning("%s: %d responses have no question", path, unlinked)
    return links


def intent_links(corpus: Corpus) -> Links:
    """A question for each utterance, with its intent as the response."""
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
    """A table that `read_links` reads back. Each response's text is on its first row only."""
    unwritten = {response.id: response.text or "" for response in links.responses}
    rows = [
        (question.text, id, unwritten.pop(id, ""))
        for question in links.questions
        for id in question.response_ids
    ]
    rows += [("", id, text) for id, text in unwritten.items()]
    write_table(path, ("question", "response_id", "response"), rows)


def _contents(path: StrPath, role: str, partition: str | None) -> Iterable[LinkRow] | Corpus:
    """A file's links or, if it is not one of links, its corpus."""
    suffix, causes = Path(path).suffix.lower(), []
    if suffix == ".plist":
        return plist_rows(path)
    if suffix in RECORD_SUFFIXES or (Path(path).is_file() and holds_objects(Source(path))):
        try:
            return _link_rows(path)
        except NoHeaderError as no_links:
            causes += [str(no_links)] * (suffix in TABLE_SUFFIXES)
    try:
        return read_corpus(path, role=role, partition=partition)
    except CorpusError as no_corpus:
        distinct = dict.fromkeys([*causes, str(no_corpus)])
        raise CorpusError("\nAnd as a corpus with intents: ".join(distinct)) from None


def _link_rows(path: StrPath) -> list[LinkRow]:
    needed = ("question", "response") if holds_objects(Source(path)) else "question"
    optional = ["question", "response", "response_id", "partition"]
    return [
        LinkRow(row["question"], row["response"], row["response_id"], row.place, row.partition)
        for row in read_records(path, [needed], optional, _ALIASES)
    ]


def _composed(row: LinkRow) -> LinkRow:
    """In NFC, or a response that was pasted from two sources could count as two."""
    question, response, id = (unicodedata.normalize("NFC", cell) for cell in row[:3])
    return LinkRow(question, response, id, row.place)


def _joined(rows: Sequence[LinkRow]) -> Links:
    """Rows with the same words are one question. A response without an id is known by its text."""
    named = {row.response: row.response_id for row in rows if row.response and row.response_id}
    responses: dict[str, Response] = {}
    questions: dict[str, tuple[str, dict[str, None]]] = {}
    for row in rows:
        check_length(row.question, row.place)
        check_length(row.response, row.place)
        if id := row.response_id or named.get(row.response, row.response):
            responses[id] = _defined(responses.get(id, Response(id)), row)
        if row.question:
            linked = questions.setdefault(row.question, (row.place, {}))[1]
            linked.update({id: None} if id else {})
    joined = (Question(text, tuple(ids), place) for text, (place, ids) in questions.items())
    return Links(tuple(joined), tuple(responses.values()))


def _defined(known: Response, row: LinkRow) -> Response:
    if known.text and row.response and known.text != row.response:
        raise CorpusError(
            f"{row.place}: the response {known.id!r} has another text on an earlier row; "
            "give each text its own response_id"
        )
    return Response(known.id, known.text or row.response or None)


def _check_responses(rows: Iterable[LinkRow], responses: Sequence[Response]) -> None:
    """Ids alone will do only if no response has a text, as with intents."""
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
