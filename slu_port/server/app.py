"""The web application, with each model under its language, and running it on a port."""

import ipaddress
import logging
import socket
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata, resources

import uvicorn
from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from slu_port.core.errors import (
    MissingDependencyError,
    ModelError,
    SettingsError,
    SluPortError,
    TranslatorError,
)
from slu_port.core.utterance import MAX_UTTERANCE_CHARS
from slu_port.server.limits import Connections
from slu_port.server.services import ModelService, describe_types
from slu_port.speech.audio import MAX_AUDIO_BYTES, MAX_SECONDS

_PAGE_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/microphone.js": ("microphone.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:",
    "Cache-Control": "no-cache",
}
_BACKLOG = 256  # with the open connections, under the usual limit of 1,024 files
_SHUTDOWN_SECONDS = 5

logger = logging.getLogger(__name__)


class Refusal(BaseModel):
    """Why a request was not answered, and what to do."""

    detail: str


class Served(BaseModel):
    """One model, and where it answers."""

    language: str
    kind: str
    endpoints: list[str]


class Health(BaseModel):
    """What is served, and the limits that a client should keep to."""

    status: str = "ok"
    models: list[Served]
    max_characters: int = MAX_UTTERANCE_CHARS
    max_audio_bytes: int = MAX_AUDIO_BYTES
    max_audio_seconds: int = MAX_SECONDS


def create_app(services: Sequence[ModelService]) -> FastAPI:
    """Put each endpoint at `/LANGUAGE/PATH`, and at `/PATH` if only one language offers it."""
    app = FastAPI(
        title="slu_port",
        version=metadata.version("slu-port"),
        docs_url=None,  # FastAPI's own pages would load their scripts from the internet
        redoc_url=None,
        responses={"4XX": {"model": Refusal}},
        exception_handlers={SluPortError: _explain_error},
    )
    _add_services(app, services)
    for path, (name, media_type) in _PAGE_FILES.items():
        _add_page_file(app, path, name, media_type)
    models = [
        Served(
            language=service.language,
            kind=service.kind,
            endpoints=[f"/{service.language}{route.path}" for route in _list_routes(service)],
        )
        for service in services
    ]

    @app.get("/health")
    async def list_the_models() -> Health:
        return Health(models=models)

    _, answers = describe_types(*(service.answer for service in services))
    app.openapi()["components"]["schemas"].update(answers)
    return app


def _list_routes(service: ModelService) -> list[APIRoute]:
    return [route for route in service.router.routes if isinstance(route, APIRoute)]


def _add_services(app: FastAPI, services: Sequence[ModelService]) -> None:
    meanings: defaultdict[str, dict[str, APIRoute]] = defaultdict(dict)
    for service in services:
        app.include_router(service.router, prefix=f"/{service.language}")
        for route in _list_routes(service):
            if (path := f"/{service.language}{route.path}") in meanings[route.path]:
                raise SettingsError(
                    f"two of the models would answer at {path}; serve one on another --port"
                )
            meanings[route.path][path] = route
    for short, routes in meanings.items():
        if len(routes) == 1:
            app.include_router(APIRouter(routes=[*routes.values()]))
        else:
            _add_refusal(app, short, f"several languages are served; post to {' or '.join(routes)}")


def _add_refusal(app: FastAPI, path: str, message: str) -> None:
    @app.post(path, include_in_schema=False)
    async def refuse() -> None:
        raise HTTPException(400, message)


def _add_page_file(app: FastAPI, path: str, name: str, media_type: str) -> None:
    content = resources.files(__package__).joinpath(name).read_bytes()

    @app.get(path, include_in_schema=False)
    async def send() -> Response:
        return Response(content, media_type=media_type, headers=_PAGE_HEADERS)


async def _explain_error(request: Request, error: Exception) -> Response:
    statuses = {TranslatorError: 502, MissingDependencyError: 501, ModelError: 501}
    status = next((code for kind, code in statuses.items() if isinstance(error, kind)), 422)
    return JSONResponse({"detail": str(error)}, status)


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
        make_web_server(app).run([listener])


def make_web_server(app: FastAPI) -> uvicorn.Server:
    """Set up uvicorn, with our limits and without a log of what users say."""
    connections = Connections(app)
    config = uvicorn.Config(
        connections,
        http=connections.make_protocol(),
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
