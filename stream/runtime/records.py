"""What a stage takes from Kafka, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from madstream.messages.dead_letter import Headers
from madstream.messages.errors import Reason
from madstream.messages.outputs import Source
from madstream.stream.kafka.topics import TopicShape

# Upper bounds on the framing that Kafka counts towards a topic's size limit.
_RECORD_FRAMING = 128
_HEADER_FRAMING = 10

Shapes = Mapping[str, TopicShape]  # by the topic's name


@dataclass(frozen=True, slots=True, eq=False)
class Input:
    source: Source
    key: bytes | None
    value: bytes  # `Expired` stands for inputs that Kafka deleted before they were read
    headers: Headers
    timestamp: float = 0


class Output(NamedTuple):
    """A message that comes of an input. An input has at most one for each topic."""

    received: Input
    topic: str
    partition: int
    key: bytes | None
    value: bytes
    headers: Headers
    size: int  # at least what it counts towards the topic's limit
    reason: Reason | None = None  # of a dead letter

    @classmethod
    def of(
        cls,
        received: Input,
        topic: str,
        shapes: Shapes,
        key: bytes | None,
        value: bytes,
        headers: Headers,
    ) -> Self:
        shape = shapes[topic]
        if key is None and shape.compacted:  # which takes no message without one
            key = received.source.position.encode()
        size = _RECORD_FRAMING + len(key or b"") + len(value)
        for name, data in headers:
            size += _HEADER_FRAMING + len(name.encode()) + len(data or b"")
        # Following the input's partition, not the key's hash, keeps posts with no key in order too.
        partition = received.source.partition % shape.partitions
        return cls(received, topic, partition, key, value, headers, size)

    def room(self, shapes: Shapes) -> int:
        """Return how many more bytes its topic would take."""
        return shapes[self.topic].max_message_bytes - self.size
