"""aiokafka's clients, corrected so that one frozen broker holds them up only until Kafka drops it.

This uses the internals of aiokafka 0.14.0. tests/stream/kafka/test_cluster.py fails without it.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Collection
from contextlib import nullcontext
from typing import Any

import aiokafka
from aiokafka.client import AIOKafkaClient
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from madstream.stream.kafka.security import kafka_options
from madstream.stream.kafka.settings import BrokerSettings

# A broker answers a connection's requests in order, so questions get one with no fetch or send.
QUESTIONS = "questions"

_METADATA_MS = 1000
_ASK_ANOTHER_SECONDS = 0.5
_CONNECT_SECONDS = 5
_RECONNECT_SECONDS = 0.25


def new_consumer(broker: BrokerSettings, **options: Any) -> Any:
    return aiokafka.AIOKafkaConsumer(
        **kafka_options(broker),
        **options,
        enable_auto_commit=False,
        isolation_level="read_committed",
        metadata_max_age_ms=_METADATA_MS,
    )


def new_producer(broker: BrokerSettings, **options: Any) -> Any:
    return aiokafka.AIOKafkaProducer(
        **kafka_options(broker), **options, metadata_max_age_ms=_METADATA_MS
    )


class _Client(AIOKafkaClient):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # With aiokafka's one lock, connecting to a frozen broker blocks connecting to any other.
        self._get_conn_lock_value = nullcontext()
        self._connecting: dict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._last_to_answer: object = None

    def get_random_node(self) -> object:
        """For a request that any broker can answer, take one that is known to answer."""
        is_member = self.cluster.broker_metadata(self._last_to_answer)
        return self._last_to_answer if is_member else super().get_random_node()

    async def _get_conn(self, node_id: object, *, group: object = 0, no_hint: bool = False) -> Any:
        """While a broker is down, aiokafka would try again at once, on all of a core."""
        async with self._connecting[node_id, group]:
            connection = await super()._get_conn(node_id, group=group)
        if connection is None:
            await asyncio.sleep(_RECONNECT_SECONDS)
        return connection

    async def _metadata_update(self, cluster: Any, topics: Collection[str] | None) -> bool:
        """Hang up on brokers that the cluster has dropped, so that their requests go elsewhere.

        Shorter timeouts would do that too, and would never let a large batch cross a slow link.
        """
        # Asking after a deleted topic would have the broker make it anew, with one partition.
        names = None if topics is None else list(topics)
        metadata = await self._ask_any(MetadataRequest(names, allow_auto_topic_creation=False))
        if not (metadata and metadata.brokers):
            return False
        cluster.update_metadata(metadata)
        members = {node_id for node_id, *_ in metadata.brokers}
        for (node_id, _), connection in list(self._conns.items()):
            if node_id not in members:
                connection.close()
        return True

    async def _ask_any(self, request: Any) -> Any:
        """Return the first answer, or None. A broker that is slow to give one gets a rival."""

        async def ask(node_id: object) -> Any:
            try:
                answer = await self.send(node_id, request, group=QUESTIONS)
            except KafkaError:
                return None
            self._last_to_answer = node_id
            return answer

        unasked = [broker.nodeId for broker in self.cluster.brokers()]
        random.shuffle(unasked)
        asking: set[asyncio.Task[Any]] = set()
        try:
            while unasked or asking:
                if unasked:
                    asking.add(asyncio.create_task(ask(unasked.pop())))
                done, asking = await asyncio.wait(
                    asking, timeout=_ASK_ANOTHER_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                for answer in filter(None, (task.result() for task in done)):
                    return answer
        finally:
            for task in asking:
                task.cancel()
        return None


async def _connect_in_time(*address: Any, **options: Any) -> Any:
    """A frozen broker's machine takes the connection, and the handshake then waits a minute."""
    async with asyncio.timeout(_CONNECT_SECONDS):
        return await create_conn(*address, **options)


aiokafka.client.create_conn = _connect_in_time
aiokafka.consumer.consumer.AIOKafkaClient = aiokafka.producer.producer.AIOKafkaClient = _Client
