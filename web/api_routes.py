"""The addresses of the HTTP API."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiohttp import web

from madstream.web import batch
from madstream.web.access import Access, bearer_token
from madstream.web.discovery import DISCOVERY_PATH, VERSION, discovery_document
from madstream.web.moderate import moderate
from madstream.web.openapi import MODERATE_PATH, openapi_document, openapi_page
from madstream.web.perspective import ANALYZE_PATH, analyze, api_key
from madstream.web.replies import Refusal, read_body, reply
from madstream.web.scoring import Scorer

# Each may hold a body of the largest size.
_MOST_REQUESTS = 256


class ApiRoutes:
    def __init__(self, scorer: Scorer, access: Access) -> None:
        self._scorer = scorer
        self._access = access
        self._requests = 0

    def table(self) -> list[web.RouteDef]:
        return [
            web.post(MODERATE_PATH, self._moderate),
            web.post(ANALYZE_PATH, self._analyze),
            web.post(batch.BATCH_PATH, self._batch),
            web.get(DISCOVERY_PATH, _discovery),
            web.get("/openapi.json", _openapi),
            web.get("/docs", _docs),
        ]

    async def _moderate(self, request: web.Request) -> web.Response:
        self._access.require("score", bearer_token(request))
        with self._admitted():
            return reply(await moderate(self._scorer, await read_body(request)))

    async def _analyze(self, request: web.Request) -> web.Response:
        self._access.require("score", _google_token(request))
        with self._admitted():
            return reply(await analyze(self._scorer, await read_body(request)))

    async def _batch(self, request: web.Request) -> web.Response:
        """A client with an API key puts it in each call, and not on the envelope."""

        async def answer(call: batch.Call) -> dict[str, Any] | Refusal:
            try:
                token = api_key(call.query, call.headers) or _google_token(request)
                self._access.require("score", token)
                if call.path != ANALYZE_PATH:
                    raise Refusal(404, f"a batch can call only {ANALYZE_PATH}")
                return await analyze(self._scorer, call.body)
            except Refusal as refusal:
                return refusal

        with self._admitted():
            calls = batch.unpack(request.headers.get("Content-Type", ""), await read_body(request))
            return batch.pack(calls, await asyncio.gather(*map(answer, calls)))

    @contextmanager
    def _admitted(self) -> Iterator[None]:
        if self._requests >= _MOST_REQUESTS:
            raise Refusal(429, "too many requests are under way: try again in a second")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1


def _google_token(request: web.Request) -> str | None:
    return api_key(request.query, request.headers) or bearer_token(request)


async def _discovery(request: web.Request) -> web.Response:
    if request.query.get("version", VERSION) != VERSION:
        raise Refusal(404, f"there is only the version {VERSION}")
    # Behind a proxy that ends TLS, `http` would have the client send its key in the clear.
    is_secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
    return reply(discovery_document(f"{'https' if is_secure else 'http'}://{request.host}"))


async def _openapi(_: web.Request) -> web.Response:
    return reply(openapi_document())


async def _docs(_: web.Request) -> web.Response:
    return web.Response(text=openapi_page(), content_type="text/html")
