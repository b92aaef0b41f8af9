"""Decide what each input sends to which topic."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from madstream.messages.errors import InvalidPost, MadstreamError, Reason
from madstream.messages.event import Post
from madstream.messages.outputs import (
    COUNT_HEADER,
    POST_HEADER,
    Expired,
    Headers,
    LabeledPost,
    Message,
    PostSpans,
    Source,
    UnscoredPost,
    dead_letter_headers,
)
from madstream.messages.shortening import encode_within
from madstream.messages.verdict import Verdict
from madstream.stream.kafka.topics import TopicShape
from madstream.stream.settings import PipelineSettings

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
    post: Post | None = None  # if it is one, which a moderator must then read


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
        """Return a scored post's outputs, or its dead letter if not even a shortened one fits."""
        settings = self.settings
        labeled = [settings.labeled_topic, *[settings.flagged_topic] * verdict.flagged]
        messages: list[tuple[list[str], Message]] = [
            (labeled, LabeledPost.of(post, verdict, received.source))
        ]
        if verdict.spans:
            spans = PostSpans(
                id=post.id, spans=verdict.spans, model=verdict.model, source=received.source
            )
            messages.append(([settings.spans_topic], spans))
        outputs: list[Output] = []
        for topics, message in messages:
            empty = [self._output(received, t, received.key, b"", received.headers) for t in topics]
            value = encode_within(message, min(map(self._room, empty)))
            outputs += (out._replace(value=value, size=out.size + len(value)) for out in empty)
        for output in outputs:
            if self._room(output) < 0:
                problem = InvalidPost("output_too_large", self._shortfall(output))
                return [self.dead(received, problem, post)]
        return outputs

    def dead(self, received: Input, problem: InvalidPost, post: Post | None = None) -> Output:
        """Return the dead letter of an input that cannot be scored.

        One that is too large keeps less and less of the input, and always says where that stands.
        """
        for form in self._letters(received, problem, post):
            if self._room(output := self._output(received, self.settings.dead_topic, *form)) >= 0:
                return output._replace(reason=problem.reason)
        raise MadstreamError(
            f"no room for even an empty dead letter of {received.source.position}: "
            f"{self._shortfall(output)}; raise its max.message.bytes and start the agent again"
        )

    def _letters(
        self, received: Input, problem: InvalidPost, post: Post | None
    ) -> Iterator[tuple[bytes | None, bytes, Headers]]:
        """Yield the key, value and headers of ever smaller letters.

        The input goes before the post that moderators read, since a replay can fetch it again.
        """
        whole = received.headers + dead_letter_headers(problem, received.source)
        cut = dead_letter_headers(problem, received.source, truncated=True)
        excerpt = received.key, received.value[:_EXCERPT_BYTES], received.headers + cut
        if isinstance(received.value, Expired):
            cut.append((COUNT_HEADER, b"%d" % received.value.offsets))
        elif post:
            unscored = UnscoredPost(id=post.id, text=post.text, extra=post.extra)
            yield received.key, received.value, [*whole, (POST_HEADER, unscored.encode())]
            for key, value, headers in [excerpt, (None, b"", cut)]:
                bare = [*headers, (POST_HEADER, b"")]
                room = self._room(
                    self._output(received, self.settings.dead_topic, key, value, bare)
                )
                yield key, value, [*headers, (POST_HEADER, encode_within(unscored, room))]
        else:
            yield from [(received.key, received.value, whole), excerpt]
        yield None, b"", cut

    def _output(
        self, received: Input, topic: str, key: bytes | None, value: bytes, headers: Headers
    ) -> Output:
        shape = self.topics[topic]
        if key is None and shape.compacted:  # which takes no message without one
            key = received.source.position.encode()
        size = _RECORD_FRAMING + len(key or b"") + len(value)
        for name, data in headers:
            size += _HEADER_FRAMING + len(name.encode()) + len(data or b"")
        # Following the input's partition, not the key's hash, keeps posts with no key in order too.
        partition = received.source.partition % shape.partitions
        return Output(received, topic, partition, key, value, headers, size)

    def _room(self, output: Output) -> int:
        """Return how many more bytes its topic would take."""
        return self.topics[output.topic].max_message_bytes - output.size

    def _shortfall(self, output: Output) -> str:
        limit = self.topics[output.topic].max_message_bytes
        return f"{output.topic} allows {limit:,} bytes and the message needs {output.size:,}"
