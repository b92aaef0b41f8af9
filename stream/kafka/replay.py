"""Put dead letters back on the partitions that they came from."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, Literal

from kafka import KafkaProducer, TopicPartition
from kafka.errors import MessageSizeTooLargeError

from madstream.messages.chunks import chunks
from madstream.messages.dead_letter import REPLAYED_HEADER, DeadLetter
from madstream.messages.errors import MadstreamError
from madstream.stream.kafka.clients import follow, read_until
from madstream.stream.kafka.dead_letters import dead_topic
from madstream.stream.kafka.settings import DeadSettings
from madstream.stream.kafka.topics import connect

Outcome = Literal["sent", "returned", "expired", "too_large"]

_LETTERS_A_COMMIT = 500  # the most that a replay which is cut short sends twice
_ANY_SIZE = 2**31 - 1


def replay(
    settings: DeadSettings, reasons: Collection[str] | None, again: bool
) -> Iterator[tuple[DeadLetter, Outcome]]:
    """Yield what became of each letter that no earlier replay has taken.

    One that came of a replay is `returned`, and keeps waiting, unless `again` is set.
    """
    options = {
        "allow_auto_create_topics": False,
        "compression_type": "gzip",  # an input may have fitted its topic only compressed
        "max_request_size": _ANY_SIZE,
    }
    with dead_topic(settings) as topic, connect(KafkaProducer, settings, **options) as producer:
        topic.mark_replayed([])  # without the right to, fail before anything is sent
        waiting = (letter for letter in topic.letters(reasons) if not topic.was_replayed(letter))
        for letters in chunks(waiting, _size, most_items=_LETTERS_A_COMMIT):
            yield from ((one, "returned") for one in letters if one.returned and not again)
            if taken := [one for one in letters if again or not one.returned]:
                if gone := {letter.source.topic for letter in taken} - topic.neighbours():
                    raise MadstreamError(
                        f"letters came from {', '.join(sorted(gone))}, which Kafka does not show: "
                        "create it, or grant the rights that docs/guides/security.md lists"
                    )
                deliveries = [_send(producer, _whole(letter, settings)) for letter in taken]
                outcomes = [_outcome(delivery) for delivery in deliveries]
                topic.mark_replayed(taken)
                yield from zip(taken, outcomes, strict=True)


def _size(letter: DeadLetter) -> int:
    return len(letter.value)


def _whole(letter: DeadLetter, settings: DeadSettings) -> DeadLetter | None:
    """Fill a truncated letter from its input topic, or return None if that no longer holds it."""
    if not letter.truncated:
        return letter
    source = letter.source
    tp = TopicPartition(source.topic, source.partition)
    with follow(settings, source.topic, last=0) as consumer:
        if tp not in consumer.assignment() or consumer.position(tp) <= source.offset:
            return None
        consumer.assign([tp])
        consumer.seek(tp, source.offset)
        for record in read_until(consumer, {tp: source.offset + 1}):
            if record.value and record.value.startswith(letter.value):
                return replace(letter, key=record.key, value=record.value, headers=record.headers)
    return None


def _send(producer: Any, letter: DeadLetter | None) -> Any:
    if letter is None:
        return None
    # kafka-python cannot write a null header.
    headers = [(name, data or b"") for name, data in letter.headers if name != REPLAYED_HEADER]
    headers.append((REPLAYED_HEADER, letter.source.position.encode()))
    topic = letter.source.topic
    partition = letter.source.partition % len(producer.partitions_for(topic))
    return producer.send(topic, letter.value, letter.key, headers, partition)


def _outcome(delivery: Any) -> Outcome:
    if delivery is None:
        return "expired"
    try:
        delivery.get()
    except MessageSizeTooLargeError:
        return "too_large"
    return "sent"
