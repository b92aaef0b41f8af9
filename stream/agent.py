"""The agent: decode, score, decide, publish, ack."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, NoReturn, cast

import structlog
from faust import Stream

from madstream.models.errors import InvalidPost
from madstream.models.post import Post
from madstream.stream import metrics
from madstream.stream.decoding import Decoder
from madstream.stream.faust_app import App, Event
from madstream.stream.messages import Headers, Source
from madstream.stream.policy import Policy
from madstream.stream.publisher import Publisher
from madstream.stream.routing import Input, Refused, Scored
from madstream.stream.settings import PipelineSettings
from madstream.stream.shadow import Shadow
from madstream.stream.triton import TritonClient

log = structlog.get_logger()

_SCORING_GRACE_SECONDS = 3
_PUBLISHING_GRACE_SECONDS = 3

Scoring = asyncio.Task[list[Scored | Refused]]


class Agent:
    """Moves each input to its outputs at least once, in its partition's order.

    1. `consume` cuts the stream into batches and starts scoring each, several at a time.
    2. `publish` takes the batches in the order they arrived, and sends their outputs.
    3. It waits until the broker has acked every one of them.
    4. Only then does it ack the inputs, which lets Faust commit their offsets.

    A step whose server is down waits for it. Neither loop catches an error: one that fails ends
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
        self._room = asyncio.Semaphore(settings.batches_in_flight)
        self._batches: asyncio.Queue[tuple[Sequence[Event], Scoring]] = asyncio.Queue()
        self._scoring: set[Scoring] = set()
        self._publishing = asyncio.Lock()

    async def consume(self, stream: Stream[Any]) -> None:
        wait = self._settings.batch_wait_ms / 1000
        async for taken in stream.noack_take(self._settings.batch_size, within=wait):
            await self._room.acquire()
            if events := [event for event in taken if self._app.holds(event)]:
                scoring = asyncio.create_task(self._score(events))
                self._scoring.add(scoring)
                self._batches.put_nowait((events, scoring))
            else:
                self._room.release()

    async def _score(self, events: Sequence[Event]) -> list[Scored | Refused]:
        inputs = [_input(event) for event in events if event.message.value is not None]
        posts = await self._decoder.decode(inputs)
        started = time.perf_counter()
        outcomes = iter(await self._triton.score([p for p in posts if isinstance(p, Post)]))
        seconds = time.perf_counter() - started
        results: list[Scored | Refused] = []
        for received, post in zip(inputs, posts, strict=True):
            if isinstance(post, InvalidPost):
                results.append(Refused(received, post))
            elif isinstance(outcome := next(outcomes), InvalidPost):
                results.append(Refused(received, outcome))
            else:
                results.append(Scored(received, post, self._policy.apply(post.text, outcome)))
        self._shadow.offer([one for one in results if isinstance(one, Scored)], seconds)
        return results

    async def publish(self) -> NoReturn:
        while True:
            await self._publish(*await self._batches.get())
            self._room.release()

    async def _publish(self, events: Sequence[Event], scoring: Scoring) -> None:
        await asyncio.wait([scoring])
        self._scoring.remove(scoring)
        async with self._publishing:
            if not self._app.holds(events[0]):
                return
            results = scoring.result()
            outputs = await self._publisher.publish(results)
            self._app.finish(events)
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
            for scoring in self._scoring:
                scoring.cancel()


def _input(event: Event) -> Input:
    message = event.message
    source = Source(topic=message.topic, partition=message.partition, offset=message.offset)
    headers = list(cast(Headers, message.headers or []))
    return Input(source, message.key, cast(bytes, message.value), headers, message.timestamp or 0)
