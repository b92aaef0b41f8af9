"""The small producer and consumer of the command line."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import MessageSizeTooLargeError

from madstream.models.errors import MadstreamError
from madstream.models.post import Post
from madstream.stream.messages import encode_post
from madstream.stream.settings import InputSettings
from madstream.stream.topics import connect, ensure_topics


def send_posts(
    batches: Iterable[Sequence[Post]], brokers: str, settings: InputSettings
) -> Iterator[tuple[Post, str | None]]:
    """Send posts, keyed by id. Yield each once it is acked, or with the cause of its failure."""
    topic = settings.input_topic
    limit = ensure_topics(brokers, topic, settings.partitions)[topic].max_message_bytes
    options = {"linger_ms": 20, "batch_size": min(limit, 256 * 1024), "max_request_size": limit}
    with connect(KafkaProducer, brokers, **options) as producer:
        for posts in batches:
            deliveries = [_send(producer, post, settings) for post in posts]
            producer.flush()
            for post, delivery in zip(posts, deliveries, strict=True):
                error = delivery if isinstance(delivery, Exception) else delivery.exception
                yield post, str(error) if error else None


def _send(producer: Any, post: Post, settings: InputSettings) -> Any:
    key = post.id.encode("utf-8", "replace")
    try:
        return producer.send(settings.input_topic, encode_post(post, settings), key)
    except MessageSizeTooLargeError as error:
        return error


@contextmanager
def follow(brokers: str, topic: str, last: int | None) -> Iterator[Any]:
    """Open a consumer `last` offsets before each partition's end, or at its start for None.

    It joins no group and commits nothing.
    """
    with connect(
        KafkaConsumer,
        brokers,
        enable_auto_commit=False,
        allow_auto_create_topics=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
    ) as consumer:
        if topic not in consumer.topics():
            raise MadstreamError(
                f"{brokers} has no topic {topic!r}: check the name, or start an agent to create it"
            )
        partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        for tp in partitions:
            consumer.seek(tp, starts[tp] if last is None else max(starts[tp], ends[tp] - last))
        yield consumer
