"""The agent: decode, score, decide, publish, ack."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, NoReturn, cast

import structlog
from faust import Stream

from madstream.messages.errors import InvalidPost
from madstream.messages.event import OverlongPost, Post
from madstream.messages.outputs import Headers, Source
from madstream.stream.decoding import Decoder
from madstream.stream.policy import Policy
from madstream.stream.routing import Input, Refused, Scored
from madstream.stream.runtime import metrics
from madstream.stream.runtime.batching import Batch, Batches
from madstream.stream.runtime.faust_app import App, Event
from madstream.stream.runtime.publisher import Publisher
from madstream.stream.settings import PipelineSettings
from madstream.stream.shadow import Shadow
from madstream.stream.triton.client import TritonClient

log = structlog.get_logger()

_SCORING_GRACE_SECONDS = 3
_PUBLISHING_GRACE_SECONDS = 3


class Agent:
    """Moves each input to its outputs at least once, in its partition's order.

    1. `consume` takes the stream in, and `score` starts batches of it, several at a time.
    2. `publish` takes the scored batches in each partition's order, and sends their outputs.
    3. It waits until the broker has acked every one of them.
    4. Only then does it ack the inputs, which lets Faust commit their offsets.

    A step whose server is down waits for it. No loop catches an error: one that fails ends
    the process, and the group reads everything unacked again.
    """

    def __init__(
        self,
        app: App,
        decoder: Decoder,
        triton: TritonClient,
        policy: Policy,
        publisher: Publisher,
        shadow: Shadow,
        settings: PipelineSettings,
    ):
        self._app = app
        self._decoder = decoder
        self._triton = triton
        self._policy = policy
        self._publisher = publisher
        self._shadow = shadow
        self._settings = settings
        self._waiting: list[Event] = []
        self._batches: Batches[Event, list[Scored | Refused]] = Batches()
        self._arrived, self._scored = asyncio.Event(), asyncio.Event()
        self._publishing = asyncio.Lock()

    async def consume(self, stream: Stream[Any]) -> None:
        """The app stops fetching while too many inputs are unacked."""
        async for events in self._app.arrivals(stream):
            self._waiting += events
            self._arrived.set()

    async def score(self) -> NoReturn:
        """A batch is whatever has arrived by the time that there is room for one."""
        size = self._settings.batch_size
        while True:
            await self._arrived.wait()
            while len(busy := self._batches.scoring_short) >= self._settings.batches_in_flight:
                await asyncio.wait(busy, return_when=asyncio.FIRST_COMPLETED)
            taken, self._waiting = self._waiting[:size], self._waiting[size:]
            if not self._waiting:
                self._arrived.clear()
            for events in self._batches.cut([event for event in taken if self._app.holds(event)]):
                metrics.BATCH_SIZE.observe(len(events))
                scoring = asyncio.create_task(self._score(events))
                scoring.add_done_callback(lambda _: self._scored.set())
                self._batches.add(Batch(events, scoring))

    async def _score(self, events: Sequence[Event]) -> list[Scored | Refused]:
        inputs = [_input(event) for event in events if event.message.value is not None]
        posts = await self._decoder.decode(inputs)
        started = time.perf_counter()
        readable = [post for post in posts if isinstance(post, Post)]
        outcomes = iter(await self._triton.score(readable, sender=events[0].message.tp))
        seconds = time.perf_counter() - started
        results: list[Scored | Refused] = []
        for received, post in zip(inputs, posts, strict=True):
            if isinstance(post, InvalidPost):
                overlong = post.post if isinstance(post, OverlongPost) else None
                results.append(Refused(received, post, overlong))
            elif isinstance(outcome := next(outcomes), InvalidPost):
                results.append(Refused(received, outcome, post))
            else:
                results.append(Scored(received, post, self._policy.apply(post.text, outcome)))
        self._shadow.offer([one for one in results if isinstance(one, Scored)], seconds)
        return results

    async def publish(self) -> NoReturn:
        while True:
            await self._scored.wait()
            self._scored.clear()
            async with self._publishing:
                ready = self._batches.take_ready()
                await self._publish([batch for batch in ready if self._app.holds(batch.events[0])])

    async def _publish(self, batches: Sequence[Batch[Event, list[Scored | Refused]]]) -> None:
        results = [result for batch in batches for result in batch.scoring.result()]
        outputs = await self._publisher.publish(results) if results else []
        self._app.finish([event for batch in batches for event in batch.events])
        metrics.count_published(results, outputs)
        if dead := sum(output.reason is not None for output in outputs):
            log.warning("dead letters", topic=self._settings.dead_topic, count=dead)

    async def let_go(self) -> None:
        """Before a rebalance or a stop, finish what is soon finished, and give up the rest.

        A batch that is being sent gets longer, since giving it up would duplicate it.
        """
        with suppress(TimeoutError):
            await asyncio.wait_for(self._app.wait_for_acks(), _SCORING_GRACE_SECONDS)
        async with AsyncExitStack() as between_batches:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PUBLISHING_GRACE_SECONDS):
                    await between_batches.enter_async_context(self._publishing)
            if count := self._app.give_up_unacked():
                log.warning("posts given up; the group will read them again", count=count)
            for scoring in self._batches.scoring:
                scoring.cancel()


def _input(event: Event) -> Input:
    message = event.message
    source = Source(topic=message.topic, partition=message.partition, offset=message.offset)
    headers = list(cast(Headers, message.headers or []))
    return Input(source, message.key, cast(bytes, message.value), headers, message.timestamp or 0)
