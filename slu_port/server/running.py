"""Running the application on a port, with a limit on its connections."""

import asyncio
import ipaddress
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from slu_port.core.errors import SettingsError
from slu_port.server.app import create_app
from slu_port.server.services import ModelService

MAX_CONNECTIONS = 512
SILENCE_SECONDS = 60

_BUSY = JSONResponse({"detail": f"{MAX_CONNECTIONS} requests are waiting; try again soon"}, 503)
_BACKLOG = 256  # with the open connections, under the usual limit of 1,024 files
_SHUTDOWN_SECONDS = 5

logger = logging.getLogger(__name__)


def serve(services: Sequence[ModelService], *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer requests until interrupted. Port 0 takes any free port."""
    app = create_app(services)
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if listener.family == socket.AF_INET6 else address
        if ipaddress.ip_address(address).is_loopback:
            # Otherwise any web site could read answers, by pointing its own name at this address.
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host, shown])
        else:
            logger.warning("Anyone who can reach %s can use the models: there is no login.", shown)
        models = ", ".join(f"{service.language} ({service.kind})" for service in services)
        logger.info("Serving %s at http://%s:%d; Ctrl-C stops it.", models, shown, port)
        web_server(app).run([listener])


def web_server(app: FastAPI) -> uvicorn.Server:
    """uvicorn, with our limits and without a log of what users say."""
    connections = _Connections(app)
    config = uvicorn.Config(
        connections,
        http=connections.protocol(),
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingsError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another --host or --port"
        ) from None
    # asyncio sets this only on sockets that it made, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Connections:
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

    def protocol(self) -> type[asyncio.Protocol]:
        """uvicorn's HTTP, telling us when each connection opens, speaks and closes."""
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
