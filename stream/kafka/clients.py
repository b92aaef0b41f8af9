"""The small producer and consumer of the command line."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import MessageSizeTooLargeError

from madstream.messages.errors import MadstreamError, Unavailable
from madstream.messages.event import AnyEvent, Event, Skipped
from madstream.messages.inputs.settings import InputSettings
from madstream.messages.inputs.topic_format import TopicFormat
from madstream.messages.jsontext import encode_json
from madstream.stream.kafka.settings import BrokerSettings
from madstream.stream.kafka.topics import connect, ensure_topics

PATIENCE_SECONDS = 60

_NEW_TOPIC_SECONDS = 1  # for which the broker that answers may not know of one


def send_events(
    batches: Iterable[Sequence[AnyEvent]],
    broker: BrokerSettings,
    settings: InputSettings,
    *,
    whole: bool = False,
) -> Iterator[tuple[AnyEvent, str | None]]:
    """Send events to the first input topic, keyed by id. With `whole`, each is its `extra`.

    Yield each once it is acked, or with the cause of its failure.
    """
    if settings.needs_registry:
        raise MadstreamError(
            f"madstream reads {settings.input_format} and does not write it: "
            "send with your own producer, or to a topic of --input-format json"
        )
    topic, form = settings.input_topics[0], TopicFormat(settings)
    limit = ensure_topics(broker, [topic], settings.partitions)[topic].max_message_bytes
    options = {"linger_ms": 20, "batch_size": min(limit, 256 * 1024), "max_request_size": limit}
    with connect(KafkaProducer, broker, **options) as producer:
        for posts in batches:
            deliveries = [_send(producer, topic, post, None if whole else form) for post in posts]
            producer.flush()
            for post, delivery in zip(posts, deliveries, strict=True):
                error = delivery if isinstance(delivery, Exception) else delivery.exception
                yield post, str(error) if error else None


def _send(producer: Any, topic: str, event: AnyEvent, form: TopicFormat | None) -> Any:
    key = None if isinstance(event, Skipped) else event.id.encode("utf-8", "replace")
    value = form.write(event) if form and isinstance(event, Event) else encode_json(event.extra)
    try:
        return producer.send(topic, value, key)
    except MessageSizeTooLargeError as error:
        return error


@contextmanager
def follow(
    broker: BrokerSettings,
    topic: str,
    last: int | None,
    group: str | None = None,
    spread: bool = False,
) -> Iterator[Any]:
    """Open a consumer `last` offsets before each partition's end, or at its start for None.

    With `spread`, `last` is for all partitions together. It joins no group, and commits to `group`
    only when it is told to.
    """
    with connect(
        KafkaConsumer,
        broker,
        group_id=group,
        enable_auto_commit=False,
        allow_auto_create_topics=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
    ) as consumer:
        deadline = time.monotonic() + _NEW_TOPIC_SECONDS
        while not (numbers := consumer.partitions_for_topic(topic)):
            if time.monotonic() > deadline:
                raise MadstreamError(
                    f"{broker.brokers} has no topic {topic!r} that you may see: "
                    "check the name, or start an agent to create it"
                )
            time.sleep(0.1)
        partitions = [TopicPartition(topic, number) for number in numbers]
        consumer.assign(partitions)
        starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        if last and spread:
            last = -(-last // len(partitions))
        for tp in partitions:
            consumer.seek(tp, starts[tp] if last is None else max(starts[tp], ends[tp] - last))
        yield consumer


def read_until(consumer: Any, ends: Mapping[Any, int] | None = None) -> Iterator[Any]:
    """Yield the records that stand before each partition's end, by default its present one."""
    ends = ends or consumer.end_offsets(list(consumer.assignment()))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any((consumer.position(tp, timeout_ms=1000) or 0) < end for tp, end in ends.items()):
        if time.monotonic() > deadline:
            raise Unavailable(f"Kafka sent nothing for {PATIENCE_SECONDS} seconds: try again")
        for tp, records in consumer.poll(timeout_ms=500).items():
            yield from (record for record in records if record.offset < ends[tp])
            deadline = time.monotonic() + PATIENCE_SECONDS
