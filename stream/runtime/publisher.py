"""Send a batch's outputs until the broker has acked every one."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog
from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from madstream.stream.kafka.aiokafka_clients import new_producer
from madstream.stream.kafka.settings import BrokerSettings
from madstream.stream.kafka.topics import TopicShape
from madstream.stream.runtime import metrics
from madstream.stream.runtime.backoff import Backoff
from madstream.stream.runtime.records import Input, Output, Shapes

log = structlog.get_logger()

_BATCH_BYTES = 256 * 1024
_TIMEOUT_MS = 60_000
_ACK_SECONDS = 5


class Publisher:
    """Keeps one Kafka batch in flight on each partition, so that none passes a rejected one."""

    def __init__(
        self, settings: BrokerSettings, ensure_topics: Callable[[], dict[str, TopicShape]]
    ) -> None:
        self.is_failing = False
        self._settings = settings
        self._ensure_topics = ensure_topics
        self._topics: dict[str, TopicShape] = {}
        self._producer: Any = None
        # What rejections have shown of the topics whose limits are guessed.
        self._largest_message: dict[str, int] = {}
        self._largest_batch: dict[str, int] = {}

    async def prepare(self) -> None:
        """Wait without end for a broker, create the missing topics, and read their shapes."""
        topics = await Backoff().until_available("Kafka", self._ensure_topics)
        for name, limit in self._largest_message.items():
            if topics[name].guessed:
                topics[name] = replace(topics[name], max_message_bytes=limit)
        self._topics = topics
        # Now, since a new producer needs the controller, and a running one outlasts its failure.
        with suppress(KafkaError):
            await self._connect()

    async def publish(self, route: Callable[[Shapes], list[Output]]) -> list[Output]:
        """Return the outputs once all are acked. While the broker fails, this retries without end.

        Call it after `prepare`, for one batch at a time.
        """
        acked: set[tuple[Input, str]] = set()
        backoff = Backoff()
        while True:
            outputs = route(self._topics)
            unsent = [output for output in outputs if (output.received, output.topic) not in acked]
            sending = asyncio.create_task(self._send(unsent, acked))
            # The producer retries some rejections by itself, in silence and without end.
            while not (await asyncio.wait([sending], timeout=_ACK_SECONDS))[0]:
                self._note_failure(f"no ack in {_ACK_SECONDS} seconds")
            try:
                sending.result()
            except KafkaError as error:
                self._note_failure(str(error))
                if self._producer:
                    await self._producer.stop()  # a rejection leaves a gap in its sequence numbers
                self._producer = None
                await backoff.wait()
                await self.prepare()
            else:
                self.is_failing = False
                return outputs

    def _note_failure(self, cause: str) -> None:
        log.warning("Kafka did not take a batch; trying again", cause=cause)
        metrics.SEND_FAILURES.inc()
        self.is_failing = True

    async def _connect(self) -> None:
        producer = new_producer(
            self._settings,
            acks="all",
            enable_idempotence=True,  # or a batch that it retries is written twice
            max_batch_size=_BATCH_BYTES,
            request_timeout_ms=_TIMEOUT_MS,
        )
        try:
            await producer.start()
        except KafkaError:
            await producer.stop()
            raise
        self._producer = producer

    async def _send(self, outputs: list[Output], acked: set[tuple[Input, str]]) -> None:
        if self._producer is None:
            await self._connect()
        queues: dict[tuple[str, int], list[Output]] = {}
        for output in outputs:
            queues.setdefault((output.topic, output.partition), []).append(output)
        sends = [self._send_in_order(*place, queue, acked) for place, queue in queues.items()]
        for failure in filter(None, await asyncio.gather(*sends, return_exceptions=True)):
            raise failure

    async def _send_in_order(
        self, topic: str, partition: int, queue: list[Output], acked: set[tuple[Input, str]]
    ) -> None:
        shape = self._topics[topic]
        room = min(shape.max_message_bytes, self._largest_batch.get(topic, _BATCH_BYTES))
        for outputs in fitting(queue, room):
            batch = self._producer.create_batch()
            for out in outputs:
                added = batch.append(
                    timestamp=None, key=out.key, value=out.value, headers=out.headers
                )
                assert added is not None
            try:
                await (await self._producer.send_batch(batch, topic, partition=partition))
            except MessageSizeTooLargeError:
                size = sum(output.size for output in outputs)
                if shape.guessed and len(outputs) > 1:
                    self._largest_batch[topic] = size // 2
                elif shape.guessed:
                    self._largest_message[topic] = size - 1
                raise
            acked.update((output.received, topic) for output in outputs)


def fitting(outputs: Sequence[Output], room: int) -> list[list[Output]]:
    """Cut outputs, in order, into batches of at most `room` bytes. A larger one goes alone."""
    batches: list[list[Output]] = []
    left = -1
    for output in outputs:
        if output.size > left:
            batches.append([])
            left = room
        batches[-1].append(output)
        left -= output.size
    return batches
