"""Clients that connect and say nothing give way to those that ask.

uvicorn's own limit counts every open connection, and it never closes one that has not spoken.
"""

import asyncio
from typing import cast

from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 512
SILENCE_SECONDS = 60

_BUSY = JSONResponse({"detail": f"{MAX_CONNECTIONS} requests are waiting; try again soon"}, 503)


class Connections:
    """Wraps an application, to learn which clients are waiting for its answer."""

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

    def protocol(self) -> type[asyncio.Protocol]:
        """uvicorn's HTTP, telling us when each connection opens, speaks and closes."""
        connections = self

        class Watched(H11Protocol):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                self._watched = cast(asyncio.Transport, transport)
                super().connection_made(self._watched)
                connections._make_room()
                connections._heard(self._watched)

            def data_received(self, data: bytes) -> None:
                connections._heard(self._watched)
                super().data_received(data)

            def connection_lost(self, exc: Exception | None) -> None:
                connections._forget(self._watched)
                super().connection_lost(exc)

        return Watched

    def _make_room(self) -> None:
        if len(self._deadlines) >= MAX_CONNECTIONS:
            any(map(self._close_if_idle, list(self._deadlines)))

    def _heard(self, transport: asyncio.Transport) -> None:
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
