"""Read the posts of a batch of inputs, in the input topics' format."""

from collections.abc import Sequence

import structlog

from madstream.messages.errors import InvalidPost, needs_extra
from madstream.messages.event import Post
from madstream.messages.outputs import Expired, decode_post
from madstream.stream.routing import Input
from madstream.stream.runtime.backoff import Backoff
from madstream.stream.settings import RegistrySettings

log = structlog.get_logger()


class Decoder:
    def __init__(self, settings: RegistrySettings) -> None:
        self._settings = settings
        self._backoffs: set[Backoff] = set()
        self._expects_ids = settings.names_the_id and settings.input_format != "text"
        self._registry = None
        if settings.needs_registry:
            with needs_extra(f"--input-format {settings.input_format}", "registry"):
                from madstream.stream.kafka.registry import Registry
            self._registry = Registry(settings)

    @property
    def is_waiting(self) -> bool:
        """Whether a batch is held up by the Schema Registry."""
        return any(backoff.has_waited for backoff in self._backoffs)

    async def decode(self, inputs: Sequence[Input]) -> list[Post | InvalidPost]:
        """While a schema cannot be fetched, this waits without end."""

        def attempt() -> list[Post | InvalidPost]:
            return [self._decode(received) for received in inputs]

        if self._registry is None:
            return attempt()
        self._backoffs.add(backoff := Backoff())
        try:
            return await backoff.until_available("the Schema Registry", attempt)
        finally:
            self._backoffs.remove(backoff)

    def _decode(self, received: Input) -> Post | InvalidPost:
        source, settings = received.source, self._settings
        if isinstance(received.value, Expired):
            count = received.value.offsets
            where = {"topic": source.topic, "partition": source.partition}
            log.error("posts expired before they were scored", count=count, **where)
            return InvalidPost("expired", f"Kafka deleted {count:,} unread inputs, up to this one")
        try:
            value = self._registry.as_json(received.value) if self._registry else received.value
            post = decode_post(value, source, settings)
        except InvalidPost as problem:
            return problem
        if self._expects_ids and post.id == source.position:
            self._expects_ids = False
            log.warning("a post has nothing at --id-path; such posts get their position as the id")
        return post
