"""The event: what a platform said."""

from dataclasses import dataclass, field
from typing import Any

from madstream.messages.errors import InvalidPost
from madstream.messages.text import check_text


@dataclass(frozen=True, slots=True)
class Event:
    """A post. Making one checks its text, so that nothing which takes an event has to."""

    id: str
    text: str
    extra: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            check_text(self.text)
        except InvalidPost as problem:
            if problem.reason == "text_too_long":
                raise OverlongPost(problem, self) from None
            raise


class OverlongPost(InvalidPost):
    """No model reads it, and a moderator still can."""

    def __init__(self, problem: InvalidPost, event: Event) -> None:
        super().__init__(problem.reason, str(problem))
        self.event = event
