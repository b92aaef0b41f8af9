"""The agent: read, score, decide. The runtime's loop publishes the results, and then commits."""

import asyncio
import time
from collections.abc import Sequence

import structlog

from madstream.messages.errors import InvalidPost
from madstream.messages.event import Event, RefusedPost
from madstream.stream.event_reader import EventReader
from madstream.stream.policy import Policy
from madstream.stream.routing import Decided, NoPost, Refused, Result, Router
from madstream.stream.runtime import metrics
from madstream.stream.runtime.logs import log_policy_warning
from madstream.stream.runtime.loop import Stage
from madstream.stream.runtime.records import Input, Output
from madstream.stream.runtime.stage import run_stage
from madstream.stream.settings import AgentSettings
from madstream.stream.shadow import Shadow
from madstream.stream.triton.client import TritonClient

log = structlog.get_logger()


def run_agent(settings: AgentSettings) -> None:
    """Run one agent, and end the process when it stops. Raises only for a bad setting."""

    async def run() -> None:
        await run_stage(Agent(settings).stage(), settings)

    asyncio.run(run())


class Agent:
    """Make it inside the event loop."""

    def __init__(self, settings: AgentSettings) -> None:
        self._settings = settings
        self._policy = Policy(settings, log_policy_warning)
        metrics.POLICY_INVALID.set_function(lambda: self._policy.is_stale)
        self._reader = EventReader(settings)
        self._triton = TritonClient(settings)
        self._shadow = Shadow(self._triton, self._policy, settings)

    def stage(self) -> Stage[Result]:
        settings = self._settings
        return Stage(
            "agent",
            settings.input_topics,
            settings.output_topics,
            process=self._moderate,
            route=lambda results, shapes: Router(settings, shapes).route(results),
            on_published=self._count,
            new_partitions=settings.partitions,
            jobs=[self._triton.watch, self._shadow.run, self._policy.watch],
            waiting_for=self._waiting_for,
            progress=lambda: self._triton.requests_scored,
        )

    async def _moderate(self, inputs: Sequence[Input]) -> list[Result]:
        events = await self._reader.read(inputs)
        started = time.perf_counter()
        readable = [event for event in events if isinstance(event, Event)]
        sender = (inputs[0].source.topic, inputs[0].source.partition) if inputs else None
        verdicts = iter(await self._triton.score(readable, sender))
        seconds = time.perf_counter() - started

        results: list[Result] = []
        for received, event in zip(inputs, events, strict=True):
            if isinstance(event, InvalidPost):
                post = event.event if isinstance(event, RefusedPost) else None
                results.append(Refused(received, event, post))
            elif not isinstance(event, Event):
                results.append(NoPost(received, event))
            elif isinstance(verdict := next(verdicts), InvalidPost):
                results.append(Refused(received, verdict, event))
            else:
                results.append(Decided(received, event, self._policy.decide(event, verdict)))
        self._shadow.offer([one for one in results if isinstance(one, Decided)], seconds)
        return results

    def _waiting_for(self) -> str | None:
        if not self._triton.can_score:
            return "Triton"
        return "the Schema Registry" if self._reader.is_waiting else None

    def _count(self, results: Sequence[Result], outputs: Sequence[Output]) -> None:
        dead = {output.received: output.reason for output in outputs if output.reason}
        decided = (one for one in results if isinstance(one, Decided) and one.received not in dead)
        metrics.count_decisions((one.decision, one.received.timestamp) for one in decided)
        others = (one for one in results if isinstance(one, NoPost) and one.received not in dead)
        metrics.count_other_events(one.event for one in others)
        if dead:
            metrics.count_dead_letters((one.value, reason) for one, reason in dead.items())
            log.warning("dead letters", topic=self._settings.dead_topic, count=len(dead))
