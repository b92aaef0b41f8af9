"""Decide what each of the agent's inputs sends to which topic."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from madstream.messages.dead_letter import COUNT_HEADER, POST_HEADER, Expired, dead_letter_headers
from madstream.messages.decision import Decision
from madstream.messages.errors import InvalidPost, MadstreamError
from madstream.messages.event import Delete, Event, Skipped
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import (
    Document,
    deleted_post,
    labeled_post,
    post_spans,
    unscored_post,
)
from madstream.messages.shortening import encode_within
from madstream.stream.runtime.records import Input, Output, Shapes
from madstream.stream.settings import PipelineSettings

_EXCERPT_BYTES = 256


class Decided(NamedTuple):
    received: Input
    event: Event
    decision: Decision


class Refused(NamedTuple):
    received: Input
    problem: InvalidPost
    event: Event | None = None  # if it is a post, which a moderator must then read


class NoPost(NamedTuple):
    received: Input
    event: Delete | Skipped


Result = Decided | Refused | NoPost


@dataclass(frozen=True)
class Router:
    settings: PipelineSettings
    shapes: Shapes

    def route(self, results: Iterable[Result]) -> list[Output]:
        outputs = []
        for one in results:
            if isinstance(one, Decided):
                outputs += self.decided(*one)
            elif isinstance(one, Refused):
                outputs.append(self.dead(*one))
            elif isinstance(one.event, Delete):
                outputs += self.deleted(one.received, one.event)
        return outputs

    def decided(self, received: Input, event: Event, decision: Decision) -> list[Output]:
        """Return a post's outputs, or its dead letter if not even a shortened one fits."""
        settings, labeled = self.settings, labeled_post(event, decision, received.source)
        topics = [settings.labeled_topic, *[settings.flagged_topic] * decision.flagged]
        outputs = self._copies(received, labeled, topics)
        if decision.spans:
            outputs += self._copies(received, post_spans(labeled), [settings.spans_topic])
        return self._if_they_fit(outputs, received, event)

    def deleted(self, received: Input, delete: Delete) -> list[Output]:
        message = deleted_post(delete, received.source)
        outputs = self._copies(received, message, [self.settings.deleted_topic])
        return self._if_they_fit(outputs, received, None)

    def _if_they_fit(
        self, outputs: list[Output], received: Input, event: Event | None
    ) -> list[Output]:
        for output in outputs:
            if output.room(self.shapes) < 0:
                problem = InvalidPost("output_too_large", self._shortfall(output))
                return [self.dead(received, problem, event)]
        return outputs

    def dead(self, received: Input, problem: InvalidPost, event: Event | None = None) -> Output:
        """Return the dead letter of an input that cannot be scored.

        One that is too large keeps less and less of the input, and always says where that stands.
        """
        for letter in self._letters(received, problem, event):
            if letter.room(self.shapes) >= 0:
                return letter._replace(reason=problem.reason)
        raise MadstreamError(
            f"no room for even an empty dead letter of {received.source.position}: "
            f"{self._shortfall(letter)}; raise its max.message.bytes and start the agent again"
        )

    def _copies(self, received: Input, message: Document, topics: list[str]) -> list[Output]:
        """Encode a message once, so that it fits each of these topics."""
        empty = [
            Output.of(received, t, self.shapes, received.key, b"", received.headers) for t in topics
        ]
        value = encode_within(message, min(out.room(self.shapes) for out in empty))
        return [out._replace(value=value, size=out.size + len(value)) for out in empty]

    def _letters(
        self, received: Input, problem: InvalidPost, event: Event | None
    ) -> Iterator[Output]:
        """Yield ever smaller letters.

        The input goes before the post that moderators read, since a replay can fetch it again.
        """
        letter = partial(Output.of, received, self.settings.dead_topic, self.shapes)
        whole = received.headers + dead_letter_headers(problem, received.source)
        cut = dead_letter_headers(problem, received.source, truncated=True)
        excerpt = received.key, received.value[:_EXCERPT_BYTES], received.headers + cut
        if isinstance(received.value, Expired):
            cut.append((COUNT_HEADER, b"%d" % received.value.offsets))
        elif event:
            post = unscored_post(event)
            yield letter(received.key, received.value, [*whole, (POST_HEADER, encode_json(post))])
            for key, value, headers in [excerpt, (None, b"", cut)]:
                room = letter(key, value, [*headers, (POST_HEADER, b"")]).room(self.shapes)
                yield letter(key, value, [*headers, (POST_HEADER, encode_within(post, room))])
        else:
            yield from [letter(received.key, received.value, whole), letter(*excerpt)]
        yield letter(None, b"", cut)

    def _shortfall(self, output: Output) -> str:
        limit = self.shapes[output.topic].max_message_bytes
        return f"{output.topic} allows {limit:,} bytes and the message needs {output.size:,}"
