"""How much a request may hold and how long it may take, with a plain reason for each refusal."""

import asyncio
import codecs
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

import msgspec
from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import Field
from starlette.requests import ClientDisconnect

from slu_port.core.utterance import MAX_UTTERANCE_CHARS

MAX_BODY_BYTES = 1 << 20
MAX_BATCH_TEXTS = 1_000
MAX_WAITING_RECORDINGS = 8
BODY_TIMEOUT_SECONDS = 30

Text = Annotated[str, Field(max_length=MAX_UTTERANCE_CHARS)]

_REMEDY = "/openapi.json describes each request"


class JsonRoute(APIRoute):
    """Takes a body of limited size as JSON, even if it says otherwise, as `curl -d` does."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            headers = [(b"content-type", b"application/json"), *request.scope["headers"]]
            try:
                return await handle(
                    _JsonRequest({**request.scope, "headers": headers}, request.receive)
                )
            except RequestValidationError as error:
                raise HTTPException(422, _describe_problem(error.errors()[0])) from None

        return handle_json


class _JsonRequest(Request):
    async def body(self) -> bytes:
        body = await read_body(self, MAX_BODY_BYTES, "send smaller batches")
        try:
            self._decoded = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            message = f"the body is not JSON in UTF-8 ({error}); {_REMEDY}"
            raise HTTPException(400, message) from None
        return body

    async def json(self) -> Any:
        return self._decoded


async def read_body(request: Request, max_bytes: int, remedy: str) -> bytes:
    """Read the whole body. No more than `max_bytes` of a larger one is read."""
    too_large = HTTPException(413, f"the body is over {max_bytes:,} bytes; {remedy}")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        message = f"the body did not arrive within {BODY_TIMEOUT_SECONDS} seconds; send it again"
        raise HTTPException(408, message) from None
    return bytes(body)


def _describe_problem(problem: dict[str, Any]) -> str:
    """A validation error as one sentence. FastAPI's own refusal repeats the whole input."""
    place = ".".join(map(str, problem["loc"][1:])) or "the body"
    if problem["type"] == "string_too_long":
        return (
            f"{place} has {len(problem['input']):,} characters, and the limit is "
            f"{MAX_UTTERANCE_CHARS:,}; send one sentence at a time"
        )
    if problem["type"] == "too_long":
        return (
            f"the batch has {len(problem['input']):,} texts, and the limit is "
            f"{MAX_BATCH_TEXTS:,}; send smaller batches"
        )
    return f"{place}: {problem['msg']}; {_REMEDY}"
