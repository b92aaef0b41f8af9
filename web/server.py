"""The life of the web process: listen, follow the topics, and stop on a signal or a failure."""

import asyncio
import gc
import logging
import os
import resource
import signal
import ssl
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from madstream.messages.errors import MadstreamError, Unavailable
from madstream.stream.kafka.security import kafka_options, tls_context
from madstream.stream.policy import Policy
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
    runner = web.AppRunner(
        _application(settings, store, follower, triton),
        access_log=None,
        shutdown_timeout=_DRAIN_SECONDS,
    )
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await _listen(runner, settings)
    jobs = [stopping.wait, triton.watch, follower.watch, follower.read, follower.expire]
    tasks = [asyncio.create_task(job()) for job in jobs]
    with suppress(TimeoutError):  # so that whoever waits for the line below gets no 503
        await asyncio.wait_for(triton.wait_until_up(), _FIRST_PROBE_SECONDS)
    gc.freeze()  # or each full collection walks every module, and holds up a request
    log.info(WEB_READY, url=settings.web_url)

    (first, *_), _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    if error := first.exception():
        known = isinstance(error, MadstreamError)
        log.error("the review page failed", cause=str(error), exc_info=None if known else error)
    await runner.cleanup()
    store.close()
    os._exit(1 if error else 0)  # a thread that waits for Kafka would keep the process up


def _application(
    settings: WebSettings, store: Store, follower: Follower, triton: TritonClient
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
    policy = Policy(settings, lambda cause: log.warning("policy not applied in full", cause=cause))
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


async def _listen(runner: web.AppRunner, settings: WebSettings) -> None:
    await runner.setup()
    site = web.TCPSite(runner, settings.web_host, settings.web_port, ssl_context=_tls(settings))
    try:
        await site.start()
    except OSError as error:
        raise MadstreamError(
            f"cannot listen on {settings.web_host}:{settings.web_port} ({error.strerror}): "
            "stop what uses the port, or change --web-host or --web-port"
        ) from None


def _tls(settings: WebSettings) -> ssl.SSLContext | None:
    if not settings.web_cert_file:
        return None
    tls_context(None, settings.web_cert_file, settings.web_key_file)  # which names a bad file
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(settings.web_cert_file, settings.web_key_file)
    return context
