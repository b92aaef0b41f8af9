"""The life of an agent's process: start, stop on a signal, and end at once on a failure."""

import asyncio
import gc
import os
import signal
from collections.abc import Coroutine
from typing import Any, NoReturn

import structlog

from madstream.messages.errors import MadstreamError
from madstream.stream.agent import Agent
from madstream.stream.decoding import Decoder
from madstream.stream.policy import Policy
from madstream.stream.runtime import metrics
from madstream.stream.runtime.faust_app import App
from madstream.stream.runtime.health import Health, Standing, serve
from madstream.stream.runtime.logs import AGENT_READY, SERVING_METRICS
from madstream.stream.runtime.publisher import Publisher
from madstream.stream.settings import AgentSettings
from madstream.stream.shadow import Shadow
from madstream.stream.triton.client import TritonClient

log = structlog.get_logger()

_DRAIN_SECONDS = 8
_LOOK_EVERY_SECONDS = 1


def run_agent(settings: AgentSettings) -> None:
    """Run one agent, and end the process when it stops. Raises only for a bad setting."""
    asyncio.run(_run(settings))


async def _run(settings: AgentSettings) -> NoReturn:
    policy = Policy(settings, lambda cause: log.warning("policy not applied in full", cause=cause))
    app, decoder, triton = App(settings), Decoder(settings), TritonClient(settings)
    health = Health(settings.stuck_seconds)
    address = await serve(health, settings.metrics_host, settings.metrics_port)
    log.info(SERVING_METRICS, address=address)

    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    async def work() -> None:
        publisher = Publisher(settings)
        await publisher.prepare()
        shadow = Shadow(triton, policy, settings)
        _start(shadow.run())
        _attach(Agent(app, decoder, triton, policy, publisher, shadow, settings), app)
        health.start()
        gc.freeze()  # or each full collection walks every module, and holds up the posts
        while True:
            lag = await app.lag()
            metrics.show_lag(lag or {})
            health.observe(_standing(lag, app, decoder, triton, publisher))
            await asyncio.sleep(_LOOK_EVERY_SECONDS)

    _start(work())
    _start(triton.watch())
    await stopping.wait()
    left, _ = await asyncio.wait([_start(app.leave())], timeout=_DRAIN_SECONDS)
    if left:
        log.info("agent stopped")
    else:
        log.warning("agent stopped before Kafka answered; the group may read some posts again")
    os._exit(0)  # Faust's threads would keep the process up


def _attach(agent: Agent, app: App) -> None:
    async def moderate(stream: Any) -> None:
        try:
            await agent.consume(stream)
        except Exception as error:  # Faust would restart the agent, past the batch that it held
            _fail(error)

    async def announce(*_: object, **__: object) -> None:
        held = sorted(app.consumer.assignment())
        log.info(AGENT_READY, partitions=[f"{topic}:{partition}" for topic, partition in held])

    app.agent(app.topic(*app.settings.input_topics))(moderate)
    app.let_go = agent.let_go
    app.on_rebalance_complete.connect(announce, weak=False)
    for job in (app.start(), agent.score(), agent.publish(), app.wait_for_crash()):
        _start(job)


def _standing(
    lag: dict[Any, int] | None,
    app: App,
    decoder: Decoder,
    triton: TritonClient,
    publisher: Publisher,
) -> Standing:
    registry = "the Schema Registry" if decoder.is_waiting else None
    return Standing(
        lag=None if lag is None else sum(lag.values()),
        progress=(app.commits, triton.requests_scored),
        waiting_for=registry if triton.can_score else "Triton",
        rejected=publisher.is_failing,
    )


_tasks: list[asyncio.Task[Any]] = []  # the loop itself keeps only weak references


def _start(job: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Run a job whose failure ends the process."""
    _tasks.append(task := asyncio.create_task(job))
    task.add_done_callback(_fail_if_raised)
    return task


def _fail_if_raised(task: asyncio.Task[Any]) -> None:
    if error := asyncio.CancelledError() if task.cancelled() else task.exception():
        _fail(error)


def _fail(error: BaseException) -> NoReturn:
    log.error(
        "agent failed; the group will read its unacked posts again",
        cause=str(error),
        exc_info=None if isinstance(error, MadstreamError) else error,
    )
    os._exit(1)
