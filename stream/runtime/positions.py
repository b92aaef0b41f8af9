"""Keep an agent's place in its partitions true when Kafka deletes, cuts or replaces them."""

import asyncio
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import structlog
from aiokafka.errors import (
    CommitFailedError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)
from aiokafka.protocol.commit import OffsetCommitRequest
from aiokafka.structs import ConsumerRecord, OffsetAndMetadata, TopicPartition

from madstream.messages.dead_letter import Expired
from madstream.stream.kafka.topic_ids import topic_id

log = structlog.get_logger()

_TRUST_SECONDS = 0.05  # too short a time to delete a topic, make it anew and fill it
_ANSWER_SECONDS = 2
_COMMIT_SECONDS = 15

# Kafka drops a stopped group's commits after 7 days, just as its posts begin to expire.
OffsetCommitRequest.DEFAULT_RETENTION_TIME = 10 * 365 * 86_400_000


class Positions:
    """Use it on the loop of its consumer, which must reset no offset by itself.

    Each commit names the id of its topic, so no offset is ever taken for one of a later topic.
    """

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._ids: dict[TopicPartition, str] = {}
        # By leader and topic: when its id was last asked for, and the answer.
        self._answers: dict[tuple[int, str], tuple[float, asyncio.Task[str | None]]] = {}
        self._restarts: dict[TopicPartition, int] = {}  # what the next assignment commits
        self._rewinds = 0  # what was fetched or asked before one is void after it

    async def take_on(self, partitions: Collection[TopicPartition]) -> None:
        """Begin an assignment. A partition that has no commit gets one at its start.

        Only with a commit can the next agent tell that posts have expired.
        """
        self._rewinds += 1
        restarts, self._restarts, self._ids = self._restarts, {}, {}
        # aiokafka would swallow an error here. `seek_to_committed` meets it again.
        with suppress(KafkaError):
            commits = await self._consumer._coordinator.fetch_committed_offsets(list(partitions))
            untouched = [tp for tp in partitions if tp not in commits or commits[tp].offset < 0]
            await self.commit(await self._starts(untouched) | restarts)

    async def seek_to_committed(self) -> dict[TopicPartition, int | None]:
        """A partition that has no commit is read from its start."""
        consumer = self._consumer
        offsets: dict[TopicPartition, int | None] = dict.fromkeys(consumer.assignment())
        commits = await consumer._coordinator.fetch_committed_offsets(list(offsets))
        self._rewinds += 1
        for tp, commit in commits.items():
            if commit.offset >= 0:
                self._seek(tp, commit.offset)
                offsets[tp] = commit.offset
                if commit.metadata:
                    self._ids[tp] = commit.metadata
        if untouched := [tp for tp in consumer.assignment() if offsets.get(tp, 0) is None]:
            await consumer.seek_to_beginning(*untouched)
        return offsets

    async def fetch(
        self, partitions: Collection[TopicPartition], seconds: float, most: int
    ) -> dict[TopicPartition, list[Any]]:
        """Return the next records. One whose value is `Expired` stands for those that are gone."""
        fetcher = self._consumer._fetcher
        try:
            with fetcher._subscriptions.fetch_context():
                fetched = await fetcher.fetched_records(partitions, seconds, most)
        except NoOffsetForPartitionError:
            return {}  # from before `seek_to_committed`
        except OffsetOutOfRangeError as error:
            ((tp, position),) = error.args[0].items()
            return await self._out_of_range(tp, position)
        rewinds = self._rewinds
        doubtful = [tp for tp in fetched if not await self._is_same_topic(tp)]
        if rewinds != self._rewinds:
            return {}
        for tp in doubtful:
            self._seek(tp, fetched.pop(tp)[0].offset)
        return dict(fetched)

    async def check(self) -> None:
        """A new topic that ends just at the old one's position yields no record and no error."""
        await asyncio.gather(*map(self._is_same_topic, self._consumer.assignment()))

    async def commit(self, offsets: Mapping[TopicPartition, int]) -> bool:
        """Return whether it was made. aiokafka would try without end on a deleted topic."""
        commits = {
            tp: OffsetAndMetadata(offset, self._ids.get(tp, ""))
            for tp, offset in offsets.items()
            if tp in self._consumer.assignment()
        }
        with suppress(CommitFailedError, TimeoutError):
            if commits:
                await asyncio.wait_for(self._consumer.commit(commits), _COMMIT_SECONDS)
            return True
        return False

    async def _is_same_topic(self, tp: TopicPartition) -> bool:
        """With no answer, say no."""
        rewinds = self._rewinds
        found = await self._topic_id(tp)
        if found is None or rewinds != self._rewinds:
            return False
        if found and self._ids.setdefault(tp, found) != found:
            self._restart(tp, 0, "the input topic was made anew")
        return tp not in self._restarts

    async def _topic_id(self, tp: TopicPartition) -> str | None:
        """Ask the leader, since another broker may lag behind it."""
        client, now = self._consumer._client, time.monotonic()
        question = client.cluster.leader_for_partition(tp), tp.topic

        async def ask() -> str | None:
            with suppress(KafkaError, TimeoutError):
                return await asyncio.wait_for(topic_id(client, *question), _ANSWER_SECONDS)
            return None

        if question not in self._answers or now > self._answers[question][0] + _TRUST_SECONDS:
            self._answers[question] = now, asyncio.create_task(ask())
        return await self._answers[question][1]

    async def _starts(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        with suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                return dict(await self._consumer.beginning_offsets(partitions))
        return {}

    async def _out_of_range(self, tp: TopicPartition, position: int) -> dict[Any, list[Any]]:
        """Where this cannot tell why, the broker reports the position again."""
        rewinds = self._rewinds
        start = (await self._starts([tp])).get(tp)
        if start is None or not await self._is_same_topic(tp) or rewinds != self._rewinds:
            return {}
        if position >= start:
            self._restart(tp, start, "Kafka has lost the end of an input partition")
            return {}
        self._seek(tp, start)
        gone = Expired(start - position)
        return {tp: [ConsumerRecord(*tp, start - 1, 0, 0, None, gone, None, 0, 0, ())]}

    def _restart(self, tp: TopicPartition, offset: int, cause: str) -> None:
        """A rebalance clears what Faust and the agent hold of the old offsets.

        Should another agent get the partition, that one finds the same and does the same.
        """
        if tp not in self._restarts:
            log.error(f"{cause}; reading it from its start", topic=tp.topic, partition=tp.partition)
            self._restarts[tp] = offset
            self._consumer._coordinator.request_rejoin()

    def _seek(self, tp: TopicPartition, offset: int) -> None:
        if tp in self._consumer.assignment():
            self._consumer.seek(tp, offset)
