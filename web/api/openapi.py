"""The OpenAPI document of the API, and the page that shows it."""

from collections.abc import Iterable
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import openapi_pydantic as spec
from openapi_pydantic.util import PydanticSchema, construct_open_api_with_schema_class
from pydantic import BaseModel, Field

from madstream.web.api.endpoint import Endpoint
from madstream.web.replies import MAX_BODY_BYTES

_REFUSALS = {
    400: "The request is not valid.",
    401: "The token is missing or unknown.",
    403: "The token may not score, or the Host or Origin is another site's.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes, or the request is past another limit.",
    429: "The server is overloaded. Try again after `Retry-After` seconds.",
    503: "Triton cannot be reached, or gave no verdict in time.",
}
_DESCRIPTION = (
    "Checks a text before it is published, with the stream's own model and policy. It stores "
    "nothing. If the server has tokens, send `Authorization: Bearer TOKEN`."
)


class Problem(BaseModel):
    code: int = Field(description="The HTTP status.")
    message: str = Field(description="The cause and the cure.")
    status: str = Field(description="Such as `INVALID_ARGUMENT` or `UNAVAILABLE`.")
    details: list[dict[str, Any]] = Field(default=[], description="Perspective's `errorType`.")


class ErrorResponse(BaseModel):
    """The body of every refusal."""

    error: Problem


def openapi_document(endpoints: Iterable[Endpoint]) -> dict[str, Any]:
    schemes: dict[str, Any] = {
        "token": {"type": "http", "scheme": "bearer"},
        "key": {"type": "apiKey", "in": "query", "name": "key"},
    }
    outline = spec.OpenAPI(
        openapi="3.1.0",
        info=spec.Info(
            title="madstream API", version=version("madstream"), description=_DESCRIPTION
        ),
        paths={endpoint.path: spec.PathItem(post=_operation(endpoint)) for endpoint in endpoints},
        components=spec.Components(securitySchemes=schemes),
    )
    whole = construct_open_api_with_schema_class(outline)
    return whole.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _operation(endpoint: Endpoint) -> spec.Operation:
    def content(model: type[BaseModel], **more: Any) -> dict[str, spec.MediaType]:
        return {
            "application/json": spec.MediaType(schema=PydanticSchema(schema_class=model), **more)
        }

    answers = {200: ("Scored.", endpoint.response)}
    answers |= {code: (meaning, ErrorResponse) for code, meaning in _REFUSALS.items()}
    schemes = ["token", "key"] if endpoint.takes_key else ["token"]
    return spec.Operation(
        operationId=endpoint.name,
        summary=endpoint.summary,
        security=[*({scheme: []} for scheme in schemes), {}],
        requestBody=spec.RequestBody(
            required=True, content=content(endpoint.request, example=endpoint.example)
        ),
        responses={
            str(code): spec.Response(description=meaning, content=content(model))
            for code, (meaning, model) in answers.items()
        },
    )


def openapi_page(document: dict[str, Any]) -> str:
    template = files("madstream.web.api").joinpath("docs.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(api=document)
