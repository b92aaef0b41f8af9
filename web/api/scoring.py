"""Score a request's posts as the agent does, or refuse at once."""

import asyncio
import time
from collections.abc import Sequence

from madstream.messages.decision import Decision
from madstream.messages.errors import InvalidPost
from madstream.messages.event import Event
from madstream.messages.verdict import Verdict
from madstream.stream.policy import Policy
from madstream.stream.triton.client import TritonClient
from madstream.web.replies import Refusal
from madstream.web.settings import PageSettings

MAX_TEXTS = 1000

# What a post costs Triton besides its text, in characters.
_POST_OVERHEAD = 30
_LOOK_EVERY_SECONDS = 0.1


class Scorer:
    def __init__(self, triton: TritonClient, policy: Policy, settings: PageSettings) -> None:
        self._triton = triton
        self._policy = policy
        self._settings = settings
        self._backlog = 0

    async def score(self, posts: Sequence[Event]) -> list[Decision | InvalidPost]:
        """Raises Refusal: 429 if the backlog has no room, and 503 if Triton gives no answer.

        An idle server takes any request, so that none is refused for ever.
        """
        self.require_triton()
        cost = sum(len(post.text) + _POST_OVERHEAD for post in posts)
        if self._backlog and self._backlog + cost > self._settings.api_backlog:
            raise Refusal(429, "too many texts are being scored: try again in a second")
        self._backlog += cost
        try:
            outcomes = await self._ask(posts)
        finally:
            self._backlog -= cost
        return [
            self._policy.apply(post.text, outcome) if isinstance(outcome, Verdict) else outcome
            for post, outcome in zip(posts, outcomes, strict=True)
        ]

    async def _ask(self, posts: Sequence[Event]) -> list[Verdict | InvalidPost]:
        """The client would wait out an outage, which suits a stream and not a caller."""
        seconds = self._settings.api_timeout_seconds
        deadline = time.monotonic() + seconds
        scoring = asyncio.create_task(self._triton.score(posts, sender=self))
        try:
            while not (await asyncio.wait([scoring], timeout=_LOOK_EVERY_SECONDS))[0]:
                self.require_triton()
                if time.monotonic() > deadline:
                    raise Refusal(503, f"Triton gave no verdict in {seconds:g} seconds: try again")
            return scoring.result()
        finally:
            scoring.cancel()

    def require_triton(self) -> None:
        if not self._triton.can_score:
            raise Refusal(503, "Triton cannot be reached: try again, or check --triton")


def event_of(text: str, identifier: str | None = None) -> Event:
    """With no id the text is routed by itself, so that a retry meets the same canary."""
    return Event(identifier or text, text)
