"""Score a sample of the traffic with the shadow as well, and publish how the two compare."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, Literal, NoReturn, Self

import structlog
from aiokafka.errors import KafkaError
from pydantic import BaseModel, Field

from madstream.messages.decision import Decision
from madstream.messages.errors import MadstreamError
from madstream.messages.jsontext import encode_json
from madstream.messages.verdict import Name
from madstream.models.roles import Candidate
from madstream.stream.kafka.aiokafka_clients import new_producer
from madstream.stream.kafka.topics import ensure_topics
from madstream.stream.policy import Policy
from madstream.stream.routing import Decided
from madstream.stream.settings import AgentSettings
from madstream.stream.triton.client import TritonClient

log = structlog.get_logger()

_EXAMPLES = 3
_EXCERPT = 200
_PAUSE_SECONDS = 30


class Opinion(BaseModel):
    label: Name
    flagged: bool
    abuse: float

    @classmethod
    def of(cls, decision: Decision) -> Self:
        return cls(label=decision.label, flagged=decision.flagged, abuse=decision.abuse)


class Disagreement(BaseModel):
    id: str
    text: str = Field(description=f"The post's first {_EXCERPT} characters.")
    live: Opinion
    shadow: Opinion


class Side(BaseModel):
    version: int
    flagged: int = 0
    seconds: float | None = Field(default=None, description="Null where the shadow failed.")


class Comparison(BaseModel, serialize_by_alias=True):
    """How the live version and the shadow scored one batch."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    posts: int
    live: Side
    shadow: Side
    same_label: int = 0
    same_flag: int = 0
    disagreements: list[Disagreement] = Field(default=[], description="The widest few.")


class Shadow:
    """Takes whole batches, so that both versions are timed on the same request.

    It holds one batch at a time and passes over the others, and nothing waits for it.
    """

    def __init__(self, triton: TritonClient, policy: Policy, settings: AgentSettings) -> None:
        self._triton = triton
        self._policy = policy
        self._settings = settings
        self._producer: Any = None
        self._credit = 0.0  # posts that are due to the sample
        self._is_idle = False
        self._taken: asyncio.Queue[tuple[Candidate, Sequence[Decided], float]] = asyncio.Queue()

    def offer(self, batch: Sequence[Decided], seconds: float) -> None:
        """`seconds` is how long the live version took."""
        roles = self._triton.roles
        shadow = roles.candidate if roles else None
        if not shadow or shadow.mode != "shadow":
            self._credit = 0
            return
        self._credit = min(0, self._credit) + len(batch) * shadow.percent / 100
        if batch and self._credit > 0 and self._is_idle:
            self._credit -= len(batch)
            self._is_idle = False
            self._taken.put_nowait((shadow, batch, seconds))

    async def run(self) -> NoReturn:
        while True:
            self._is_idle = True
            comparison = await self._compare(*await self._taken.get())
            try:
                await self._publish(comparison)
            except (KafkaError, MadstreamError) as error:
                log.warning("the shadow's figures were not published", cause=str(error))
                if self._producer:
                    await self._producer.stop()
                self._producer = None
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _compare(
        self, shadow: Candidate, batch: Sequence[Decided], took: float
    ) -> Comparison:
        events = [one.event for one in batch]
        started = time.perf_counter()
        verdicts = await self._triton.score_on(shadow, [event.shown for event in events])
        seconds = time.perf_counter() - started
        flagged = sum(one.decision.flagged for one in batch)
        live = Side(version=batch[0].decision.model.version, flagged=flagged, seconds=took)
        if verdicts is None:
            return Comparison(posts=len(batch), live=live, shadow=Side(version=shadow.version))

        pairs = list(zip(batch, map(self._policy.decide, events, verdicts), strict=True))
        differing = [
            (one, other)
            for one, other in pairs
            if (one.decision.label, one.decision.flagged) != (other.label, other.flagged)
        ]
        differing.sort(key=lambda pair: -abs(pair[0].decision.abuse - pair[1].abuse))
        flagged = sum(other.flagged for _, other in pairs)
        return Comparison(
            posts=len(batch),
            live=live,
            shadow=Side(version=shadow.version, flagged=flagged, seconds=seconds),
            same_label=sum(one.decision.label == other.label for one, other in pairs),
            same_flag=sum(one.decision.flagged == other.flagged for one, other in pairs),
            disagreements=[
                Disagreement(
                    id=one.event.id[:_EXCERPT],
                    text=one.event.shown[:_EXCERPT],
                    live=Opinion.of(one.decision),
                    shadow=Opinion.of(other),
                )
                for one, other in differing[:_EXAMPLES]
            ],
        )

    async def _publish(self, comparison: Comparison) -> None:
        topic = self._settings.shadow_topic
        if self._producer is None:
            await asyncio.to_thread(ensure_topics, self._settings, [topic], 1)
            self._producer = new_producer(self._settings)
            await self._producer.start()
        await self._producer.send_and_wait(topic, encode_json(comparison.model_dump()))
