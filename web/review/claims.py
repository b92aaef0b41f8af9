"""Who has which post open."""

import time
from collections.abc import Callable
from typing import NamedTuple

# A page renews its claim every few seconds, so this is how long a closed laptop keeps one.
_LEASE_SECONDS = 30


class _Claim(NamedTuple):
    session: str
    reviewer: str
    until: float


class Claims:
    """A session, which is one browser tab, holds one post at most."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._claims: dict[str, _Claim] = {}

    def rival(self, key: str, session: str) -> str | None:
        """Name the reviewer who holds the post in another session."""
        claim = self._claims.get(key)
        is_held = claim and claim.session != session and claim.until > self._clock()
        return claim.reviewer if claim and is_held else None

    def take(self, key: str, session: str, reviewer: str, force: bool = False) -> str | None:
        """Move the session's claim to this post, or name the rival who keeps it."""
        self.release(session)
        if not force and (rival := self.rival(key, session)):
            return rival
        self._claims[key] = _Claim(session, reviewer, self._clock() + _LEASE_SECONDS)
        return None

    def release(self, session: str) -> None:
        now = self._clock()
        self._claims = {
            key: claim
            for key, claim in self._claims.items()
            if claim.session != session and claim.until > now
        }
