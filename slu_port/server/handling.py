"""From a request's bytes to an endpoint's answer, or to a refusal that says why."""

import asyncio
import codecs
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from slu_port.core.errors import SluPortError, TranslatorError
from slu_port.server.batching import Batcher
from slu_port.server.service import MAX_BODY_BYTES, Endpoint

BODY_TIMEOUT_SECONDS = 30
_SHORT_BODY_BYTES = 1_000

Handler = Callable[[Request], Awaitable[Response]]


def handler(endpoint: Endpoint) -> Handler:
    """Anything slow goes to a thread, so that it never holds up other requests."""
    decoder = msgspec.json.Decoder(endpoint.request)
    batcher = endpoint.answer_all and Batcher(endpoint.answer_all)

    async def handle(request: Request) -> Response:
        body = await _read_body(request)
        asked = _decode(decoder, body)
        try:
            if batcher and len(body) <= _SHORT_BODY_BYTES:
                answer = await batcher.answer(asked)
            else:
                answer = await run_in_threadpool(endpoint.answer, asked)
        except SluPortError as error:
            status = 502 if isinstance(error, TranslatorError) else 422
            raise HTTPException(status, str(error)) from None
        return Response(msgspec.json.encode(answer), media_type="application/json")

    return handle


def refusal(message: str) -> Handler:
    """A route that only explains what to call instead."""

    async def refuse(request: Request) -> Response:
        raise HTTPException(400, message)

    return refuse


async def _read_body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except (TimeoutError, ClientDisconnect):
        message = f"the body did not arrive within {BODY_TIMEOUT_SECONDS} seconds; send it again"
        raise HTTPException(408, message) from None
    return bytes(body)


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BODY_BYTES:
        raise HTTPException(413, f"the body is over {MAX_BODY_BYTES:,} bytes; send smaller batches")


def _decode(decoder: "msgspec.json.Decoder[Any]", body: bytes) -> object:
    remedy = "/openapi.json describes each request"
    try:
        return decoder.decode(body.removeprefix(codecs.BOM_UTF8))
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"{error}; {remedy}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"the body is not JSON in UTF-8 ({error}); {remedy}") from None
