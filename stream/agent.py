"""The agent: decode, score, decide, publish, ack."""

import asyncio
from collections.abc import Sequence
from typing import Any, cast

import structlog
from faust import Stream

from madstream.models.errors import InvalidPost
from madstream.models.post import Post
from madstream.stream.faust_app import App, Event
from madstream.stream.messages import Headers, Source, decode_post
from madstream.stream.policy import Policy
from madstream.stream.routing import Input, Output, Router
from madstream.stream.settings import PipelineSettings
from madstream.stream.triton import TritonClient

log = structlog.get_logger()


class Agent:
    """Moves each input to its outputs at least once, in its partition's order.

    1. `consume` cuts the stream into batches and starts scoring each, several at a time.
    2. `publish` takes the batches in the order they arrived, and sends their outputs.
    3. It waits until the broker has acked every one of them.
    4. Only then does it ack the inputs, which lets Faust commit their offsets.

    Neither loop catches an error. One that fails ends the process, and the group reads
    everything unacked again.
    """

    def __init__(
        self,
        app: App,
        triton: TritonClient,
        policy: Policy,
        router: Router,
        settings: PipelineSettings,
    ):
        self._app = app
        self._triton = triton
        self._policy = policy
        self._router = router
        self._settings = settings
        self._room = asyncio.Semaphore(settings.batches_in_flight)
        self._batches: asyncio.Queue[tuple[Sequence[Event], asyncio.Task[list[Output]]]] = (
            asyncio.Queue()
        )

    async def consume(self, stream: Stream[Any]) -> None:
        wait = self._settings.batch_wait_ms / 1000
        async for events in stream.noack_take(self._settings.batch_size, within=wait):
            await self._room.acquire()
            self._batches.put_nowait((events, asyncio.create_task(self._score(events))))

    async def _score(self, events: Sequence[Event]) -> list[Output]:
        decoded = [self._decode(event) for event in events if event.message.value is not None]
        texts = [post.text for _, post in decoded if isinstance(post, Post)]
        verdicts = map(self._policy.apply, texts, await self._triton.score(texts))
        outputs = []
        for received, post in decoded:
            if isinstance(post, Post):
                outputs += self._router.scored(received, post, next(verdicts))
            else:
                outputs += self._router.dead(received, post)
        if dead := sum(output.topic == self._settings.dead_topic for output in outputs):
            log.warning("dead letters", topic=self._settings.dead_topic, count=dead)
        return outputs

    def _decode(self, event: Event) -> tuple[Input, Post | InvalidPost]:
        message = event.message
        source = Source(topic=message.topic, partition=message.partition, offset=message.offset)
        headers = list(cast(Headers, message.headers or []))
        received = Input(source, message.key, cast(bytes, message.value), headers)
        try:
            return received, decode_post(received.value, source, self._settings)
        except InvalidPost as problem:
            return received, problem

    async def publish(self) -> None:
        send = self._app.producer.send
        while True:
            events, scoring = await self._batches.get()
            deliveries = [
                await send(out.topic, out.key, out.value, out.partition, None, out.headers)
                for out in await scoring
            ]
            for delivery in deliveries:  # `send` only enqueues
                await delivery
            for event in events:
                self._app.finish(event)
            self._room.release()
