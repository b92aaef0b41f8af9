"""Look at the cluster: which partitions there are to read, and how far behind the agents are."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError

from madstream.stream.kafka.topics import connect, keep_reviews
from madstream.web.settings import WebSettings

_REQUEST_MS = 5000


@dataclass(frozen=True)
class ClusterState:
    time: float
    id: str
    # Each partition, with an id of its topic that differs once the topic is made anew.
    partitions: dict[tuple[str, int], str]
    lag: int | None  # None without the right to see the agents' group


class ClusterWatcher:
    """Keeps its connection from one look to the next."""

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._connection = ExitStack()
        self._admin: Any = None

    def look(self) -> ClusterState:
        """Blocks. Raises Unavailable while Kafka is away, and MadstreamError if it refuses us."""
        with self._connection:  # which closes on a failure, and words it
            self._admin, admin = None, self._admin or self._connect()
            found = self._state(admin)
            self._admin, self._connection = admin, self._connection.pop_all()
            return found

    def _connect(self) -> Any:
        client = connect(KafkaAdminClient, self._settings, request_timeout_ms=_REQUEST_MS)
        return self._connection.enter_context(client)

    def _state(self, admin: Any) -> ClusterState:
        settings = self._settings
        for topic in settings.lasting_topics:
            keep_reviews(admin, topic)
        partitions = _partitions(admin, settings.followed_topics)
        lag = None
        with suppress(KafkaError):
            lag = _lag(admin, settings)
        return ClusterState(
            time.monotonic(), admin.describe_cluster()["cluster_id"], partitions, lag
        )


def _partitions(admin: Any, topics: list[str]) -> dict[tuple[str, int], str]:
    return {
        (topic["name"], partition["partition_index"]): f"{topic['name']}:{topic.get('topic_id')}"
        for topic in admin.describe_topics(topics)
        for partition in topic["partitions"]
    }


def _lag(admin: Any, settings: WebSettings) -> int | None:
    inputs = [TopicPartition(*one) for one in _partitions(admin, settings.input_topic.split(","))]
    if not inputs:
        return None
    commits = admin.list_group_offsets(settings.group)[settings.group]
    starts, ends = (
        admin.list_partition_offsets(dict.fromkeys(inputs, spec))
        for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
    )
    done = {tp: max(starts[tp].offset, commits[tp].offset if tp in commits else 0) for tp in inputs}
    return sum(max(0, ends[tp].offset - done[tp]) for tp in inputs)
