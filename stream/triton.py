"""The agent's client of Triton: it balances, fails over, waits, and isolates a post that fails."""

import asyncio
import random
from collections.abc import Sequence

from madstream.models.errors import InvalidPost, Unavailable
from madstream.models.post import MAX_CHARACTERS, chunks
from madstream.models.verdict import Verdict
from madstream.stream.replica import ModelFailed, Replica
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

    @property
    def can_score(self) -> bool:
        return self._available.is_set()

    async def watch(self) -> None:
        await asyncio.gather(*(replica.watch() for replica in self._replicas))

    async def score(self, texts: Sequence[str]) -> list[Verdict | InvalidPost]:
        """Return each text's verdict, or the refusal of one that makes the model fail.

        While no replica can score, this waits without end.
        """
        outcomes = []
        for chunk in chunks(texts, len, most_items=_REQUEST_POSTS, most_size=_REQUEST_CHARACTERS):
            outcomes += await self._request(chunk)
        return outcomes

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
            await self._available.wait()
        replica = min(up, key=lambda replica: (replica.load, random.random()))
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
