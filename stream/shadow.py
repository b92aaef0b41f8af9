"""Score a sample of the traffic with the shadow as well, and publish how the two compare."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, Literal, NoReturn, Self

import structlog
from aiokafka.errors import KafkaError
from pydantic import BaseModel, ConfigDict, Field

from madstream.messages.errors import MadstreamError
from madstream.messages.jsontext import encode_json
from madstream.messages.verdict import Label, Verdict
from madstream.models.roles import Candidate
from madstream.stream.kafka.aiokafka_clients import new_producer
from madstream.stream.kafka.topics import ensure_topics
from madstream.stream.policy import Policy
from madstream.stream.routing import Scored
from madstream.stream.settings import AgentSettings
from madstream.stream.triton.client import TritonClient

log = structlog.get_logger()

_EXAMPLES = 3
_EXCERPT = 200
_PAUSE_SECONDS = 30


class Opinion(BaseModel):
    label: Label
    flagged: bool
    abuse: float

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        abuse = round(1 - verdict.scores.normal, 4)
        return cls(label=verdict.label, flagged=verdict.flagged, abuse=abuse)


class Disagreement(BaseModel):
    id: str
    text: str = Field(description=f"The post's first {_EXCERPT} characters.")
    live: Opinion
    shadow: Opinion


class Side(BaseModel):
    version: int
    flagged: int = 0
    seconds: float | None = Field(default=None, description="Null where the shadow failed.")


class Comparison(BaseModel):
    """How the live version and the shadow scored one batch."""

    model_config = ConfigDict(serialize_by_alias=True)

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
        self._taken: asyncio.Queue[tuple[Candidate, Sequence[Scored], float]] = asyncio.Queue()

    def offer(self, batch: Sequence[Scored], seconds: float) -> None:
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

    async def _compare(self, shadow: Candidate, batch: Sequence[Scored], took: float) -> Comparison:
        texts = [one.post.text for one in batch]
        started = time.perf_counter()
        verdicts = await self._triton.score_on(shadow, texts)
        seconds = time.perf_counter() - started
        flagged = sum(one.verdict.flagged for one in batch)
        live = Side(version=batch[0].verdict.model.version, flagged=flagged, seconds=took)
        if verdicts is None:
            return Comparison(posts=len(batch), live=live, shadow=Side(version=shadow.version))

        verdicts = list(map(self._policy.apply, texts, verdicts))
        pairs = list(zip(batch, verdicts, strict=True))
        differing = [
            (one, other)
            for one, other in pairs
            if (one.verdict.label, one.verdict.flagged) != (other.label, other.flagged)
        ]
        differing.sort(key=lambda pair: -abs(pair[0].verdict.scores.normal - pair[1].scores.normal))
        flagged = sum(verdict.flagged for verdict in verdicts)
        return Comparison(
            posts=len(batch),
            live=live,
            shadow=Side(version=shadow.version, flagged=flagged, seconds=seconds),
            same_label=sum(one.verdict.label == other.label for one, other in pairs),
            same_flag=sum(one.verdict.flagged == other.flagged for one, other in pairs),
            disagreements=[
                Disagreement(
                    id=one.post.id[:_EXCERPT],
                    text=one.post.text[:_EXCERPT],
                    live=Opinion.of(one.verdict),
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
