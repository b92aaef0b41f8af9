"""Connect to Kafka, and create the topics that are missing."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from madstream.messages.errors import MadstreamError, Unavailable
from madstream.stream.kafka.security import check_credentials, kafka_options
from madstream.stream.kafka.settings import BrokerSettings

log = logging.getLogger(__name__)

# A post at the length limit takes up to 1.2 MB as escaped JSON, and its spans up to 5.5 MB more.
INPUT_BYTES = 2 * 2**20
OUTPUT_BYTES = 8 * 2**20

_SIZE_LIMIT = "max.message.bytes"
_CLEANUP = "cleanup.policy"
_FOR_EVER = {"retention.ms": "-1", "retention.bytes": "-1"}
_SPREAD_SECONDS = 10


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
            "grant the rights that docs/guides/security.md lists"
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


def ensure_lasting_topics(broker: BrokerSettings, names: Sequence[str]) -> None:
    with connect(KafkaAdminClient, broker) as admin:
        for name in names:
            keep_reviews(admin, name)


def keep_reviews(admin: Any, name: str) -> None:
    """Decisions are few and costly: create or mend their topic so that it keeps them for ever."""
    needed = {_SIZE_LIMIT: str(OUTPUT_BYTES), **_FOR_EVER}
    _create(admin, [name], 1, needed)
    _, config = _describe(admin, [name])[name]
    wrong = {key: value for key, value in _FOR_EVER.items() if config.get(key) != value}
    if config and "delete" not in config[_CLEANUP]:
        wrong = {}  # retention does not apply
    if not wrong:
        return
    if int(config.get(_SIZE_LIMIT, 0)) < OUTPUT_BYTES:
        wrong[_SIZE_LIMIT] = needed[_SIZE_LIMIT]
    resource = ConfigResource(ConfigResourceType.TOPIC, name, wrong)
    if not config or admin.alter_configs([resource], raise_on_unknown=False)["topic"][name] != "OK":
        cause = "and this user may not change that" if config else "since Kafka hides its settings"
        raise MadstreamError(
            f"decisions on {name} could expire, {cause}: have it set to {_listed(needed)}, and "
            "grant DescribeConfigs on it"
        )
    log.warning("changed %s so that decisions do not expire: %s", name, _listed(wrong))


def configs_of(admin: Any, names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return the limits of those that exist; none of a topic that hides them from this user."""
    found = [one["name"] for one in admin.describe_topics(list(names)) if not one["error_code"]]
    return {name: config for name, (_, config) in _describe(admin, found).items()}


def _ensure(admin: Any, names: Sequence[str], new: TopicShape) -> dict[str, TopicShape]:
    if not names:
        return {}
    _create(admin, names, new.partitions, {_SIZE_LIMIT: str(new.max_message_bytes)})
    return {
        name: TopicShape(partitions, int(config[_SIZE_LIMIT]), "compact" in config[_CLEANUP])
        if config
        else TopicShape(partitions, new.max_message_bytes, guessed=True)
        for name, (partitions, config) in _describe(admin, names).items()
    }


def _describe(admin: Any, names: Sequence[str]) -> dict[str, tuple[int, dict[str, str]]]:
    """Return each topic's partition count, and its settings unless this user may not see them.

    Any broker may get a request, and one that lags behind knows nothing of a new topic.
    """
    wanted = dict.fromkeys([_SIZE_LIMIT, _CLEANUP, *_FOR_EVER])
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, wanted) for name in names]
    deadline = time.monotonic() + _SPREAD_SECONDS
    while True:
        configs = admin.describe_configs(resources, config_filter="all")["topic"]
        found = {}
        for topic in admin.describe_topics(list(names)):
            config = {key: entry["value"] for key, entry in configs[topic["name"]].items()}
            is_hidden = "DESCRIBE_CONFIGS" not in (topic["authorized_operations"] or ())
            if topic["partitions"] and (config or is_hidden or time.monotonic() > deadline):
                found[topic["name"]] = len(topic["partitions"]), config
        if not (unknown := set(names) - found.keys()):
            return found
        if time.monotonic() > deadline + 1:
            raise Unavailable(f"Kafka shows no partition of {', '.join(sorted(unknown))} yet")
        time.sleep(0.1)


def _create(admin: Any, names: Sequence[str], partitions: int, configs: dict[str, str]) -> None:
    """Create those that are missing."""
    refused = []
    missing = [topic["name"] for topic in admin.describe_topics(list(names)) if topic["error_code"]]
    for name in missing:
        try:
            with suppress(errors.TopicAlreadyExistsError):  # another agent is starting too
                admin.create_topics({name: {"num_partitions": partitions, "configs": configs}})
        except (errors.AuthorizationError, errors.PolicyViolationError):
            refused.append(name)
    if refused:
        raise MadstreamError(
            f"Kafka neither shows nor lets this user create {', '.join(sorted(refused))}: have "
            f"each created with {_listed(configs)}, and grant the rights that "
            "docs/guides/security.md lists"
        )


def _listed(configs: dict[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in configs.items())
