"""The life of an agent's process: start, stop on a signal, and end at once on a failure."""

import asyncio
import os
import signal
from typing import Any, NoReturn

import structlog

from madstream.models.errors import MadstreamError
from madstream.stream.agent import Agent
from madstream.stream.faust_app import create_app
from madstream.stream.logs import AGENT_READY
from madstream.stream.policy import Policy
from madstream.stream.routing import Router
from madstream.stream.settings import AgentSettings
from madstream.stream.topics import TopicShape, ensure_topics
from madstream.stream.triton import TritonClient

log = structlog.get_logger()

_DRAIN_SECONDS = 8


def run_agent(settings: AgentSettings) -> None:
    """Run one agent, and end the process when it stops.

    The end is a hard exit: Faust's own shutdown waits without a deadline for unacked inputs.
    """
    policy = Policy(settings, lambda cause: log.warning("policy not applied in full", cause=cause))
    topics = ensure_topics(
        settings.brokers, settings.input_topic, settings.partitions, settings.output_topics
    )
    asyncio.run(_run(settings, policy, topics))


async def _run(settings: AgentSettings, policy: Policy, topics: dict[str, TopicShape]) -> NoReturn:
    app = create_app(settings, topics)
    agent = Agent(app, TritonClient(settings.triton), policy, Router(settings, topics), settings)
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    @app.agent(app.topic(settings.input_topic))
    async def moderate(stream: Any) -> None:
        try:
            await agent.consume(stream)
        except Exception as error:  # Faust would restart the agent, past the batch that it held
            _fail(error)

    async def announce(*_: object, **__: object) -> None:
        partitions = sorted(tp.partition for tp in app.consumer.assignment())
        log.info(AGENT_READY, topic=settings.input_topic, partitions=partitions)

    app.on_rebalance_complete.connect(announce)
    tasks = [
        asyncio.create_task(job) for job in (app.start(), agent.publish(), app.wait_for_crash())
    ]
    for task in tasks:
        task.add_done_callback(_fail_if_raised)

    await stopping.wait()
    drained, _ = await asyncio.wait([asyncio.create_task(app.stop())], timeout=_DRAIN_SECONDS)
    if drained:
        _fail_if_raised(drained.pop())
        log.info("agent stopped")
    else:
        log.warning("agent stopped with posts in flight; the group will read them again")
    os._exit(0)


def _fail_if_raised(task: asyncio.Task[None]) -> None:
    if error := asyncio.CancelledError() if task.cancelled() else task.exception():
        _fail(error)


def _fail(error: BaseException) -> NoReturn:
    log.error(
        "agent failed; the group will read its unacked posts again",
        cause=str(error),
        exc_info=None if isinstance(error, MadstreamError) else error,
    )
    os._exit(1)
