"""Compare a pipeline's output topics with its input topics."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from madstream.messages.dead_letter import DeadLetter
from madstream.stream.kafka.clients import follow, read_until
from madstream.stream.settings import AgentSettings

Position = tuple[str, int, int]

DELETED, SKIPPED = "(deleted)", "(skipped)"  # in place of a label


class Audit(NamedTuple):
    inputs: int
    lost: int  # messages missing from a topic where they were due
    wrong: int  # messages on a topic where they were not due, or with another label than expected
    out_of_order: int  # first deliveries that came after a later post of their partition
    duplicated: int  # posts with more than one verdict or dead letter

    @property
    def passed(self) -> bool:
        return self.inputs > 0 and not (self.lost or self.wrong or self.out_of_order)


def waits(settings: AgentSettings) -> dict[tuple[int, int], float]:
    """Return the seconds from each post to its first verdict, by its partition and offset."""
    sent = {(r.partition, r.offset): r.timestamp for r in records(settings, settings.input_topic)}
    found: dict[tuple[int, int], float] = {}
    for record in records(settings, settings.labeled_topic):
        source = json.loads(record.value)["source"]
        place = source["partition"], source["offset"]
        found.setdefault(place, (record.timestamp - sent[place]) / 1000)
    return found


def audit(settings: AgentSettings, label_of: Callable[[bytes], str | None]) -> Audit:
    """`label_of` gives the label that an input must get, or None where it must be a dead letter."""
    expected = {
        (record.topic, record.partition, record.offset): label_of(record.value)
        for topic in settings.input_topics
        for record in records(settings, topic)
        if record.value is not None
    }
    labeled, due_flagged, due_spans, mislabeled = [], set(), set(), 0
    for record in records(settings, settings.labeled_topic):
        post = json.loads(record.value)
        labeled.append(position := _position(post["source"]))
        mislabeled += post["label"] != expected.get(position)
        if post["flagged"]:
            due_flagged.add(position)
        if post["spans"]:
            due_spans.add(position)
    flagged, spans = (
        [_position(json.loads(record.value)["source"]) for record in records(settings, topic)]
        for topic in (settings.flagged_topic, settings.spans_topic)
    )
    letters = filter(None, map(DeadLetter.of, records(settings, settings.dead_topic)))
    dead = [_position(letter.source.model_dump()) for letter in letters]
    deletes = records(settings, settings.deleted_topic)
    deleted = [_position(json.loads(record.value)["source"]) for record in deletes]

    def due(*labels: str | None) -> set[Position]:
        return {position for position, label in expected.items() if label in labels}

    topics = [
        (labeled, expected.keys() - due(None, DELETED, SKIPPED)),
        (flagged, due_flagged),
        (spans, due_spans),
        (dead, due(None)),
        (deleted, due(DELETED)),
    ]
    return Audit(
        inputs=len(expected),
        lost=sum(len(wanted.difference(arrived)) for arrived, wanted in topics),
        wrong=mislabeled + sum(len(set(arrived) - wanted) for arrived, wanted in topics),
        out_of_order=sum(_overtaken(arrived) for arrived, _ in topics),
        duplicated=sum(count > 1 for count in Counter(labeled + dead).values()),
    )


def records(settings: AgentSettings, topic: str) -> Iterator[Any]:
    """Yield all that a topic holds now, in each partition's order."""
    with follow(settings, topic, last=None) as consumer:
        yield from read_until(consumer)


def _position(source: dict[str, Any]) -> Position:
    return source["topic"], source["partition"], source["offset"]


def _overtaken(arrived: Sequence[Position]) -> int:
    highest: dict[tuple[str, int], int] = {}
    count = 0
    for topic, partition, offset in dict.fromkeys(arrived):
        count += offset < highest.get((topic, partition), 0)
        highest[topic, partition] = max(offset, highest.get((topic, partition), 0))
    return count
