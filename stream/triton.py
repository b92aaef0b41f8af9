"""The agent's client of Triton: it balances, fails over, waits, and isolates a post that fails."""

import asyncio
from collections.abc import Iterator, Sequence

from madstream.models.errors import InvalidPost, Unavailable
from madstream.models.post import MAX_CHARACTERS, Post, chunks
from madstream.models.roles import Candidate, Roles
from madstream.models.verdict import Verdict
from madstream.stream.candidate import CandidateClient
from madstream.stream.replica import ModelFailed, Replica, least_busy
from madstream.stream.settings import TritonClientSettings

# Within the model's max_batch_size, and small enough to be scored long before the timeout.
_REQUEST_POSTS = 512
_REQUEST_CHARACTERS = MAX_CHARACTERS
_STRIKES = 5
_STRIKE_SECONDS = 0.05


class TritonClient:
    """Create it inside the event loop that will use it, and keep `watch` running."""

    def __init__(self, settings: TritonClientSettings) -> None:
        self.requests_scored = 0
        self._available = asyncio.Event()
        self._replicas = [
            Replica(address, settings, self._note_change) for address in settings.triton.split(",")
        ]
        self._candidate = CandidateClient(self._replicas, settings.canary_timeout_seconds)

    @property
    def roles(self) -> Roles | None:
        """As the first replica that can score announces them."""
        return next((replica.roles for replica in self._replicas if replica.is_up), None)

    @property
    def can_score(self) -> bool:
        return self._available.is_set()

    async def watch(self) -> None:
        await asyncio.gather(*(replica.watch() for replica in self._replicas))

    async def wait_until_up(self) -> None:
        await self._available.wait()

    async def score(self, posts: Sequence[Post]) -> list[Verdict | InvalidPost]:
        """Return each post's verdict, or the refusal of one that makes the live version fail.

        A canary scores its share of the posts. While no replica can score, this waits without end.
        """
        if not posts:
            return []
        await self.wait_until_up()  # which tells the roles
        canary = roles.candidate if (roles := self.roles) else None
        if not canary or canary.mode != "canary":
            return await self._score_live([post.text for post in posts])
        taken = [canary.takes(post.id) for post in posts]
        shares: tuple[list[str], list[str]] = [], []
        for post, is_taken in zip(posts, taken, strict=True):
            shares[is_taken].append(post.text)
        scored = await asyncio.gather(
            self._score_live(shares[False]), self._score_canary(canary, shares[True])
        )
        outcomes = [iter(share) for share in scored]
        return [next(outcomes[is_taken]) for is_taken in taken]

    async def score_on(self, candidate: Candidate, texts: Sequence[str]) -> list[Verdict] | None:
        """Return a candidate's verdicts, or None if it fails."""
        verdicts: list[Verdict] = []
        for request in _requests(texts):
            if (scored := await self._candidate.score(candidate, request)) is None:
                return None
            verdicts += scored
        return verdicts

    async def _score_canary(
        self, canary: Candidate, texts: Sequence[str]
    ) -> list[Verdict | InvalidPost]:
        verdicts = await self.score_on(canary, texts)
        return await self._score_live(texts) if verdicts is None else list(verdicts)

    async def _score_live(self, texts: Sequence[str]) -> list[Verdict | InvalidPost]:
        return [outcome for request in _requests(texts) for outcome in await self._request(request)]

    async def _request(self, texts: list[str]) -> list[Verdict | InvalidPost]:
        """Halve a request that fails. A post is to blame only if it keeps failing alone."""
        strikes = 0
        while strikes < (_STRIKES if len(texts) == 1 else 1):
            try:
                if verdicts := await self._attempt(texts):
                    self.requests_scored += 1
                    return list(verdicts)
            except Unavailable:
                strikes = 0
            else:
                await asyncio.sleep(strikes * _STRIKE_SECONDS)
                strikes += 1
        if len(texts) == 1:
            return [InvalidPost("model_failed", "the model fails on this post, and scores others")]
        half = len(texts) // 2
        left, right = await asyncio.gather(self._request(texts[:half]), self._request(texts[half:]))
        return left + right

    async def _attempt(self, texts: list[str]) -> list[Verdict] | None:
        """Ask the least busy replica. None is a failure of one that then scores a probe."""
        while not (up := [replica for replica in self._replicas if replica.is_up]):
            await self.wait_until_up()
        replica = least_busy(up)
        try:
            return await replica.score(texts)
        except ModelFailed:
            await replica.probe()
            return None

    def _note_change(self) -> None:
        if any(replica.is_up for replica in self._replicas):
            self._available.set()
        else:
            self._available.clear()


def _requests(texts: Sequence[str]) -> Iterator[list[str]]:
    return chunks(texts, len, most_items=_REQUEST_POSTS, most_size=_REQUEST_CHARACTERS)
