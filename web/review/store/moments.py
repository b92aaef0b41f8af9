"""Tell which of two events about one post came later, in whatever order they are read."""

import json
from enum import IntEnum
from typing import NamedTuple, Self

from madstream.messages.outputs import Source


class Step(IntEnum):
    POST = 0
    EDIT = 1
    DELETE = 2


class Moment(NamedTuple):
    step: int
    time: float | None  # by the platform's clock
    topic: str | None = None
    partition: int = 0
    offset: int = 0

    @classmethod
    def of(cls, step: Step, time: float | None, source: Source | None) -> Self:
        return cls(step, time, *((source.topic, source.partition, source.offset) if source else ()))

    @property
    def source(self) -> Source | None:
        topic = self.topic
        return Source(topic=topic, partition=self.partition, offset=self.offset) if topic else None

    def follows(self, other: "Moment") -> bool:
        """An id can be used again after its delete, so the steps' own order is the last resort."""
        if self.time is not None and other.time is not None and self.time != other.time:
            return self.time > other.time
        is_beside = self.topic and (self.topic, self.partition) == (other.topic, other.partition)
        if is_beside and self.offset != other.offset:
            return self.offset > other.offset
        return self.step > other.step

    def encode(self) -> str:
        return json.dumps(self)

    @classmethod
    def decode(cls, written: str) -> Self:
        return cls(*json.loads(written))


class Change(NamedTuple):
    """An edit or a delete."""

    id: str  # its digest
    key: str | None  # of the post as it now reads; a delete has none
    moment: Moment
    received: float
