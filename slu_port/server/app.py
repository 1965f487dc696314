"""The FastAPI application: each service under its language, with health, OpenAPI and the page."""

from collections import defaultdict
from collections.abc import Sequence
from importlib import metadata, resources

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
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
from slu_port.server.services import ANSWER_SCHEMAS, ModelService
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
        exception_handlers={SluPortError: _explain},
    )
    _add_services(app, services)
    for path, (name, media_type) in _PAGE_FILES.items():
        _add_page_file(app, path, name, media_type)
    models = [
        Served(
            language=service.language,
            kind=service.kind,
            endpoints=[f"/{service.language}{route.path}" for route in _routes(service)],
        )
        for service in services
    ]

    @app.get("/health")
    async def list_the_models() -> Health:
        return Health(models=models)

    app.openapi()["components"]["schemas"].update(ANSWER_SCHEMAS)
    return app


def _routes(service: ModelService) -> list[APIRoute]:
    return [route for route in service.router.routes if isinstance(route, APIRoute)]


def _add_services(app: FastAPI, services: Sequence[ModelService]) -> None:
    meanings: defaultdict[str, dict[str, APIRoute]] = defaultdict(dict)
    for service in services:
        app.include_router(service.router, prefix=f"/{service.language}")
        for route in _routes(service):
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


async def _explain(request: Request, error: Exception) -> Response:
    statuses = {TranslatorError: 502, MissingDependencyError: 501, ModelError: 501}
    status = next((code for kind, code in statuses.items() if isinstance(error, kind)), 422)
    return JSONResponse({"detail": str(error)}, status)
