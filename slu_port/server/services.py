"""The endpoints that each kind of saved folder offers."""

import asyncio
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath
from slu_port.core.manifest import saved_kind
from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.models.kinds import KINDS
from slu_port.models.loading import load_model
from slu_port.qa.settings import CHARACTER
from slu_port.server import rasa
from slu_port.server.limits import (
    MAX_BATCH_TEXTS,
    MAX_WAITING_RECORDINGS,
    JsonRoute,
    LimitedText,
    read_body,
)
from slu_port.speech.audio import MAX_AUDIO_BYTES
from slu_port.speech.listener import Listener, open_listener
from slu_port.values.quantities import Quantities

_SHORT_CHARS = 1_000


class OneText(BaseModel, extra="forbid", strict=True):
    """One sentence. Its `id` comes back unchanged."""

    text: LimitedText
    id: str | int | None = None

    def row(self) -> Utterance:
        """What a model takes."""
        return Utterance(id=self.id, text=self.text)


class ManyTexts(BaseModel, extra="forbid", strict=True):
    """Several sentences, answered in order."""

    texts: Annotated[list[LimitedText], Field(max_length=MAX_BATCH_TEXTS, fail_fast=True)]


class ModelService(NamedTuple):
    """One model's endpoints. The page sends `OneText` to the first of its routes."""

    language: str
    kind: str
    router: APIRouter
    answer: type
    """The type of its answers, which are the values that the commands print."""


def load_service(
    folder: StrPath,
    *,
    translator: str | None = None,
    recognizer: str = "whisper",
    lm: StrPath | None = None,
    fallback: bool = True,
    lists: StrPath | None = None,
) -> ModelService:
    """Load and verify the whole model now, so that a damaged one never starts serving."""
    if saved_kind(folder) == CHARACTER:
        if lists:
            raise SettingsError(f"{folder}: a character has no labels to list; leave --lists out")
        return _load_character_service(folder)
    parser = load_model(folder, translator=translator, lists=lists)
    listener = open_listener(parser, folder, recognizer=recognizer, lm=lm)
    return make_parser_service(parser, listener, fallback=fallback)


def make_parser_service(
    parser: Parser, listener: Listener | None = None, *, fallback: bool = True
) -> ModelService:
    """Make a parser's endpoints: for one text, a batch, a message from Rasa and a recording.

    Without `fallback`, Rasa gets the likeliest intent even for off-topic text.
    """
    router, merger = APIRouter(route_class=JsonRoute), Merger(parser)
    quantities = getattr(parser, "quantities", Quantities())
    rasa.find_dimensions("word", quantities)  # so that no request waits for the tables

    async def parse_for_rasa(row: Utterance) -> Utterance:
        parsed = await merger.parse(row)
        return parsed if fallback else msgspec.structs.replace(parsed, off_topic=False)

    @router.post("/parse", responses=_describe_answer(Utterance))
    async def parse_a_sentence(request: OneText) -> Response:
        return _respond((await merger.parse(request.row())).to_json())

    @router.post("/parse/batch", responses=_describe_answer(list[Utterance]))
    def parse_several_sentences(request: ManyTexts) -> Response:
        return _respond(f"[{','.join(row.to_json() for row in parser.parse(request.texts))}]")

    @router.post("/model/parse", response_model_exclude_unset=True)
    async def parse_as_rasa_does(request: rasa.Message) -> rasa.Parse:
        return await rasa.parse(parse_for_rasa, request.text, quantities)

    if listener:
        _add_audio(router, listener)
    return ModelService(parser.language, parser.kind, router, Utterance)


def _add_audio(router: APIRouter, listener: Listener) -> None:
    # Recordings are large and take turns, so a long queue would use up the memory and the threads.
    places = asyncio.Semaphore(MAX_WAITING_RECORDINGS)
    file = {"required": True, "content": {"audio/*": {}}}

    @router.post(
        "/parse/audio", responses=_describe_answer(Utterance), openapi_extra={"requestBody": file}
    )
    async def parse_a_recording(request: Request) -> Response:
        """An audio file, such as WAV or MP3. If it gives no words, `fault` and `error` say why."""
        if places.locked():
            message = f"{MAX_WAITING_RECORDINGS} recordings are waiting; try again soon"
            raise HTTPException(503, message)
        async with places:
            audio = await read_body(request, MAX_AUDIO_BYTES, "send a recording of one utterance")
            return _respond((await run_in_threadpool(listener.understand, audio)).to_json())


def _load_character_service(folder: StrPath) -> ModelService:
    """Make the endpoints of a character, which answer as `slu-port qa ask` does."""
    # Characters need SciPy, which a server of intent models can do without.
    from slu_port.qa.character import Answer, Character

    character = Character.load(folder)
    router = APIRouter(route_class=JsonRoute)

    @router.post("/ask", responses=_describe_answer(Answer))
    def answer_a_question(request: OneText) -> Response:
        return _respond(msgspec.json.encode(character.ask([request.row()])[0]))

    @router.post("/ask/batch", responses=_describe_answer(list[Answer]))
    def answer_several_questions(request: ManyTexts) -> Response:
        return _respond(msgspec.json.encode(character.ask(request.texts)))

    return ModelService(character.language, CHARACTER, router, Answer)


def describe_types(*types: object) -> tuple[tuple[dict[str, Any], ...], dict[str, Any]]:
    """Give each type's schema for OpenAPI, and the components that those refer to."""
    return msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")


def _describe_answer(answer: object) -> dict[int | str, dict[str, Any]]:
    [schema], _ = describe_types(answer)
    return {200: {"content": {"application/json": {"schema": schema}}}}


def _respond(content: str | bytes) -> Response:
    return Response(content, media_type="application/json")


class _SharedCall:
    def __init__(self, parser: Parser) -> None:
        self.rows: list[Utterance] = []
        self._parser = parser

    @cached_property
    def answers(self) -> list[Utterance]:
        return self._parser.parse(self.rows)


class Merger:
    """Parses the short sentences that reach an instant model together in one call, on the loop.

    That costs little more than parsing one of them, and no sentence waits for others to come.
    """

    def __init__(self, parser: Parser) -> None:
        self._parser, self._open = parser, _SharedCall(parser)
        self._is_instant = parser.kind in KINDS and KINDS[parser.kind].is_instant

    async def parse(self, row: Utterance) -> Utterance:
        """Parse a row. Its answer is the one that it would get alone."""
        # Slower kinds and long texts take long enough to hold up the loop, so they get a thread.
        if not self._is_instant or len(row.text) > _SHORT_CHARS:
            return (await run_in_threadpool(self._parser.parse, [row]))[0]
        batch, index = self._open, len(self._open.rows)
        batch.rows.append(row)
        await asyncio.sleep(0)  # the requests that have already arrived join here
        if batch is self._open:
            self._open = _SharedCall(self._parser)
        return batch.answers[index]
