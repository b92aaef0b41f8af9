"""The addresses that the review page calls. Each needs the right to review."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import unquote

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field

from madstream.stream.triton.client import TritonClient
from madstream.web.access import Access, bearer_token
from madstream.web.replies import Refusal, parse, read_body, reply, validate
from madstream.web.review.claims import Claims
from madstream.web.review.export import csv_pieces
from madstream.web.review.follower import Follower
from madstream.web.review.overview import figures, roles
from madstream.web.review.saving import Choice, ReviewSaver
from madstream.web.review.store import views
from madstream.web.review.store.database import Store
from madstream.web.review.store.search import Filters
from madstream.web.settings import WebSettings

_POST = "/review/posts/{key:[0-9a-f]+}"


class Reviewer(NamedTuple):
    name: str
    session: str
    is_named_by_token: bool


class _Page(BaseModel):
    limit: int = Field(ge=1, le=500)


class _Period(BaseModel):
    minutes: int = Field(default=60, ge=60, le=7 * 24 * 60)


class ReviewRoutes:
    def __init__(
        self,
        settings: WebSettings,
        access: Access,
        store: Store,
        follower: Follower,
        triton: TritonClient,
    ) -> None:
        self._access = access
        self._store = store
        self._follower = follower
        self._triton = triton
        self._saver = ReviewSaver(settings, store, follower)
        self._claims = Claims()

    def table(self) -> list[web.RouteDef]:
        return [
            web.route(method, path, self._guarded(handler))
            for method, path, handler in [
                ("GET", "/review/posts", self._list),
                ("GET", _POST, self._post),
                ("POST", _POST + "/claim", self._claim),
                ("DELETE", "/review/claim", self._release),
                ("POST", _POST + "/decision", self._decide),
                ("GET", "/review/overview", self._overview),
                ("GET", "/review/export.csv", self._export),
            ]
        ]

    def _guarded(
        self, handler: Callable[[web.Request, Reviewer], Awaitable[web.StreamResponse]]
    ) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            named = self._access.require("review", bearer_token(request))
            typed = unquote(request.headers.get("Madstream-Reviewer", "")).strip()[:100]
            session = request.headers.get("Madstream-Session", "")[:100]
            reviewer = Reviewer(named or typed or "moderator", session, bool(named))
            return await handler(request, reviewer)

        return guarded

    async def _list(self, request: web.Request, reviewer: Reviewer) -> web.Response:
        query = dict(request.query)
        limit = validate(_Page, {"limit": query.pop("limit", 50)}).limit
        view = await asyncio.to_thread(views.view, self._store, validate(Filters, query), limit)
        for card in view["posts"]:
            card["rival"] = self._claims.rival(card["key"], reviewer.session)
        name = reviewer.name if reviewer.is_named_by_token else None
        return reply(view | {"reviewer": name, "trouble": self._follower.trouble})

    async def _post(self, request: web.Request, _: Reviewer) -> web.Response:
        return reply(await self._saver.card(request.match_info["key"]))

    async def _claim(self, request: web.Request, reviewer: Reviewer) -> web.Response:
        card = await self._saver.card(request.match_info["key"])
        force = "force" in request.query
        rival = self._claims.take(card["key"], reviewer.session, reviewer.name, force)
        return reply({"rival": rival, "revision": card["revision"], "time": card["time"]})

    async def _release(self, _: web.Request, reviewer: Reviewer) -> web.Response:
        self._claims.release(reviewer.session)
        return reply({})

    async def _decide(self, request: web.Request, reviewer: Reviewer) -> web.Response:
        key, choice = request.match_info["key"], parse(Choice, await read_body(request))
        if rival := self._claims.rival(key, reviewer.session):
            raise Refusal(409, f"{rival} has this post open: take it over first")
        return reply(await self._saver.decide(key, choice, reviewer.name))

    async def _overview(self, request: web.Request, _: Reviewer) -> web.Response:
        minutes = validate(_Period, dict(request.query)).minutes
        overview = await asyncio.to_thread(figures, self._store, minutes, time.time())
        overview |= await roles(self._triton, list(self._follower.latest_versions))
        lag = cluster.lag if (cluster := self._follower.cluster) else None
        return reply(overview | {"lag": lag, "trouble": self._follower.trouble})

    async def _export(self, request: web.Request, _: Reviewer) -> web.StreamResponse:
        filters = validate(Filters, dict(request.query))
        numbers = await asyncio.to_thread(views.matching, self._store, filters)
        names = await asyncio.to_thread(views.names, self._store)
        scored = names["label"] + names["category"]
        pieces = csv_pieces(lambda: views.pages(self._store, numbers), scored)
        response = web.StreamResponse(
            headers={
                "Content-Type": "text/csv; charset=utf-8",
                "Content-Disposition": 'attachment; filename="posts.csv"',
            }
        )
        await response.prepare(request)
        while piece := await asyncio.to_thread(next, pieces, b""):
            await response.write(piece)
        return response
