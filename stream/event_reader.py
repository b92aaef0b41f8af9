"""Read the events of a batch of inputs, in the input topics' format."""

from collections.abc import Sequence

import structlog

from madstream.messages.dead_letter import Expired
from madstream.messages.errors import InvalidPost, needs_extra
from madstream.messages.event import AnyEvent, Event
from madstream.messages.inputs.topic_format import TopicFormat
from madstream.stream.kafka.settings import RegistrySettings
from madstream.stream.runtime.backoff import Backoff
from madstream.stream.runtime.records import Input

log = structlog.get_logger()


class EventReader:
    def __init__(self, settings: RegistrySettings) -> None:
        self._format = TopicFormat(settings)
        self._backoffs: set[Backoff] = set()
        self._expects_ids = self._format.mapping.preset.names_the_id
        self._registry = None
        if settings.needs_registry:
            with needs_extra(f"--input-format {settings.input_format}", "registry"):
                from madstream.stream.kafka.registry import Registry
            self._registry = Registry(settings)

    @property
    def is_waiting(self) -> bool:
        """Whether a batch is held up by the Schema Registry."""
        return any(backoff.has_waited for backoff in self._backoffs)

    async def read(self, inputs: Sequence[Input]) -> list[AnyEvent | InvalidPost]:
        """While a schema cannot be fetched, this waits without end."""

        def attempt() -> list[AnyEvent | InvalidPost]:
            return [self._event(received) for received in inputs]

        if self._registry is None:
            return attempt()
        self._backoffs.add(backoff := Backoff())
        try:
            return await backoff.until_available("the Schema Registry", attempt)
        finally:
            self._backoffs.remove(backoff)

    def _event(self, received: Input) -> AnyEvent | InvalidPost:
        source = received.source
        if isinstance(received.value, Expired):
            count = received.value.offsets
            where = {"topic": source.topic, "partition": source.partition}
            log.error("posts expired before they were scored", count=count, **where)
            return InvalidPost("expired", f"Kafka deleted {count:,} unread inputs, up to this one")
        try:
            if self._registry:
                record = self._registry.document(received.value)
                event = self._format.mapping.read(record, source.position)
            else:
                event = self._format.read(received.value, source.position)
        except InvalidPost as problem:
            return problem
        if self._expects_ids and isinstance(event, Event) and event.id == source.position:
            self._expects_ids = False
            log.warning("a post has nothing at --id-path; such posts get their position as the id")
        return event
