"""The OpenAPI document of the API, and the page that shows it."""

from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema

from madstream.web.api.moderate import ModerateRequest, ModerateResponse
from madstream.web.api.perspective import (
    ANALYZE_PATH,
    AnalyzeCommentRequest,
    AnalyzeCommentResponse,
)
from madstream.web.replies import MAX_BODY_BYTES

MODERATE_PATH = "/v1/moderate"

_SCHEMAS = "#/components/schemas/"
_REFUSALS = {
    400: "The request is not valid.",
    401: "The token is missing or unknown.",
    403: "The token may not score, or the Host or Origin is another site's.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes, or the request is past another limit.",
    429: "The server is overloaded. Try again after `Retry-After` seconds.",
    503: "Triton cannot be reached, or gave no verdict in time.",
}


class Problem(BaseModel):
    code: int = Field(description="The HTTP status.")
    message: str = Field(description="The cause and the cure.")
    status: str = Field(description="Such as `INVALID_ARGUMENT` or `UNAVAILABLE`.")
    details: list[dict[str, Any]] = Field(default=[], description="Perspective's `errorType`.")


class ErrorResponse(BaseModel):
    """The body of every refusal."""

    error: Problem


@cache
def openapi_document() -> dict[str, Any]:
    models: list[type[BaseModel]] = [
        ModerateRequest,
        ModerateResponse,
        AnalyzeCommentRequest,
        AnalyzeCommentResponse,
        ErrorResponse,
    ]
    _, schemas = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=_SCHEMAS + "{model}",
    )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "madstream API",
            "version": version("madstream"),
            "description": "Checks a text before it is published, with the stream's own model and "
            "policy. It stores nothing. If the server has tokens, send "
            "`Authorization: Bearer TOKEN`.",
        },
        "paths": {
            MODERATE_PATH: _operation(
                "moderate",
                "Score one text or many.",
                (ModerateRequest, ModerateResponse),
                {"texts": ["Lovely morning.", {"id": "42", "text": "you are an idiot"}]},
                ["token"],
            ),
            ANALYZE_PATH: _operation(
                "analyzeComment",
                "Score one comment for a client of the Perspective API.",
                (AnalyzeCommentRequest, AnalyzeCommentResponse),
                {"comment": {"text": "you are an idiot"}, "requestedAttributes": {"INSULT": {}}},
                ["token", "key"],
            ),
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "key": {"type": "apiKey", "in": "query", "name": "key"},
            },
        },
    }


def _operation(
    name: str,
    summary: str,
    models: tuple[type[BaseModel], type[BaseModel]],
    example: dict[str, Any],
    schemes: list[str],
) -> dict[str, Any]:
    def content(model: type[BaseModel], **more: Any) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": _reference(model), **more}}}

    request, response = models
    refusals = {
        str(code): {"description": meaning} | content(ErrorResponse)
        for code, meaning in _REFUSALS.items()
    }
    return {
        "post": {
            "operationId": name,
            "summary": summary,
            "security": [*({scheme: []} for scheme in schemes), {}],
            "requestBody": {"required": True} | content(request, example=example),
            "responses": {"200": {"description": "Scored."} | content(response)} | refusals,
        }
    }


def _reference(model: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _SCHEMAS + model.__name__}


@cache
def openapi_page() -> str:
    template = files("madstream.web.api").joinpath("docs.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(api=openapi_document())
