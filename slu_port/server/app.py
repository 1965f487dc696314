"""The FastAPI application: each service under its language, with health, OpenAPI and the page."""

from collections import defaultdict
from collections.abc import Sequence
from importlib import metadata, resources

from fastapi import FastAPI, Request, Response

from slu_port.core.errors import SettingsError
from slu_port.server.handling import Handler, handler, refusal
from slu_port.server.openapi import describe
from slu_port.server.service import Endpoint, Service

_PAGE_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:"}


def create_app(services: Sequence[Service]) -> FastAPI:
    """An endpoint is at `/LANGUAGE/PATH`, and also at `/PATH` if only one language offers it."""
    # FastAPI's own documentation pages would load their scripts from the internet.
    app = FastAPI(
        title="slu_port", version=metadata.version("slu-port"), docs_url=None, redoc_url=None
    )
    endpoints, ambiguous = _routes(services)
    # These are plain routes, because FastAPI's parameter handling is slow and would go unused.
    for path, endpoint in endpoints.items():
        app.add_route(path, handler(endpoint), ["POST"])
    for path, choices in ambiguous.items():
        message = f"several languages are served; post to {' or '.join(choices)}"
        app.add_route(path, refusal(message), ["POST"])
    for path, (name, media_type) in _PAGE_FILES.items():
        app.add_route(path, _page_file(name, media_type))
    _add_health(app, services)
    document = app.openapi()
    paths, document["components"] = describe(endpoints)
    document["paths"].update(paths)
    return app


def _routes(services: Sequence[Service]) -> tuple[dict[str, Endpoint], dict[str, list[str]]]:
    """Endpoints by path, and the full paths that each ambiguous short one could mean."""
    endpoints: dict[str, Endpoint] = {}
    meanings: dict[str, list[str]] = defaultdict(list)
    for service in services:
        for endpoint in service.endpoints:
            if (path := service.path_of(endpoint)) in endpoints:
                raise SettingsError(
                    f"two of the models would answer at {path}; serve one on another --port"
                )
            endpoints[path] = endpoint
            meanings[endpoint.path].append(path)
    short = {path: endpoints[full[0]] for path, full in meanings.items() if len(full) == 1}
    return short | endpoints, {path: full for path, full in meanings.items() if path not in short}


def _add_health(app: FastAPI, services: Sequence[Service]) -> None:
    models = [
        {
            "language": service.language,
            "kind": service.kind,
            "endpoints": [*map(service.path_of, service.endpoints)],
        }
        for service in services
    ]

    @app.get("/health", summary="List the loaded models", response_model=None)
    async def health() -> dict[str, object]:
        return {"status": "ok", "models": models}


def _page_file(name: str, media_type: str) -> Handler:
    content = resources.files(__package__).joinpath(name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=media_type, headers=_PAGE_HEADERS)

    return send
