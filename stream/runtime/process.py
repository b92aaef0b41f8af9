"""The life of a server's process: listen, stop on a signal, and end at once on a failure."""

import asyncio
import gc
import os
import signal
import ssl
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NoReturn

import structlog
from aiohttp import web

from madstream.messages.errors import MadstreamError

log = structlog.get_logger()


class Process:
    """Make it inside the event loop. `failure` is the log's line when a job fails."""

    def __init__(self, failure: str) -> None:
        self._failure = failure
        self._tasks: list[asyncio.Task[Any]] = []  # the loop itself keeps only weak references
        self._stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)

    def start(self, job: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run a job whose failure ends the process."""
        self._tasks.append(task := asyncio.create_task(job))
        task.add_done_callback(self._fail_if_raised)
        return task

    async def run(self, finish: Callable[[], Awaitable[object]]) -> NoReturn:
        """Wait for a signal, and end the process after `finish`."""
        gc.freeze()  # or each full collection walks every module, and holds up the posts
        await self._stopping.wait()
        await finish()
        os._exit(0)  # threads that wait for Kafka would keep the process up

    def fail(self, error: BaseException) -> NoReturn:
        is_known = isinstance(error, MadstreamError)
        log.error(self._failure, cause=str(error), exc_info=None if is_known else error)
        os._exit(1)

    def _fail_if_raised(self, task: asyncio.Task[Any]) -> None:
        if error := asyncio.CancelledError() if task.cancelled() else task.exception():
            self.fail(error)


async def listen(
    runner: web.AppRunner, host: str, port: int, flags: str, tls: ssl.SSLContext | None = None
) -> None:
    """`flags` is how the flags for the host and the port begin."""
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
    except OSError as error:
        raise MadstreamError(
            f"cannot listen on {host}:{port} ({error.strerror}): "
            f"stop what uses the port, or change {flags}-host or {flags}-port"
        ) from None
