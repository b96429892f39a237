"""The OpenAPI document, generated from the routes and their types."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from streams.web.errors import ANNIF_PREFIX, ErrorResponse, ProblemDetails
from streams.web.routes import JSON, Route

_ERROR_DESCRIPTIONS = {
    400: "The query or the body is invalid.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site's page, or uses an address that requires a token.",
    404: "There is no such topic, paper or project.",
    409: "The request conflicts with the records in Kafka.",
    410: "The paper has been withdrawn.",
    413: "The body or the list exceeds its limit.",
    415: "The content type is wrong.",
    422: "The body is not a paper.",
    429: "Too many requests are queued.",
    503: "Kafka, the Schema Registry or the paper index is unavailable.",
}


def build_openapi_document(routes: Sequence[Route]) -> dict[str, Any]:
    components: dict[str, Any] = {}
    paths = {route.path: {route.method.lower(): _build_operation(route, components)} for route in routes}
    return {
        "openapi": "3.1.0",
        "info": {"title": "paperwire", "version": version("paperwire")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _build_operation(route: Route, components: dict[str, Any]) -> dict[str, Any]:
    def build_content(content_type: str, value_type: Any) -> dict[str, Any]:
        return {"content": {content_type: {"schema": _build_schema(value_type, components)}}}

    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    statuses = {401, 403, *route.errors, *([400, 413] if route.body else [400] if route.query else [])}
    is_annif = route.path.startswith(ANNIF_PREFIX)
    error = build_content(
        *(("application/problem+json", ProblemDetails) if is_annif else (JSON, ErrorResponse))
    )
    responses = {
        "200": {"description": "Success."} | build_content(route.response_content_type, route.response)
    }
    responses |= {
        str(status): {"description": _ERROR_DESCRIPTIONS[status]} | error for status in sorted(statuses)
    }
    operation = {
        "operationId": "_".join(re.findall(r"[a-z0-9]+", route.path.removeprefix("/api/"))),
        "summary": summary,
        "description": description,
        "parameters": _build_parameters(route),
        "responses": responses,
    }
    if route.body:
        operation["requestBody"] = {"required": True} | build_content(route.body_content_type, route.body)
    return operation


def _build_parameters(route: Route) -> list[dict[str, Any]]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    if route.query:
        schema = msgspec.json.schema(route.query)["$defs"][route.query.__name__]
        parameters += [
            {"name": name, "in": "query", "required": name in schema["required"], "schema": field_schema}
            for name, field_schema in schema["properties"].items()
        ]
    return parameters


def _build_schema(value_type: Any, components: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON Schema of `value_type`, and add the schemas that it refers to to `components`."""
    if isinstance(value_type, tuple):  # msgspec does not support unions of untagged structs
        return {"anyOf": [_build_schema(member, components) for member in value_type]}
    if isinstance(value_type, list):
        return {"type": "array", "items": _build_schema(value_type[0], components)}
    [schema], referenced = msgspec.json.schema_components(
        [value_type], ref_template="#/components/schemas/{name}"
    )
    components.update(referenced)
    return schema
