"""Whether an agent is live and ready, and the HTTP server that says so and gives the metrics."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from madstream.stream.runtime import metrics
from madstream.stream.runtime.process import listen


@dataclass(frozen=True)
class Standing:
    """One look at a running agent."""

    lag: int | None  # None out of the group, or out of a broker's reach
    progress: object  # changes whenever work gets done
    waiting_for: str | None  # a server whose outage a restart would not mend
    rejected: bool  # whether the broker refuses the outputs, or does not ack them


class Health:
    def __init__(self, stuck_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._stuck_seconds = stuck_seconds
        self._clock = clock
        self._standing: Standing | None = None
        self._last_well: float | None = None

    def start(self) -> None:
        """Start the clock. Until now the agent waits for its first broker, and is not stuck."""
        self._last_well = self._clock()

    def observe(self, now: Standing) -> None:
        moved = self._standing is not None and now.progress != self._standing.progress
        if now.lag is not None and (moved or now.lag == 0 or now.waiting_for):
            self._last_well = self._clock()
        self._standing = now

    def why_stuck(self) -> str | None:
        if self._last_well is None or self._clock() - self._last_well < self._stuck_seconds:
            return None
        return f"no progress for {self._clock() - self._last_well:.0f} seconds"

    def why_not_ready(self) -> str | None:
        if self._standing is None or self._standing.lag is None:
            return "waiting for Kafka or for the consumer group"
        if self._standing.waiting_for:
            return f"waiting for {self._standing.waiting_for}"
        return "Kafka does not take the outputs" if self._standing.rejected else self.why_stuck()


async def serve(health: Health, host: str, port: int) -> str:
    """Serve on the agent's own event loop, so that a blocked one fails too. Return the address."""

    def check(path: str, complaint: Callable[[], str | None]) -> web.RouteDef:
        async def answer(_: web.Request) -> web.Response:
            cause = complaint()
            return web.Response(status=503 if cause else 200, text=f"{cause or 'ok'}\n")

        return web.get(path, answer)

    metrics.LIVE.set_function(lambda: not health.why_stuck())
    metrics.READY.set_function(lambda: not health.why_not_ready())
    site = web.Application()
    site.add_routes(
        [
            web.get("/metrics", make_aiohttp_handler()),
            check("/health/live", health.why_stuck),
            check("/health/ready", health.why_not_ready),
        ]
    )
    runner = web.AppRunner(site, access_log=None)
    await listen(runner, host, port, "--metrics")
    return f"{host}:{runner.addresses[0][1]}"
