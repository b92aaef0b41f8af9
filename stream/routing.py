"""Decide what each input sends to which topic."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from madstream.models.errors import InvalidPost, MadstreamError, Reason
from madstream.models.post import Post
from madstream.models.verdict import Verdict
from madstream.stream.messages import Headers, LabeledPost, PostSpans, Source, dead_letter_headers
from madstream.stream.settings import PipelineSettings
from madstream.stream.topics import TopicShape

# Upper bounds on the framing that Kafka counts towards a topic's size limit.
_RECORD_FRAMING = 128
_HEADER_FRAMING = 10
_EXCERPT_BYTES = 256


@dataclass(frozen=True, slots=True, eq=False)
class Input:
    source: Source
    key: bytes | None
    value: bytes
    headers: Headers
    timestamp: float = 0


class Scored(NamedTuple):
    received: Input
    post: Post
    verdict: Verdict


class Refused(NamedTuple):
    received: Input
    problem: InvalidPost


class Output(NamedTuple):
    received: Input
    topic: str
    partition: int
    key: bytes | None
    value: bytes
    headers: Headers
    size: int  # at least what it counts towards the topic's limit
    reason: Reason | None = None  # of a dead letter


@dataclass(frozen=True)
class Router:
    settings: PipelineSettings
    topics: Mapping[str, TopicShape]

    def route(self, results: Iterable[Scored | Refused]) -> list[Output]:
        outputs = []
        for result in results:
            outputs += self.scored(*result) if isinstance(result, Scored) else [self.dead(*result)]
        return outputs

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
            return [
                self._output(received, topic, received.key, value, received.headers)
                for topic, value in values.items()
            ]
        except InvalidPost as problem:
            return [self.dead(received, problem)]

    def dead(self, received: Input, problem: InvalidPost) -> Output:
        """Return the dead letter of an input that cannot be scored.

        One that is too large keeps less and less of the input, and always says where that stands.
        """
        whole = dead_letter_headers(problem, received.source)
        cut = dead_letter_headers(problem, received.source, truncated=True)
        for form in [
            (received.key, received.value, received.headers + whole),
            (received.key, received.value[:_EXCERPT_BYTES], received.headers + cut),
            (None, b"", cut),
        ]:
            try:
                letter = self._output(received, self.settings.dead_topic, *form)
            except InvalidPost as error:
                cause = str(error)
            else:
                return letter._replace(reason=problem.reason)
        raise MadstreamError(
            f"no room for even an empty dead letter of {received.source.position}: {cause}; "
            "raise that topic's max.message.bytes and start the agent again"
        )

    def _output(
        self, received: Input, topic: str, key: bytes | None, value: bytes, headers: Headers
    ) -> Output:
        shape = self.topics[topic]
        if key is None and shape.compacted:  # which takes no message without one
            key = received.source.position.encode()
        size = _RECORD_FRAMING + len(key or b"") + len(value)
        for name, data in headers:
            size += _HEADER_FRAMING + len(name.encode()) + len(data or b"")
        if size > shape.max_message_bytes:
            raise InvalidPost(
                "output_too_large",
                f"{topic} allows {shape.max_message_bytes:,} bytes and the message needs {size:,}",
            )
        # Following the input's partition, not the key's hash, keeps posts with no key in order too.
        partition = received.source.partition % shape.partitions
        return Output(received, topic, partition, key, value, headers, size)
