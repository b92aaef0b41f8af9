"""One JSON method of the API. Its route and its part of the OpenAPI document both come of this."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from pydantic import BaseModel

from madstream.web.api.scoring import Scorer


class Endpoint(NamedTuple):
    name: str
    path: str
    summary: str
    request: type[BaseModel]
    response: type[BaseModel]
    example: dict[str, Any]
    answer: Callable[[Scorer, bytes], Awaitable[dict[str, Any]]]
    takes_key: bool = False  # whether the token may also come as Google's clients send theirs
