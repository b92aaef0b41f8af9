"""Keep the store in step with the topics."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NoReturn

import structlog
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from madstream.messages.errors import MadstreamError, Unavailable
from madstream.stream.kafka.aiokafka_clients import new_consumer
from madstream.stream.runtime.backoff import Backoff
from madstream.web.review.cluster import ClusterState, ClusterWatcher
from madstream.web.review.store.database import Store
from madstream.web.review.store.intake import UNREADABLE, take_in
from madstream.web.settings import WebSettings

log = structlog.get_logger()

_LOOK_EVERY_SECONDS = 2
_SILENT_SECONDS = 10
_EXPIRE_EVERY_SECONDS = 60
_MOST_RECORDS = 1000
_LATEST_VERDICTS = 200

Partitions = Mapping[tuple[str, int], str]


class Follower:
    """It joins no group: its offsets are in the store, so a new store reads the topics anew.

    Keep `watch`, `read` and `expire` running. They wait out an outage of Kafka or a full disk,
    and raise MadstreamError for what waiting cannot mend.
    """

    def __init__(self, settings: WebSettings, store: Store) -> None:
        self.latest_versions = deque[int](maxlen=_LATEST_VERDICTS)  # of the latest verdicts
        self._settings = settings
        self._store = store
        self._cluster: ClusterState | None = None
        self._failure: str | None = None
        self._refusal: str | None = None

    @property
    def cluster(self) -> ClusterState | None:
        """The latest, or None while Kafka is away."""
        is_fresh = self._cluster and time.monotonic() - self._cluster.time < _SILENT_SECONDS
        return self._cluster if is_fresh else None

    @property
    def trouble(self) -> str | None:
        """Why the page may not be up to date."""
        if not (cluster := self.cluster):
            cause = self._refusal or "Waiting for Kafka"
            return f"{cause}. Meanwhile no post arrives and no decision is saved."
        missing = [t for t in self._settings.followed_topics if (t, 0) not in cluster.partitions]
        if missing:
            return f"Kafka shows no topic {', '.join(missing)}. Start an agent, or check the names."
        return self._failure

    @property
    def _partitions(self) -> Partitions:
        return self._cluster.partitions if self._cluster else {}

    @property
    def _horizon(self) -> float:
        return time.time() - self._settings.retention_days * 86_400

    async def watch(self) -> NoReturn:
        watcher = ClusterWatcher(self._settings)

        def look() -> ClusterState:
            try:
                return watcher.look()
            except MadstreamError as error:
                self._refusal = None if isinstance(error, Unavailable) else f"Stopped: {error}"
                # Once the settings have worked, no fault of Kafka's is to take the API down.
                raise Unavailable(str(error)) if self._cluster else error from None

        while True:
            self._cluster = await Backoff().until_available("Kafka", look)
            self._refusal = None
            await asyncio.sleep(_LOOK_EVERY_SECONDS)

    async def read(self) -> NoReturn:
        backoff = Backoff()
        while True:
            try:
                if (cluster := self._cluster) and cluster.partitions:
                    origin = f"{self._settings.flagged_topic} of the cluster {cluster.id}"
                    await asyncio.to_thread(self._store.belong_to, origin)
                    await self._read(cluster.partitions)
            except KafkaError as error:
                log.warning("cannot read the topics; trying again", cause=str(error))
                self._failure = f"Kafka does not let the page read ({type(error).__name__})."
            except Unavailable as error:
                log.error("the store takes no posts; trying again", cause=str(error))
                self._failure = f"New posts wait in Kafka, since the page {error}."
            await backoff.wait()

    async def _read(self, partitions: Partitions) -> None:
        """Read until the set of partitions changes."""
        consumer = new_consumer(
            self._settings,
            auto_offset_reset="earliest",
            # The broker gathers records for a moment, since each fetch costs a transaction here.
            fetch_min_bytes=2**19,
            fetch_max_wait_ms=250,
        )
        try:
            await consumer.start()
            consumer.assign([TopicPartition(*partition) for partition in partitions])
            positions = await asyncio.to_thread(self._store.positions)
            for (topic, number), topic_id in partitions.items():
                if (topic_id, number) in positions:
                    consumer.seek(TopicPartition(topic, number), positions[topic_id, number])
            first = [
                tp for tp in consumer.assignment() if tp.topic in self._settings.deciding_topics
            ]
            ends = await consumer.end_offsets(first)
            while partitions == self._partitions:
                ends = {tp: end for tp, end in ends.items() if await consumer.position(tp) < end}
                consumer.resume(*consumer.assignment())
                consumer.pause(*(consumer.assignment() - ends.keys() if ends else ()))
                fetched = await consumer.getmany(timeout_ms=1000, max_records=_MOST_RECORDS)
                if fetched:
                    await asyncio.to_thread(self._add, fetched, partitions)
                self._failure = None
        finally:
            await consumer.stop()

    def _add(self, fetched: Mapping[Any, Sequence[Any]], partitions: Partitions) -> None:
        intake = take_in(chain.from_iterable(fetched.values()), self._settings, self._horizon)
        for tp, records in fetched.items():
            intake.positions[partitions[tp], tp.partition] = records[-1].offset + 1
        self._store.add(intake)
        self.latest_versions.extend(intake.versions)
        if count := sum(n for (_, kind), n in intake.traffic.items() if kind == UNREADABLE):
            log.warning("messages passed over, being no labeled post or review", count=count)

    async def expire(self) -> NoReturn:
        while True:
            has_more = False
            with suppress(Unavailable):  # which `read` reports
                has_more = await asyncio.to_thread(self._store.expire, self._horizon)
            await asyncio.sleep(0 if has_more else _EXPIRE_EVERY_SECONDS)
