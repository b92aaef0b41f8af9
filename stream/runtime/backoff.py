"""Wait for a server that is down, ever more slowly."""

import asyncio
import random
from collections.abc import Callable
from typing import TypeVar

import structlog

from madstream.messages.errors import Unavailable

log = structlog.get_logger()

T = TypeVar("T")

_FIRST_SECONDS = 0.1
_LONGEST_SECONDS = 2.0


class Backoff:
    """The waits of one outage."""

    def __init__(self) -> None:
        self._seconds = _FIRST_SECONDS

    @property
    def has_waited(self) -> bool:
        return self._seconds > _FIRST_SECONDS

    async def wait(self) -> None:
        """Each wait is cut short at random, so that agents do not all come back together."""
        await asyncio.sleep(self._seconds * random.uniform(0.5, 1))
        self._seconds = min(2 * self._seconds, _LONGEST_SECONDS)

    async def until_available(self, server: str, call: Callable[[], T]) -> T:
        """Run a blocking call on a thread, again and again while it raises Unavailable."""
        while True:
            try:
                return await asyncio.to_thread(call)
            except Unavailable as error:
                log.warning(f"waiting for {server}", cause=str(error))
            await self.wait()
