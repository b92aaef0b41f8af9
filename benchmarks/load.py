"""A seeded stream of a platform's events, a few invalid, and the label that each must get."""

import json
import random
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaProducer

from benchmarks.audit import DELETED, SKIPPED
from benchmarks.background import alongside
from benchmarks.platforms import PLATFORMS, Step, plain
from benchmarks.rig import POISON
from madstream.models import Moderator
from madstream.stream.kafka.topics import connect
from madstream.stream.settings import AgentSettings

_TEXTS = [
    "The ferry was late again this morning.",
    "Thanks, that fixed it.",
    "We are repainting the kitchen at the weekend.",
    "Does the museum open on Mondays?",
    "I liked the second book more than the first.",
    "What a stupid moron.",
    "shut up, you pathetic idiot",
]
_INVALID = [b'{"text": "cut sh', b'{"text": 7}', b'{"body": "no text"}', b"\xff"]
_INVALID_SHARE = 0.01
_STEPS: dict[Step, float] = {"create": 0.85, "edit": 0.05, "delete": 0.05, "other": 0.05}
_FLOW_SECONDS = 8


class Load:
    def __init__(self, settings: AgentSettings, seed: int = 0, poison_share: float = 0) -> None:
        self.ends: Counter[int] = Counter()
        self._settings = settings
        self._random = random.Random(seed)
        self._poison_share = poison_share
        self._make = PLATFORMS.get(settings.preset or "", plain)
        self._expected: dict[int, str | None] = {}  # by a value's hash
        verdicts = Moderator.load().score(_TEXTS)
        self._labels = {text: one.label for text, one in zip(_TEXTS, verdicts, strict=True)}

    def send(self, count: int) -> None:
        """Deal `count` more posts to the partitions in turn, and wait for the broker's acks."""
        with connect(KafkaProducer, self._settings, linger_ms=20) as producer:
            for delivery in [self._deal(producer) for _ in range(count)]:
                delivery.get()

    @contextmanager
    def flowing(self, most: int) -> Iterator[None]:
        """Send posts at an even pace while the block runs, through any outage of the broker."""
        deliveries: list[Any] = []

        def trickle(done: threading.Event) -> None:
            while len(deliveries) < most and not done.wait(_FLOW_SECONDS / most):
                deliveries.append(self._deal(producer))

        with connect(KafkaProducer, self._settings, linger_ms=50) as producer:
            producer.partitions_for(self._settings.input_topics[0])
            with alongside(trickle):
                yield
            for delivery in deliveries:
                delivery.get()

    def _deal(self, producer: Any) -> Any:
        number = self.ends.total()
        partition = number % self._settings.partitions
        self.ends[partition] += 1
        topic = self._settings.input_topics[0]
        return producer.send(topic, self._value(number), partition=partition)

    def _value(self, number: int) -> bytes:
        draw = self._random.random()
        if draw < _INVALID_SHARE:
            return self._random.choice(_INVALID)
        text = POISON if draw > 1 - self._poison_share else self._random.choice(_TEXTS)
        (step,) = self._random.choices(list(_STEPS), list(_STEPS.values()))
        if step == "other" and self._make is plain:
            step = "create"  # the plain form has no others
        about = self._random.randint(0, number) if step in ("edit", "delete") else number
        value = json.dumps(self._make(step, about, text)).encode()
        self._expected[hash(value)] = {"delete": DELETED, "other": SKIPPED}.get(
            step, self._labels.get(text)
        )
        return value

    def label_of(self, value: bytes) -> str | None:
        """A plain post may also be another sender's."""
        if (key := hash(value)) in self._expected or value in _INVALID:
            return self._expected.get(key)
        return self._labels.get(json.loads(value)["text"])
