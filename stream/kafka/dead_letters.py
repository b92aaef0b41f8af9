"""Read the dead letters, and keep the record of which have been replayed."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from kafka import OffsetAndMetadata

from madstream.messages.dead_letter import DeadLetter
from madstream.stream.kafka.clients import PATIENCE_SECONDS, follow, read_until
from madstream.stream.kafka.settings import DeadSettings


class DeadTopic:
    """The letters, and which have been replayed.

    A replay takes all letters of some kinds, so an offset for each kind and partition is the whole
    record. Kafka keeps it, as the metadata of the commits of a consumer group that has no members.
    """

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._replayed_until: dict[int, dict[str, int]] = {}
        for tp in consumer.assignment():
            commit = consumer.committed(tp, metadata=True, timeout_ms=PATIENCE_SECONDS * 1000)
            self._replayed_until[tp.partition] = (
                json.loads(commit.metadata or "{}") if commit else {}
            )

    def letters(self, reasons: Collection[str] | None) -> Iterator[DeadLetter]:
        """Yield the letters that the topic holds now, of any reason for None."""
        for letter in map(DeadLetter.of, read_until(self._consumer)):
            if letter and (not reasons or letter.reason in reasons):
                yield letter

    def neighbours(self) -> set[str]:
        """Return the cluster's topics that this user may see."""
        return set(self._consumer.topics())

    def was_replayed(self, letter: DeadLetter) -> bool:
        until = self._replayed_until[letter.place.partition]
        return letter.place.offset < until.get(_kind(letter), 0)

    def mark_replayed(self, letters: list[DeadLetter]) -> None:
        for letter in letters:
            self._replayed_until[letter.place.partition][_kind(letter)] = letter.place.offset + 1
        commits = {}
        for tp in self._consumer.assignment():
            until = self._replayed_until[tp.partition]
            commits[tp] = OffsetAndMetadata(max(until.values(), default=0), json.dumps(until), -1)
        self._consumer.commit(commits, timeout_ms=PATIENCE_SECONDS * 1000)


def _kind(letter: DeadLetter) -> str:
    return f"{letter.reason} again" if letter.returned else letter.reason


@contextmanager
def dead_topic(settings: DeadSettings) -> Iterator[DeadTopic]:
    with follow(settings, settings.dead_topic, None, f"{settings.group}.replay") as consumer:
        yield DeadTopic(consumer)
