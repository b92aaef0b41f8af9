"""Connect to Kafka, and create the topics that are missing."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from madstream.models.errors import MadstreamError, Unavailable
from madstream.stream.security import check_credentials, kafka_options
from madstream.stream.settings import AgentSettings, BrokerSettings

# A post at the length limit takes up to 1.2 MB as escaped JSON, and its spans up to 5.5 MB more.
INPUT_BYTES = 2 * 2**20
OUTPUT_BYTES = 8 * 2**20

_SIZE_LIMIT = "max.message.bytes"
_CLEANUP = "cleanup.policy"


@dataclass(frozen=True)
class TopicShape:
    partitions: int
    max_message_bytes: int
    compacted: bool = False
    guessed: bool = False  # whether the broker keeps the topic's configuration from us


@contextmanager
def connect(client_type: Any, broker: BrokerSettings, **options: Any) -> Iterator[Any]:
    """Open a kafka-python client, and turn its failures into one-line errors."""
    if broker.security_protocol != "PLAINTEXT":
        asyncio.run(check_credentials(broker))
    options |= kafka_options(broker) | {"reconnect_backoff_max_ms": 1000}  # not 30 seconds
    try:
        client = client_type(bootstrap_timeout_ms=1000 * broker.kafka_timeout_seconds, **options)
    except errors.KafkaError:
        raise Unavailable(
            f"no Kafka broker answers at {broker.brokers} over {broker.security_protocol}: start "
            "one with `madstream up`, or check --brokers, --kafka-protocol and --kafka-cert-file"
        ) from None
    try:
        with closing(client):
            yield client
    except errors.AuthorizationError as error:
        raise MadstreamError(
            f"Kafka at {broker.brokers} denies access ({type(error).__name__}): "
            "grant the rights that docs/security.md lists"
        ) from None
    except errors.KafkaError as error:
        passing = error.retriable or isinstance(error, errors.KafkaTimeoutError)
        kind = Unavailable if passing else MadstreamError
        raise kind(f"Kafka at {broker.brokers} failed: {error}") from None


def ensure_topics(
    broker: BrokerSettings, inputs: Sequence[str], partitions: int, outputs: Sequence[str] = ()
) -> dict[str, TopicShape]:
    """Describe each topic. A missing output is created as wide as the widest input."""
    with connect(KafkaAdminClient, broker) as admin:
        shapes = _ensure(admin, inputs, TopicShape(partitions, INPUT_BYTES))
        widest = max(shape.partitions for shape in shapes.values())
        largest = max(shape.max_message_bytes for shape in shapes.values())
        room = min(OUTPUT_BYTES + max(0, largest - INPUT_BYTES), 2**31 - 1)
        return shapes | _ensure(admin, outputs, TopicShape(widest, room))


def ensure_pipeline_topics(settings: AgentSettings) -> dict[str, TopicShape]:
    return ensure_topics(
        settings, settings.input_topics, settings.partitions, settings.output_topics
    )


def ensure_reviews_topic(broker: BrokerSettings, name: str) -> None:
    """Decisions are few and costly, so a new topic keeps them for ever."""
    with connect(KafkaAdminClient, broker) as admin:
        _ensure(admin, [name], TopicShape(1, OUTPUT_BYTES), {"retention.ms": "-1"})


def _ensure(
    admin: Any, names: Sequence[str], new: TopicShape, configs: dict[str, str] | None = None
) -> dict[str, TopicShape]:
    if not names:
        return {}
    _create(admin, sorted(set(names) - set(admin.list_topics())), new, configs or {})
    admin.wait_for_topics(list(names))
    wanted = dict.fromkeys([_SIZE_LIMIT, _CLEANUP])
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, wanted) for name in names]
    described = admin.describe_configs(resources, config_filter="all")["topic"]
    shapes = {}
    for topic in admin.describe_topics(list(names)):
        partitions = len(topic["partitions"])
        if config := described[topic["name"]]:
            limit, cleanup = int(config[_SIZE_LIMIT]["value"]), config[_CLEANUP]["value"]
            shapes[topic["name"]] = TopicShape(partitions, limit, "compact" in cleanup)
        else:
            shapes[topic["name"]] = TopicShape(partitions, new.max_message_bytes, guessed=True)
    return shapes


def _create(admin: Any, names: Sequence[str], new: TopicShape, configs: dict[str, str]) -> None:
    options = {
        "num_partitions": new.partitions,
        "configs": {_SIZE_LIMIT: str(new.max_message_bytes)} | configs,
    }
    refused = []
    for name in names:
        try:
            with suppress(errors.TopicAlreadyExistsError):  # another agent is starting too
                admin.create_topics({name: options})
        except (errors.AuthorizationError, errors.PolicyViolationError):
            refused.append(name)
    if refused:
        raise MadstreamError(
            f"Kafka neither shows nor lets this user create {', '.join(refused)}: have each "
            f"created with {_SIZE_LIMIT}={new.max_message_bytes}, and grant the rights that "
            "docs/security.md lists"
        )
