"""Take records out of the reviews topic, by copying the others and deleting up to the copies.

Compaction would do it with no copies, and would also drop every decision but the last under each
id: those on a post's earlier texts, and on other posts of that id.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType

from madstream.messages.chunks import chunks
from madstream.messages.inputs.paths import as_name
from madstream.messages.jsontext import decode_json
from madstream.messages.review import COPY_HEADER, first_offset
from madstream.ops.erasing.erasures import Erasures, read_erasures
from madstream.ops.settings import ReviewSettings
from madstream.stream.kafka.clients import follow, read_until
from madstream.stream.kafka.topics import OUTPUT_BYTES, connect

# The key of a tombstone that only closes a segment.
_MARKER = b"madstream.erase"
_SEGMENT_AGE = "segment.ms"
_SPREAD_SECONDS = 1  # in which every broker learns a topic's new setting


def facts_of(record: Any) -> tuple[str, str, str | None] | None:
    """Return a record's id, text and author. One that is no valid review can still hold a post."""
    with suppress(ValueError, AttributeError):
        fields = decode_json(record.value.decode())
        identifier, text, author = (as_name(fields.get(n)) for n in ("id", "text", "author"))
        return identifier or "", text or "", author
    return None


def is_erased(record: Any, erasures: Erasures) -> bool:
    facts = facts_of(record)
    return facts is not None and erasures.covers(*facts, record.timestamp / 1000)


def records_of(settings: ReviewSettings) -> Iterator[Any]:
    with follow(settings, settings.reviews_topic, last=None) as consumer:
        yield from read_until(consumer)


def purge(settings: ReviewSettings, warn: Callable[[str], object]) -> int:
    """Return how many records it has removed. If it is cut short, it has only made duplicates.

    It ends by looking again, since a moderator or another erasure may have written meanwhile.
    """
    removed = 0
    while True:
        erasures = read_erasures(settings)
        found = [record.partition for record in records_of(settings) if is_erased(record, erasures)]
        if not found:
            return removed
        removed += len(found)
        for partition in set(found):
            _rewrite(settings, TopicPartition(settings.reviews_topic, partition), erasures, warn)


def _rewrite(
    settings: ReviewSettings, tp: Any, erasures: Erasures, warn: Callable[[str], object]
) -> None:
    options = {"max_request_size": OUTPUT_BYTES, "linger_ms": 20, "batch_size": 256 * 1024}
    with (
        connect(KafkaAdminClient, settings) as admin,
        connect(KafkaProducer, settings, acks="all", **options) as producer,
        follow(settings, tp.topic, last=None) as consumer,
    ):
        # Kafka deletes whole segments from its disks, so the copies must start a new one.
        with _short_segments(admin, tp.topic, warn):
            end = producer.send(tp.topic, None, _MARKER, partition=tp.partition).get().offset
        consumer.assign([tp])
        consumer.seek_to_beginning(tp)
        kept = (r for r in read_until(consumer, {tp: end}) if r.key != _MARKER)
        _copy(producer, (record for record in kept if not is_erased(record, erasures)))
        # What others wrote meanwhile must still come after the copies.
        consumer.seek(tp, end)
        late = (r for r in read_until(consumer) if first_offset(r) > end and r.key != _MARKER)
        _copy(producer, late)
        admin.delete_records({tp: end})


def _copy(producer: Any, records: Iterator[Any]) -> None:
    def send(record: Any) -> Any:
        # kafka-python cannot write a null header.
        headers = [(name, data or b"") for name, data in record.headers if name != COPY_HEADER]
        headers.append((COPY_HEADER, b"%d" % first_offset(record)))
        place = {"partition": record.partition, "timestamp_ms": record.timestamp}
        return producer.send(record.topic, record.value, record.key, headers, **place)

    for some in chunks(records, lambda record: len(record.value or b"")):
        for delivery in list(map(send, some)):
            delivery.get()


@contextmanager
def _short_segments(admin: Any, topic: str, warn: Callable[[str], object]) -> Iterator[None]:
    def resource(value: object) -> list[Any]:
        return [ConfigResource(ConfigResourceType.TOPIC, topic, {_SEGMENT_AGE: value})]

    described = admin.describe_configs(resource(None), config_filter="all")["topic"][topic]
    before = described[_SEGMENT_AGE]["value"]
    if admin.alter_configs(resource("1"), raise_on_unknown=False)["topic"][topic] != "OK":
        warn(
            f"Kafka does not let this user shorten {_SEGMENT_AGE} on {topic}, so its disks may "
            "keep the erased reviews, which no client can read: grant AlterConfigs"
        )
        yield
        return
    try:
        time.sleep(_SPREAD_SECONDS)
        yield
    finally:
        admin.alter_configs(resource(before), raise_on_unknown=False)
