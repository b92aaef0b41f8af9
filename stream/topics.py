"""Connect to Kafka, and create the topics that are missing."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import KafkaError, TopicAlreadyExistsError

from madstream.models.errors import MadstreamError

# A post at the length limit takes up to 1.2 MB as escaped JSON, and its spans up to 5.5 MB more.
INPUT_BYTES = 2 * 2**20
OUTPUT_BYTES = 8 * 2**20

_SIZE_LIMIT = "max.message.bytes"
_CONNECT_TIMEOUT_MS = 10_000


@dataclass(frozen=True)
class TopicShape:
    partitions: int
    max_message_bytes: int


@contextmanager
def connect(client_type: Any, brokers: str, **options: Any) -> Iterator[Any]:
    """Open a kafka-python client, and turn its failures into one-line errors."""
    try:
        client = client_type(
            bootstrap_servers=brokers.split(","),
            bootstrap_timeout_ms=_CONNECT_TIMEOUT_MS,
            **options,
        )
    except KafkaError:
        raise MadstreamError(
            f"no Kafka broker answers at {brokers}: start one with `madstream up`, or set --brokers"
        ) from None
    try:
        with closing(client):
            yield client
    except KafkaError as error:
        raise MadstreamError(f"Kafka at {brokers} failed: {error}") from None


def ensure_topics(
    brokers: str, input_topic: str, partitions: int, outputs: Sequence[str] = ()
) -> dict[str, TopicShape]:
    """Describe each topic. A missing output is created with as many partitions as the input."""
    with connect(KafkaAdminClient, brokers) as admin:
        shapes = _ensure(admin, [input_topic], TopicShape(partitions, INPUT_BYTES))
        actual = shapes[input_topic]
        room = OUTPUT_BYTES + max(0, actual.max_message_bytes - INPUT_BYTES)
        return shapes | _ensure(admin, outputs, TopicShape(actual.partitions, min(room, 2**31 - 1)))


def _ensure(admin: Any, names: Sequence[str], new: TopicShape) -> dict[str, TopicShape]:
    if not names:
        return {}
    options = {
        "num_partitions": new.partitions,
        "configs": {_SIZE_LIMIT: str(new.max_message_bytes)},
    }
    for name in sorted(set(names) - set(admin.list_topics())):
        with suppress(TopicAlreadyExistsError):  # another agent is starting too
            admin.create_topics({name: options})
    admin.wait_for_topics(list(names))
    resources = [
        ConfigResource(ConfigResourceType.TOPIC, name, {_SIZE_LIMIT: None}) for name in names
    ]
    configs = admin.describe_configs(resources, config_filter="all")["topic"]
    return {
        topic["name"]: TopicShape(
            len(topic["partitions"]), int(configs[topic["name"]][_SIZE_LIMIT]["value"])
        )
        for topic in admin.describe_topics(list(names))
    }
