"""Posts that arrive at a set rate, and the time from producing each until its verdict is read.

The clients are librdkafka's, which leave the most of the cores to what is measured. The producer
keeps its default linger of 5 ms, and that counts in the latency.
"""

import json
import random
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np
from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition
from numpy.typing import NDArray

from benchmarks.background import alongside
from madstream.stream.settings import AgentSettings

_PATIENCE_SECONDS = 900  # a batch of huge posts is published as one


class Traffic:
    """A post's id is its number."""

    def __init__(self, settings: AgentSettings) -> None:
        self.sent: list[float] = []
        self.arrived: dict[int, float] = {}
        self.partitions: dict[int, int | None] = {}
        self._settings = settings
        self._producer = Producer(
            {
                "bootstrap.servers": settings.brokers,
                "message.max.bytes": 2**21,
                "queue.buffering.max.messages": 0,
                "socket.nagle.disable": True,
            }
        )
        self._producer.list_topics(settings.input_topics[0])
        self._numbering = threading.Lock()

    def send(self, text: str, partition: int = -1) -> int:
        with self._numbering:
            number = len(self.sent)
            self.sent.append(time.perf_counter())
        value = json.dumps({"id": str(number), "text": text}).encode()
        self._producer.produce(
            self._settings.input_topics[0], value, str(number).encode(), partition
        )
        return number

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Note each verdict's arrival. Leaving the block waits for the last."""
        options = {"group.id": "unused", "fetch.wait.max.ms": 100, "enable.auto.commit": False}
        consumer = Consumer({"bootstrap.servers": self._settings.brokers, **options})
        with closing(consumer):
            topic, count = self._settings.labeled_topic, self._settings.partitions
            ends = [TopicPartition(topic, number, OFFSET_END) for number in range(count)]
            consumer.assign(
                [
                    TopicPartition(topic, e.partition, consumer.get_watermark_offsets(e)[1])
                    for e in ends
                ]
            )

            def read(done: threading.Event) -> None:
                last = time.perf_counter()
                while not done.is_set() or len(self.arrived) < len(self.sent):
                    if (message := consumer.poll(0.1)) and (key := message.key()):
                        self.arrived.setdefault(int(key), last := time.perf_counter())
                        self.partitions[int(key)] = message.partition()
                    elif done.is_set() and time.perf_counter() - last > _PATIENCE_SECONDS:
                        raise TimeoutError(f"{len(self.sent) - len(self.arrived)} posts are lost")

            with alongside(read):
                yield
            self._producer.flush()

    @contextmanager
    def flowing(
        self, texts: Iterable[str], rate: float, partitions: Sequence[int] = (-1,)
    ) -> Iterator[None]:
        """Send at random moments, `rate` a second on average, while the block runs.

        The partition -1 is that of a post's key.
        """
        rng = random.Random(0)

        def send_all(done: threading.Event) -> None:
            due = time.perf_counter()
            for text in texts:
                due += rng.expovariate(rate)
                if done.wait(max(0, due - time.perf_counter())):
                    return
                self.send(text, rng.choice(partitions))

        with alongside(send_all):
            yield

    def milliseconds(self, numbers: Iterable[int]) -> NDArray[np.float64]:
        return np.array([1000 * (self.arrived[number] - self.sent[number]) for number in numbers])
