"""The event: what a platform said. It is a post, a delete, or something else."""

from dataclasses import dataclass, field
from typing import Any

from madstream.messages.errors import InvalidPost
from madstream.messages.readable import Markup, Part, Readable
from madstream.messages.text import check_text, offsets


@dataclass(slots=True)
class Event:
    """A post. Making one checks its text, so that nothing which takes an event has to."""

    id: str
    text: str
    extra: dict[str, Any] = field(default_factory=dict)
    author: str | None = None
    thread: str | None = None
    reply_to: str | None = None
    community: str | None = None
    parts: list[Part] | None = None
    edited: bool = False
    time: float | None = None  # by the platform's clock, in seconds since 1970
    readable: Readable | None = field(default=None, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        try:
            check_text(self.text)
            if self.parts and any(part["markup"] != "plain" for part in self.parts):
                self.readable = Readable(self.text, self.parts)
                check_text(self.readable.text)
        except InvalidPost as problem:
            if problem.reason == "text_too_long":
                raise RefusedPost(problem, self) from None
            raise

    @property
    def shown(self) -> str:
        """The text as a reader sees it, which is what the model and the policy read."""
        return self.readable.text if self.readable else self.text


@dataclass(slots=True)
class Delete:
    id: str
    author: str | None = None
    time: float | None = None
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Skipped:
    """An event that is about no post, such as a like."""

    extra: dict[str, Any] = field(default_factory=dict)


AnyEvent = Event | Delete | Skipped


class RefusedPost(InvalidPost):
    """No model reads it, and a moderator still can."""

    def __init__(self, problem: InvalidPost, event: Event) -> None:
        super().__init__(problem.reason, str(problem))
        self.event = event


def bare_post(identifier: str, text: str, markup: Markup) -> Event:
    """Return the post of a text that stands in no document."""
    if markup == "plain":
        return Event(identifier, text)
    part: Part = {**offsets(text, 0, len(text)), "path": "text", "markup": markup}
    return Event(identifier, text, parts=[part])
