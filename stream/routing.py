"""Decide what each input sends to which topic."""

from collections.abc import Mapping
from dataclasses import dataclass

from madstream.models.errors import InvalidPost, MadstreamError
from madstream.models.post import Post
from madstream.models.verdict import Verdict
from madstream.stream.messages import Headers, LabeledPost, PostSpans, Source, dead_letter_headers
from madstream.stream.settings import PipelineSettings
from madstream.stream.topics import TopicShape

# Upper bounds on the framing that Kafka counts towards a topic's size limit.
_RECORD_FRAMING = 128
_HEADER_FRAMING = 10


@dataclass(frozen=True, slots=True)
class Input:
    source: Source
    key: bytes | None
    value: bytes
    headers: Headers


@dataclass(frozen=True, slots=True)
class Output:
    topic: str
    partition: int
    key: bytes | None
    value: bytes
    headers: Headers


@dataclass(frozen=True)
class Router:
    settings: PipelineSettings
    topics: Mapping[str, TopicShape]

    def scored(self, received: Input, post: Post, verdict: Verdict) -> list[Output]:
        """Return a scored post's outputs, or its dead letter if a topic cannot hold one of them."""
        labeled = LabeledPost.of(post, verdict, received.source).encode()
        values = {self.settings.labeled_topic: labeled}
        if verdict.flagged:
            values[self.settings.flagged_topic] = labeled
        if verdict.spans:
            values[self.settings.spans_topic] = PostSpans(
                id=post.id, spans=verdict.spans, model=verdict.model, source=received.source
            ).encode()
        try:
            return [self._output(topic, received, value, []) for topic, value in values.items()]
        except InvalidPost as problem:
            return self.dead(received, problem)

    def dead(self, received: Input, problem: InvalidPost) -> list[Output]:
        """Return the dead letter of an input that cannot be scored."""
        added = dead_letter_headers(problem, received.source)
        try:
            return [self._output(self.settings.dead_topic, received, received.value, added)]
        except InvalidPost as error:
            raise MadstreamError(
                f"no room for the dead letter of {received.source}: {error}; "
                "raise that topic's max.message.bytes and start the agent again"
            ) from None

    def _output(self, topic: str, received: Input, value: bytes, added: Headers) -> Output:
        shape = self.topics[topic]
        headers = received.headers + added
        size = _RECORD_FRAMING + len(received.key or b"") + len(value)
        size += sum(
            _HEADER_FRAMING + len(name.encode()) + len(data or b"") for name, data in headers
        )
        if size > shape.max_message_bytes:
            raise InvalidPost(
                "output_too_large",
                f"{topic} allows {shape.max_message_bytes:,} bytes and the message needs {size:,}",
            )
        # Following the input's partition, not the key's hash, keeps posts with no key in order too.
        partition = received.source.partition % shape.partitions
        return Output(topic, partition, received.key, value, headers)
