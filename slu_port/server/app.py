"""The FastAPI application: each service under its language, with health, OpenAPI and the page."""

from collections import defaultdict
from collections.abc import Sequence
from importlib import metadata, resources
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response

from slu_port.core.errors import SettingsError
from slu_port.server.handling import Handler, handler, refusal
from slu_port.server.service import Endpoint, Service

_SCHEMA_ADDRESS = "#/components/schemas/{name}"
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
    for path, offers in _offers_by_path(services).items():
        _add_offers(app, path, offers)
    _add_health(app, services)
    for path, (name, media_type) in _PAGE_FILES.items():
        app.add_route(path, _page_file(name, media_type))
    endpoints = [endpoint for service in services for endpoint in service.endpoints]
    types = [kind for endpoint in endpoints for kind in (endpoint.request, endpoint.response)]
    schemas = msgspec.json.schema_components(types, ref_template=_SCHEMA_ADDRESS)[1]
    app.openapi()["components"] = {"schemas": schemas}
    return app


def _offers_by_path(services: Sequence[Service]) -> dict[str, list[tuple[Service, Endpoint]]]:
    offers: dict[str, list[tuple[Service, Endpoint]]] = defaultdict(list)
    for service in services:
        for endpoint in service.endpoints:
            if any(other.language == service.language for other, _ in offers[endpoint.path]):
                raise SettingsError(
                    f"two of the models would answer at /{service.language}{endpoint.path}; "
                    "serve one of them on another --port"
                )
            offers[endpoint.path].append((service, endpoint))
    return offers


def _add_offers(app: FastAPI, path: str, offers: Sequence[tuple[Service, Endpoint]]) -> None:
    if len(offers) == 1:
        _add_route(app, path, offers[0][1])
    else:
        choices = " or ".join(f"/{service.language}{path}" for service, _ in offers)
        app.add_route(path, refusal(f"several languages are served; post to {choices}"), ["POST"])
    for service, endpoint in offers:
        _add_route(app, f"/{service.language}{path}", endpoint)


def _add_route(app: FastAPI, path: str, endpoint: Endpoint) -> None:
    described = {
        "requestBody": {"required": True, **_content(endpoint.request)},
        "responses": {
            "200": _content(endpoint.response),
            "4XX": {"description": "A malformed or oversized request; `detail` says why"},
        },
    }
    app.post(path, summary=endpoint.summary, openapi_extra=described)(handler(endpoint))


def _content(kind: Any) -> dict[str, Any]:
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_SCHEMA_ADDRESS)
    return {"content": {"application/json": {"schema": schema}}}


def _add_health(app: FastAPI, services: Sequence[Service]) -> None:
    models = [
        {
            "language": service.language,
            "kind": service.kind,
            "endpoints": [f"/{service.language}{own.path}" for own in service.endpoints],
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
