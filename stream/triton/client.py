"""The agent's client of Triton: it balances, fails over, waits, and isolates a post that fails."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable, Iterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress

from madstream.messages.chunks import chunks
from madstream.messages.errors import InvalidPost, Unavailable
from madstream.messages.event import Event
from madstream.messages.verdict import Verdict
from madstream.models import wire
from madstream.models.roles import Candidate, Roles
from madstream.stream.triton.candidate import CandidateClient
from madstream.stream.triton.replica import ModelFailed, Replica, least_busy
from madstream.stream.triton.settings import TritonClientSettings

# Within the model's max_batch_size, and small enough to keep no other request waiting for long.
_REQUEST_POSTS = 512
_REQUEST_CHARACTERS = 32_000
_STRIKES = 5
_STRIKE_SECONDS = 0.05
# A request that is out when Triton goes down so often is a suspect, and so a post is to blame.
_OUTAGES = 2

Outcome = Verdict | InvalidPost


class TritonClient:
    """Create it inside the event loop that will use it, and keep `watch` running."""

    def __init__(self, settings: TritonClientSettings) -> None:
        self.requests_scored = 0
        self._available = asyncio.Event()
        self._replicas = [
            Replica(address, settings, self._note_change) for address in settings.triton.split(",")
        ]
        self._candidate = CandidateClient(self._replicas, settings.canary_timeout_seconds)
        self._isolating = asyncio.Lock()
        self._long_places = asyncio.Semaphore(wire.LONG_PROCESSES * len(self._replicas))
        self._long_senders: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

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

    async def score(self, posts: Sequence[Event], sender: Hashable = None) -> list[Outcome]:
        """Return each post's verdict, or the refusal of one that makes the live version fail.

        A canary scores its share of the posts. The long posts of one `sender` keep only one of
        Triton's processes busy. While no replica can score, this waits without end.
        """
        if not posts:
            return []
        await self.wait_until_up()  # which tells the roles
        trial = roles.candidate if (roles := self.roles) else None
        canary = trial if trial and trial.mode == "canary" else None
        ways = [
            (canary if canary and canary.takes(post.id) else None, wire.is_long(post.shown))
            for post in posts
        ]
        shares = defaultdict(list)
        for post, way in zip(posts, ways, strict=True):
            shares[way].append(post.shown)
        scored = await asyncio.gather(
            *(self._score_share(texts, *way, sender) for way, texts in shares.items())
        )
        outcomes = dict(zip(shares, map(iter, scored), strict=True))
        return [next(outcomes[way]) for way in ways]

    async def answers(self, candidate: Candidate) -> bool:
        return bool(await self.score_on(candidate, [wire.PROBE]))

    async def score_on(self, candidate: Candidate, texts: Sequence[str]) -> list[Verdict] | None:
        """Return a candidate's verdicts, or None if it fails."""
        verdicts: list[Verdict] = []
        for request in _requests(texts):
            if (scored := await self._candidate.score(candidate, request)) is None:
                return None
            verdicts += scored
        return verdicts

    async def _score_share(
        self, texts: list[str], canary: Candidate | None, are_long: bool, sender: Hashable
    ) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for request in _requests(texts):
            async with self._long_turn(sender) if are_long else nullcontext():
                tried = await self._candidate.score(canary, request) if canary else None
                outcomes += tried or await self._request(request)
        return outcomes

    @asynccontextmanager
    async def _long_turn(self, sender: Hashable) -> AsyncIterator[None]:
        """Wait here, since time in Triton's queue would count towards the timeout."""
        async with self._long_senders[sender], self._long_places:
            yield

    async def _request(self, texts: list[str]) -> list[Outcome]:
        """Halve a request that fails. A post is to blame only if it keeps failing alone."""
        strikes = outages = 0
        while strikes < (_STRIKES if len(texts) == 1 else 1):
            async with self._isolating:
                replica = await self._least_busy()
            try:
                if verdicts := await self._attempt(replica, texts):
                    return list(verdicts)
            except Unavailable:
                strikes, outages = 0, outages + 1
                if outages == _OUTAGES:
                    async with self._isolating:
                        return [await self._alone(text) for text in texts]
            else:
                await asyncio.sleep(strikes * _STRIKE_SECONDS)
                strikes += 1
        if len(texts) == 1:
            return [InvalidPost("model_failed", "the model fails on this post, and scores others")]
        half = len(texts) // 2
        left, right = await asyncio.gather(self._request(texts[:half]), self._request(texts[half:]))
        return left + right

    async def _alone(self, text: str) -> Outcome:
        """Try a suspect while nothing else is sent. Halving would cost an outage at each step.

        A failure counts only on a replica that has just been seen to work.
        """
        with suppress(Unavailable):
            if verdicts := await self._attempt(await self._least_busy(), [text]):
                return verdicts[0]
        strikes = 0
        while strikes < _OUTAGES:
            replica = await self._least_busy()
            with suppress(Unavailable):
                await replica.probe(wire.is_long(text))
                strikes += 1
                if verdicts := await self._attempt(replica, [text]):
                    return verdicts[0]
        return InvalidPost(
            "model_failed", "Triton hangs or crashes on this post, and scores others"
        )

    async def _least_busy(self) -> Replica:
        while not (up := [replica for replica in self._replicas if replica.is_up]):
            await self.wait_until_up()
        return least_busy(up)

    async def _attempt(self, replica: Replica, texts: list[str]) -> list[Verdict] | None:
        """None is a failure of a replica that then scores a probe."""
        try:
            verdicts = await replica.score(texts)
        except ModelFailed:
            await replica.probe(wire.is_long(texts[0]))
            return None
        self.requests_scored += 1
        return verdicts

    def _note_change(self) -> None:
        if any(replica.is_up for replica in self._replicas):
            self._available.set()
        else:
            self._available.clear()


def _requests(texts: Sequence[str]) -> Iterator[list[str]]:
    return chunks(texts, len, most_items=_REQUEST_POSTS, most_size=_REQUEST_CHARACTERS)
