"""Endpoints as OpenAPI describes them."""

from collections.abc import Mapping
from typing import Any

import msgspec

from slu_port.server.service import Endpoint

_SCHEMA_ADDRESS = "#/components/schemas/{name}"

Json = dict[str, Any]


def describe(endpoints: Mapping[str, Endpoint]) -> tuple[Json, Json]:
    """The `paths` and the `components` of the endpoints, which are given by path."""
    types = [kind for own in endpoints.values() for kind in (own.request, own.response)]
    schemas, named = msgspec.json.schema_components(types, ref_template=_SCHEMA_ADDRESS)
    schema_of = dict(zip(types, schemas, strict=True))
    paths = {
        path: {"post": _operation(own.summary, schema_of[own.request], schema_of[own.response])}
        for path, own in endpoints.items()
    }
    return paths, {"schemas": named}


def _operation(summary: str, request: Json, response: Json) -> Json:
    return {
        "summary": summary,
        "requestBody": {"required": True, "content": {"application/json": {"schema": request}}},
        "responses": {
            "200": {"description": "OK", "content": {"application/json": {"schema": response}}},
            "4XX": {"description": "A malformed or oversized request; `detail` says why"},
        },
    }
