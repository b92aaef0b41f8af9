"""The web process: its routes and their guard, and the jobs that follow Triton and the topics."""

import asyncio
import logging
import resource
import ssl
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from madstream.messages.errors import Unavailable
from madstream.stream.kafka.security import kafka_options
from madstream.stream.policy import Policy
from madstream.stream.runtime.logs import log_policy_warning
from madstream.stream.runtime.process import Process, listen
from madstream.stream.tls import tls_context
from madstream.stream.triton.client import TritonClient
from madstream.web.access import Access
from madstream.web.api.routes import ApiRoutes
from madstream.web.api.scoring import Scorer
from madstream.web.replies import MAX_BODY_BYTES, Refusal, reply
from madstream.web.review.follower import Follower
from madstream.web.review.routes import ReviewRoutes
from madstream.web.review.store.database import Store
from madstream.web.settings import WEB_READY, WebSettings

log = structlog.get_logger()

_STATIC = Path(__file__).with_name("static")
_FIRST_PROBE_SECONDS = 2
_DRAIN_SECONDS = 4
_HEADERS = {
    # Trusted Types with no policy: the browser refuses to parse any string as markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def run_web(settings: WebSettings) -> None:
    """Serve, and end the process when that stops. Raises only for a bad setting or store."""
    # Its complaints quote the request line, and so any `?key=`.
    logging.getLogger("aiohttp.server").disabled = True
    kafka_options(settings)  # which raises for a bad file, before the port opens
    # Each connection takes a file, and a few slow clients could use up the usual 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # where there is no hard limit to go up to
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with Store(settings.store) as store:
        asyncio.run(_run(settings, store))


async def _run(settings: WebSettings, store: Store) -> NoReturn:
    triton, follower = TritonClient(settings), Follower(settings, store)
    policy = Policy(settings, log_policy_warning)
    runner = web.AppRunner(
        _application(settings, store, follower, triton, policy),
        access_log=None,
        shutdown_timeout=_DRAIN_SECONDS,
    )
    process = Process("the review page failed")
    await listen(runner, settings.web_host, settings.web_port, "--web", _tls(settings))
    for job in (triton.watch, policy.watch, follower.watch, follower.read, follower.expire):
        process.start(job())
    with suppress(TimeoutError):  # so that whoever waits for the line below gets no 503
        await asyncio.wait_for(triton.wait_until_up(), _FIRST_PROBE_SECONDS)
    log.info(WEB_READY, url=settings.web_url)

    async def finish() -> None:
        await runner.cleanup()
        store.close()

    await process.run(finish)


def _application(
    settings: WebSettings, store: Store, follower: Follower, triton: TritonClient, policy: Policy
) -> web.Application:
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def live(_: web.Request) -> web.Response:
        return reply({})

    async def ready(_: web.Request) -> web.Response:
        scorer.require_triton()
        return reply({})

    async def secure(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    access = Access(settings)
    scorer, bulk_scorer = Scorer(triton, policy, settings), Scorer(triton, policy, settings)
    application = web.Application(middlewares=[_guard(access)], client_max_size=MAX_BODY_BYTES)
    application.on_response_prepare.append(secure)
    application.add_routes(
        [
            *ApiRoutes(scorer, bulk_scorer, access).table(),
            *ReviewRoutes(settings, access, store, follower, triton).table(),
            web.get("/", page),
            web.static("/static", _STATIC),
            web.get("/health/live", live),
            web.get("/health/ready", ready),
        ]
    )
    return application


def _guard(access: Access) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            access.check_site(request)
            return await handler(request)
        except Refusal as refusal:
            return refusal.reply()
        except Unavailable as error:
            if request.writer.output_size:
                raise
            return Refusal(503, f"the page {error}").reply()
        except web.HTTPClientError as error:
            return Refusal(error.status, f"{error.reason}: /docs lists the addresses").reply()
        except ConnectionError:
            raise  # the client has gone
        except Exception:
            log.exception("a request failed", path=request.path)
            if request.writer.output_size:
                raise  # which drops the connection, so that half an export cannot pass for whole
            return Refusal(500, "the server failed: its log has the cause").reply()

    return guard


def _tls(settings: WebSettings) -> ssl.SSLContext | None:
    if not settings.web_cert_file:
        return None
    tls_context(None, settings.web_cert_file, settings.web_key_file)  # which names a bad file
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(settings.web_cert_file, settings.web_key_file)
    return context
