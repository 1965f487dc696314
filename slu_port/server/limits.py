"""What a client may send, how long it may take, and how many may be connected.

Each refusal gives a plain reason.
"""

import asyncio
import codecs
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, cast

import msgspec
from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import Field
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from slu_port.core.utterance import MAX_UTTERANCE_CHARS

MAX_BODY_BYTES = 1 << 20
MAX_BATCH_TEXTS = 1_000
MAX_WAITING_RECORDINGS = 8
BODY_TIMEOUT_SECONDS = 30
MAX_CONNECTIONS = 512
SILENCE_SECONDS = 60

LimitedText = Annotated[str, Field(max_length=MAX_UTTERANCE_CHARS)]

_REMEDY = "/openapi.json describes each request"
_BUSY = JSONResponse({"detail": f"{MAX_CONNECTIONS} requests are waiting; try again soon"}, 503)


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
    """Put a validation error in one sentence, since FastAPI's own repeats the whole input."""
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


class Connections:
    """Closes the connections of silent clients, to make room for those that ask.

    uvicorn's own limit counts every open connection, and it never closes one that has not spoken.
    This wraps the application, to learn which clients are waiting for an answer.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._waiting: set[object] = set()
        self._deadlines: dict[asyncio.Transport, asyncio.TimerHandle] = {}
        """The connection that has been silent the longest comes first."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client = scope.get("client")

        async def receive_request() -> Message:
            message = await receive()
            if not message.get("more_body"):
                self._waiting.add(client)
            return message

        async def send_answer(message: Message) -> None:
            self._waiting.discard(client)
            await send(message)

        app = _BUSY if len(self._waiting) >= MAX_CONNECTIONS else self._app
        try:
            await app(scope, receive_request, send_answer)
        finally:
            self._waiting.discard(client)

    def make_protocol(self) -> type[asyncio.Protocol]:
        """Extend uvicorn's HTTP to tell us when each connection opens, speaks and closes."""
        connections = self

        class Watched(H11Protocol):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                self._watched = cast(asyncio.Transport, transport)
                super().connection_made(self._watched)
                connections._make_room()
                connections._restart_clock(self._watched)

            def data_received(self, data: bytes) -> None:
                connections._restart_clock(self._watched)
                super().data_received(data)

            def connection_lost(self, exc: Exception | None) -> None:
                connections._forget(self._watched)
                super().connection_lost(exc)

        return Watched

    def _make_room(self) -> None:
        if len(self._deadlines) >= MAX_CONNECTIONS:
            any(map(self._close_if_idle, list(self._deadlines)))

    def _restart_clock(self, transport: asyncio.Transport) -> None:
        self._forget(transport)
        loop = asyncio.get_running_loop()
        self._deadlines[transport] = loop.call_later(
            SILENCE_SECONDS, self._close_if_idle, transport
        )

    def _forget(self, transport: asyncio.Transport) -> None:
        if deadline := self._deadlines.pop(transport, None):
            deadline.cancel()

    def _close_if_idle(self, transport: asyncio.Transport) -> bool:
        peer = transport.get_extra_info("peername")
        if peer and peer[:2] in self._waiting:
            return False
        self._forget(transport)
        transport.abort()
        return True
