"""Listening on a port."""

import ipaddress
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.trustedhost import TrustedHostMiddleware

from slu_port.core.errors import SettingsError
from slu_port.server.app import create_app
from slu_port.server.connections import Connections
from slu_port.server.services import Service

_BACKLOG = 256  # with the open connections, under the usual limit of 1,024 files
_SHUTDOWN_SECONDS = 5

logger = logging.getLogger(__name__)


def serve(services: Sequence[Service], *, host: str = "127.0.0.1", port: int = 8000) -> None:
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
    connections = Connections(app)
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
