"""Cut the inputs into batches, and say which are ready to publish."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from madstream.models.wire import LONG_BYTES


class Queued(Protocol):
    @property
    def message(self) -> Any: ...


E = TypeVar("E", bound=Queued)
R = TypeVar("R")


@dataclass(frozen=True)
class Batch(Generic[E, R]):
    events: Sequence[E]
    work: asyncio.Future[R]

    @cached_property
    def partitions(self) -> set[object]:
        return _partitions(self.events)

    @cached_property
    def is_long(self) -> bool:
        return any(map(_is_long, self.events))


class Batches(Generic[E, R]):
    """Those that are not yet published, oldest first. A long post holds up only its partition."""

    def __init__(self) -> None:
        self._queue: list[Batch[E, R]] = []

    @property
    def running(self) -> list[asyncio.Future[R]]:
        return [batch.work for batch in self._queue if not batch.work.done()]

    @property
    def running_short(self) -> list[asyncio.Future[R]]:
        """Only these count as in flight, or one partition's long posts could take every place."""
        return [b.work for b in self._queue if not (b.is_long or b.work.done())]

    def cut(self, events: Sequence[E]) -> list[list[E]]:
        """Give each partition that has a long post under way a batch of its own."""
        slow = _partitions(filter(_is_long, events))
        slow = slow.union(*(batch.partitions for batch in self._queue if batch.is_long))
        lanes: dict[object, list[E]] = {}
        for event in events:
            lane = event.message.tp if event.message.tp in slow else None
            lanes.setdefault(lane, []).append(event)
        return list(lanes.values())

    def add(self, batch: Batch[E, R]) -> None:
        self._queue.append(batch)

    def take_ready(self) -> list[Batch[E, R]]:
        """Remove the finished batches that have no running one before them in any partition."""
        ready, waiting, blocked = [], [], set[object]()
        for batch in self._queue:
            if batch.work.done() and blocked.isdisjoint(batch.partitions):
                ready.append(batch)
            else:
                waiting.append(batch)
                blocked |= batch.partitions
        self._queue = waiting
        return ready


def _is_long(event: Queued) -> bool:
    return len(event.message.value or b"") > LONG_BYTES


def _partitions(events: Iterable[Queued]) -> set[object]:
    return {event.message.tp for event in events}
