"""A dead letter: an input that got no verdict, with headers that say why."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from madstream.messages.errors import InvalidPost
from madstream.messages.outputs import Source

Headers = list[tuple[str, bytes]]  # as Faust types them; a value can also be None
_PREFIX = "madstream."
REASON_HEADER = _PREFIX + "reason"
POST_HEADER = _PREFIX + "post"
COUNT_HEADER = _PREFIX + "count"
REPLAYED_HEADER = _PREFIX + "replayed"


class Expired(bytes):
    """An empty value that stands for inputs which Kafka deleted before they were read."""

    offsets: int

    def __new__(cls, offsets: int) -> Self:
        value = super().__new__(cls)
        value.offsets = offsets
        return value


def dead_letter_headers(problem: InvalidPost, source: Source, truncated: bool = False) -> Headers:
    """Return the headers that a dead letter has after the original's. The reason comes first."""
    facts = {"reason": problem.reason, "detail": problem, **source.model_dump()}
    if truncated:
        facts["truncated"] = "true"
    return [(_PREFIX + name, str(value).encode()) for name, value in facts.items()]


@dataclass(frozen=True)
class DeadLetter:
    place: Source  # on the dead topic
    source: Source
    reason: str
    detail: str
    truncated: bool
    key: bytes | None
    value: bytes
    headers: Headers  # the input's own
    post: bytes | None = None  # an UnscoredPost
    count: int = 1  # of the inputs that it stands for

    @classmethod
    def of(cls, record: Any) -> Self | None:
        """Return None for a message that no agent wrote."""
        with suppress(ValueError, KeyError, AttributeError):
            # An input may have headers of these names too. The agent's come last.
            first = max(n for n, (name, _) in enumerate(record.headers) if name == REASON_HEADER)
            ours = dict(record.headers[first:])
            facts = {name.removeprefix(_PREFIX): value.decode() for name, value in ours.items()}
            return cls(
                Source(topic=record.topic, partition=record.partition, offset=record.offset),
                Source.model_validate(facts),
                facts["reason"],
                facts["detail"],
                "truncated" in facts,
                record.key,
                record.value or b"",
                list(record.headers[:first]),
                ours.get(POST_HEADER),
                int(ours.get(COUNT_HEADER, 1)),
            )
        return None

    @property
    def returned(self) -> bool:
        """Whether it is what came of replaying an earlier letter."""
        return any(name == REPLAYED_HEADER for name, _ in self.headers)
