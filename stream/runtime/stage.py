"""Run a stage as a process: its loop on Faust, with health checks and metrics."""

import asyncio
from functools import partial
from typing import Any, NoReturn

import structlog

from madstream.stream.kafka.topics import ensure_topics
from madstream.stream.runtime import metrics
from madstream.stream.runtime.faust_app import App
from madstream.stream.runtime.health import Health, Standing, serve
from madstream.stream.runtime.logs import SERVING_METRICS
from madstream.stream.runtime.loop import Loop, Stage
from madstream.stream.runtime.process import Process
from madstream.stream.runtime.publisher import Publisher
from madstream.stream.runtime.settings import StageSettings

log = structlog.get_logger()

_DRAIN_SECONDS = 8
_LOOK_EVERY_SECONDS = 1


async def run_stage(stage: Stage[Any], settings: StageSettings) -> NoReturn:
    """End the process when the stage stops. Raises only for a bad setting."""
    app, health = App(settings), Health(settings.stuck_seconds)
    address = await serve(health, settings.metrics_host, settings.metrics_port)
    log.info(SERVING_METRICS, address=address)
    process = Process(f"{stage.name} failed; the group will read its unacked posts again")
    topics = stage.input_topics, stage.new_partitions, stage.output_topics
    publisher = Publisher(settings, partial(ensure_topics, settings, *topics))

    async def work() -> NoReturn:
        await publisher.prepare()
        _attach(stage, Loop(stage, app, publisher), app, process)
        health.start()
        while True:
            lag = await app.lag()
            metrics.show_lag(lag or {})
            behind = None if lag is None else sum(lag.values())
            progress = app.commits, stage.progress()
            health.observe(Standing(behind, progress, stage.waiting_for(), publisher.is_failing))
            await asyncio.sleep(_LOOK_EVERY_SECONDS)

    async def leave() -> None:
        if (await asyncio.wait([process.start(app.leave())], timeout=_DRAIN_SECONDS))[0]:
            log.info(f"{stage.name} stopped")
        else:
            log.warning(
                f"{stage.name} stopped before Kafka answered; the group may read some posts again"
            )

    for job in (work, *stage.jobs):
        process.start(job())
    await process.run(leave)


def _attach(stage: Stage[Any], loop: Loop[Any], app: App, process: Process) -> None:
    async def consume(stream: Any) -> None:
        try:
            await loop.consume(stream)
        except Exception as error:  # Faust would restart it, past the batch that it held
            process.fail(error)

    async def announce(*_: object, **__: object) -> None:
        held = [f"{topic}:{partition}" for topic, partition in sorted(app.consumer.assignment())]
        log.info(f"{stage.name} ready", partitions=held)

    app.agent(app.topic(*stage.input_topics))(consume)
    app.let_go = loop.let_go
    app.on_rebalance_complete.connect(announce, weak=False)
    for job in (app.start(), loop.process(), loop.publish(), app.wait_for_crash()):
        process.start(job)
