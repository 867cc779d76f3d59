"""The OpenAPI document, with the served model's own columns and classes."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from learnloop.data.columns import Column
from learnloop.serving.messages import FeedbackRequest, PredictRequest
from learnloop.serving.samples import sample_cells, sample_row
from learnloop.serving.served import Interface
from learnloop.serving.settings import Settings

_PLACE = "#/components/schemas/{model}"
# Any cell may also be text, which is read as the training file's cells were.
_TYPES = {"number": ["number"], "boolean": ["boolean", "number"], "category": ["number", "boolean"]}


def body_of(request: type) -> dict[str, Any]:
    """Return what a route that parses its own body must add to the document."""
    content = {"application/json": {"schema": {"$ref": _PLACE.format(model=request.__name__)}}}
    return {"requestBody": {"required": True, "content": content}}


def openapi(app: FastAPI, interface: Interface, version: str, settings: Settings) -> dict[str, Any]:
    document = get_openapi(title=f"learnloop: {interface.target}", version=version, routes=app.routes)
    requests = [(PredictRequest, "validation"), (FeedbackRequest, "validation")]
    schemas = document["components"]["schemas"]
    schemas |= models_json_schema(requests, ref_template=_PLACE)[1]["$defs"]  # type: ignore[arg-type]
    schemas["Row"] = _row(interface)
    most = {"maxItems": settings.most_rows}
    schemas["PredictRequest"]["properties"]["rows"] |= most | {"items": {"$ref": _PLACE.format(model="Row")}}
    schemas["PredictRequest"]["examples"] = [{"rows": [sample_row(interface)]}]
    schemas["FeedbackRequest"]["properties"]["labels"] |= most
    if interface.classes:
        schemas["Label"]["properties"]["label"]["examples"] = list(interface.classes)
    if settings.token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def _row(interface: Interface) -> dict[str, Any]:
    examples = {summary.column.name: sample_cells(summary) for summary in interface.summaries}
    further = [Column(name, "category") for name in interface.further]
    cells = {
        column.name: {
            "type": [*_TYPES.get(column.kind, ()), "string", "null"],
            "description": "Read by the costs." if column in further else f"A {column.kind}.",
            "x-kind": column.kind,
            "x-decimal": column.decimal,
            "examples": examples.get(column.name, []),
        }
        for column in (*interface.columns, *further)
    }
    return {
        "type": "object",
        "description": "null is a blank cell. Any other columns are journalled and not read.",
        "properties": cells,
        "required": list(cells if interface.required else interface.further),
    }
