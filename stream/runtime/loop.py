"""The one loop of every stage: consume, process, publish, commit."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NoReturn, TypeVar, cast

import structlog

from madstream.messages.dead_letter import Headers
from madstream.messages.outputs import Source
from madstream.stream.runtime import metrics
from madstream.stream.runtime.batching import Batch, Batches
from madstream.stream.runtime.faust_app import App, FaustEvent
from madstream.stream.runtime.publisher import Publisher
from madstream.stream.runtime.records import Input, Output, Shapes

log = structlog.get_logger()
R = TypeVar("R")

_PROCESSING_GRACE_SECONDS = 3
_PUBLISHING_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Stage(Generic[R]):
    """What the loop is to do. `process` and `route` do the work; the rest has defaults."""

    name: str
    input_topics: Sequence[str]
    output_topics: Sequence[str]
    # Takes a batch of inputs to results. Several calls may run at once, and any may be cancelled.
    process: Callable[[Sequence[Input]], Coroutine[Any, Any, list[R]]]
    # Takes results to messages. It is called again if the broker rejects one, as topics can change.
    route: Callable[[Sequence[R], Shapes], list[Output]]
    on_published: Callable[[Sequence[R], Sequence[Output]], object] = lambda *_: None
    new_partitions: int = 1  # of an input topic that is missing
    jobs: Sequence[Callable[[], Coroutine[Any, Any, object]]] = ()  # to keep running beside it
    waiting_for: Callable[[], str | None] = lambda: None  # names a server that is down
    progress: Callable[[], object] = lambda: None  # changes as work is done within a batch


class Loop(Generic[R]):
    """Moves each input to its outputs at least once, in its partition's order.

    1. `consume` takes the stream in, and `process` starts batches of it, several at a time.
    2. `publish` takes the finished batches in each partition's order, and sends their outputs.
    3. It waits until the broker has acked every one of them.
    4. Only then does it ack the inputs, which lets Faust commit their offsets.

    A step whose server is down waits for it. None catches an error: one that fails ends the
    process, and the group reads everything unacked again.
    """

    def __init__(self, stage: Stage[R], app: App, publisher: Publisher) -> None:
        self._stage, self._app, self._publisher = stage, app, publisher
        self._waiting: list[FaustEvent] = []
        self._batches: Batches[FaustEvent, list[R]] = Batches()
        self._arrived, self._processed = asyncio.Event(), asyncio.Event()
        self._publishing = asyncio.Lock()

    async def consume(self, stream: Any) -> None:
        """The app stops fetching while too many inputs are unacked."""
        async for events in self._app.arrivals(stream):
            self._waiting += events
            self._arrived.set()

    async def process(self) -> NoReturn:
        """A batch is whatever has arrived by the time that there is room for one."""
        size, most = self._app.settings.batch_size, self._app.settings.batches_in_flight
        while True:
            await self._arrived.wait()
            while len(busy := self._batches.running_short) >= most:
                await asyncio.wait(busy, return_when=asyncio.FIRST_COMPLETED)
            taken, self._waiting = self._waiting[:size], self._waiting[size:]
            if not self._waiting:
                self._arrived.clear()
            for events in self._batches.cut([event for event in taken if self._app.holds(event)]):
                metrics.BATCH_SIZE.observe(len(events))
                inputs = [_input(event) for event in events if event.message.value is not None]
                work = asyncio.create_task(self._stage.process(inputs))
                work.add_done_callback(lambda _: self._processed.set())
                self._batches.add(Batch(events, work))

    async def publish(self) -> NoReturn:
        while True:
            await self._processed.wait()
            self._processed.clear()
            async with self._publishing:
                ready = self._batches.take_ready()
                await self._publish([batch for batch in ready if self._app.holds(batch.events[0])])

    async def _publish(self, batches: Sequence[Batch[FaustEvent, list[R]]]) -> None:
        results = [result for batch in batches for result in batch.work.result()]
        route = partial(self._stage.route, results)
        outputs = await self._publisher.publish(route) if results else []
        self._app.finish([event for batch in batches for event in batch.events])
        self._stage.on_published(results, outputs)

    async def let_go(self) -> None:
        """Before a rebalance or a stop, finish what is soon finished, and give up the rest.

        A batch that is being sent gets longer, since giving it up would duplicate it.
        """
        with suppress(TimeoutError):
            await asyncio.wait_for(self._app.wait_for_acks(), _PROCESSING_GRACE_SECONDS)
        async with AsyncExitStack() as between_batches:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PUBLISHING_GRACE_SECONDS):
                    await between_batches.enter_async_context(self._publishing)
            if count := self._app.give_up_unacked():
                log.warning("posts given up; the group will read them again", count=count)
            for work in self._batches.running:
                work.cancel()


def _input(event: FaustEvent) -> Input:
    message = event.message
    source = Source(topic=message.topic, partition=message.partition, offset=message.offset)
    headers = list(cast(Headers, message.headers or []))
    return Input(source, message.key, cast(bytes, message.value), headers, message.timestamp or 0)
