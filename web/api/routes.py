"""The addresses of the HTTP API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiohttp import web

from madstream.web.access import Access, bearer_token
from madstream.web.api import google_batch
from madstream.web.api.discovery import DISCOVERY_PATH, VERSION, discovery_document
from madstream.web.api.endpoint import Endpoint
from madstream.web.api.moderate import MODERATE
from madstream.web.api.openapi import openapi_document, openapi_page
from madstream.web.api.perspective import ANALYZE, analyze, api_key
from madstream.web.api.scoring import Scorer
from madstream.web.replies import Refusal, read_body, reply

ENDPOINTS = (MODERATE, ANALYZE)
# Past this a body is a bulk request's. Those share their limits only with each other.
_SMALL_BYTES = 32 * 1024
_BULK_BYTES = 256 * 2**20  # held by all of them together
_CALLS_AT_ONCE = 8  # of one batch


class ApiRoutes:
    def __init__(self, scorer: Scorer, bulk_scorer: Scorer, access: Access) -> None:
        self._scorer = scorer
        self._bulk_scorer = bulk_scorer
        self._access = access
        self._bulk_bytes = 0

    def table(self) -> list[web.RouteDef]:
        document = openapi_document(ENDPOINTS)
        page = openapi_page(document)

        async def openapi(_: web.Request) -> web.Response:
            return reply(document)

        async def docs(_: web.Request) -> web.Response:
            return web.Response(text=page, content_type="text/html")

        return [
            *(web.post(one.path, partial(self._answer, one)) for one in ENDPOINTS),
            web.post(google_batch.BATCH_PATH, self._batch),
            web.get(DISCOVERY_PATH, _discovery),
            web.get("/openapi.json", openapi),
            web.get("/docs", docs),
        ]

    async def _answer(self, endpoint: Endpoint, request: web.Request) -> web.Response:
        token = _google_token(request) if endpoint.takes_key else bearer_token(request)
        self._access.require("score", token)
        async with self._admitted(request) as (scorer, body):
            return reply(await endpoint.answer(scorer, body))

    async def _batch(self, request: web.Request) -> web.Response:
        """A client with an API key puts it in each call, and not on the envelope."""
        turns = asyncio.Semaphore(_CALLS_AT_ONCE)

        async def answer(call: google_batch.Call) -> dict[str, Any] | Refusal:
            try:
                token = api_key(call.query, call.headers) or _google_token(request)
                self._access.require("score", token)
                if call.path != ANALYZE.path:
                    raise Refusal(404, f"a batch can call only {ANALYZE.path}")
                async with turns:
                    return await analyze(scorer, call.body)
            except Refusal as refusal:
                return refusal

        async with self._admitted(request) as (scorer, body):
            calls = google_batch.unpack(request.headers.get("Content-Type", ""), body)
            return google_batch.pack(calls, await asyncio.gather(*map(answer, calls)))

    @asynccontextmanager
    async def _admitted(self, request: web.Request) -> AsyncIterator[tuple[Scorer, bytes]]:
        """Count the bytes that have arrived, so that a slow sender holds only what it has sent."""
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            if size > _SMALL_BYTES:
                self._bulk_bytes, held = self._bulk_bytes + size - held, size
                if self._bulk_bytes > _BULK_BYTES:
                    raise Refusal(429, "too many large requests are under way: try again")

        try:
            body = await read_body(request, hold)
            yield self._bulk_scorer if held else self._scorer, body
        finally:
            self._bulk_bytes -= held


def _google_token(request: web.Request) -> str | None:
    return api_key(request.query, request.headers) or bearer_token(request)


async def _discovery(request: web.Request) -> web.Response:
    if request.query.get("version", VERSION) != VERSION:
        raise Refusal(404, f"there is only the version {VERSION}")
    # Behind a proxy that ends TLS, `http` would have the client send its key in the clear.
    is_secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
    return reply(discovery_document(f"{'https' if is_secure else 'http'}://{request.host}"))
