"""Read the dead letters, and keep the record of which have been replayed."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

from kafka import OffsetAndMetadata

from madstream.messages.outputs import DEAD_HEADER_PREFIX, Headers, Source
from madstream.stream.kafka.clients import PATIENCE_SECONDS, follow, read_until
from madstream.stream.settings import DeadSettings

REPLAYED_HEADER = DEAD_HEADER_PREFIX + "replayed"

_REASON = DEAD_HEADER_PREFIX + "reason"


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
            first = max(n for n, (name, _) in enumerate(record.headers) if name == _REASON)
            facts = {
                name.removeprefix(DEAD_HEADER_PREFIX): value.decode()
                for name, value in record.headers[first:]
            }
            return cls(
                Source(topic=record.topic, partition=record.partition, offset=record.offset),
                Source.model_validate(facts),
                facts["reason"],
                facts["detail"],
                "truncated" in facts,
                record.key,
                record.value or b"",
                list(record.headers[:first]),
                facts["post"].encode() if "post" in facts else None,
                int(facts.get("count", 1)),
            )
        return None

    @property
    def returned(self) -> bool:
        """Whether it is what came of replaying an earlier letter."""
        return any(name == REPLAYED_HEADER for name, _ in self.headers)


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
