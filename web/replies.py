"""JSON in and out, and the one shape of every refusal, which is that of Google's APIs."""

import asyncio
import json
from collections.abc import Callable
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from madstream.messages.errors import describe
from madstream.messages.jsontext import encode_json

M = TypeVar("M", bound=BaseModel)

# A text at the length limit takes up to 1.2 MB as escaped JSON.
MAX_BODY_BYTES = 2 * 2**20

_BODY_SECONDS = 30
_MESSAGE_CHARACTERS = 500
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    409: "ABORTED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_HEADERS = {
    401: {"WWW-Authenticate": 'Bearer realm="madstream"'},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


class Refusal(Exception):
    """Ends a request with this status. The message goes to the client, and never to the log."""

    def __init__(self, code: int, message: str, details: dict[str, Any] | None = None) -> None:
        self.code, self.message, self.details = code, message[:_MESSAGE_CHARACTERS], details

    @property
    def document(self) -> dict[str, Any]:
        status = _STATUSES.get(self.code, "INVALID_ARGUMENT")
        error = {"code": self.code, "message": self.message, "status": status}
        return {"error": error | ({"details": [self.details]} if self.details else {})}

    def reply(self) -> web.Response:
        response = reply(self.document, self.code)
        response.headers.update(_HEADERS.get(self.code, {}))
        return response


def reply(document: Any, status: int = 200) -> web.Response:
    body = encode_json(document)
    return web.Response(body=body, status=status, content_type="application/json", charset="utf-8")


async def read_body(request: web.Request, hold: Callable[[int], object] = bool) -> bytes:
    """`hold` is told the size so far, as each piece arrives."""
    too_large = Refusal(413, f"the body is over {MAX_BODY_BYTES:,} bytes: send fewer texts at once")
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for piece in request.content.iter_any():
                body += piece
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
                hold(len(body))
        return bytes(body)
    except TimeoutError:
        raise Refusal(408, f"the body did not arrive in {_BODY_SECONDS} seconds") from None
    except web.RequestPayloadError:
        raise Refusal(400, "the body is cut short, or is not in its Content-Encoding") from None


def parse(kind: type[M], body: bytes) -> M:
    """Read JSON with Python's parser, since pydantic's refuses half an emoji."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        raise Refusal(400, "the body is not valid JSON in UTF-8") from None
    return validate(kind, document)


def validate(kind: type[M], document: Any) -> M:
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        raise Refusal(400, describe(error)) from None
