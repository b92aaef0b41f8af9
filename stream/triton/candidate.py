"""Ask a version on trial for verdicts, in such a way that no failure of its costs a post."""

import asyncio
from collections.abc import Sequence

import structlog

from madstream.messages.errors import Unavailable
from madstream.messages.verdict import Verdict
from madstream.models import wire
from madstream.models.roles import Candidate, model_of
from madstream.stream.runtime import metrics
from madstream.stream.runtime.backoff import Backoff
from madstream.stream.triton.replica import ModelFailed, Replica, TimedOut, least_busy

log = structlog.get_logger()

# After a timeout. Each new trial of a slow canary holds up its batch for another one.
_REST_SECONDS = 30


class CandidateClient:
    """A candidate that fails on a replica is left alone there until it has scored a probe."""

    def __init__(self, replicas: Sequence[Replica], canary_timeout: float) -> None:
        self._replicas = replicas
        self._canary_timeout = canary_timeout
        self._recovering: dict[tuple[Replica, Candidate], asyncio.Task[None]] = {}

    async def score(self, candidate: Candidate, texts: Sequence[str]) -> list[Verdict] | None:
        """Return None, within the timeout, if the candidate does not score all of one request."""
        usable = [
            replica
            for replica in self._replicas
            if replica.offers(candidate) and (replica, candidate) not in self._recovering
        ]
        if usable:
            replica = least_busy(usable)
            try:
                return await self._ask(replica, candidate, texts)
            except ModelFailed:
                pass  # on one of these texts, and so perhaps not on the next
            except Unavailable as error:
                if (replica, candidate) not in self._recovering:
                    log.warning("the candidate fails", version=candidate.version, cause=str(error))
                    recovery = self._recover(replica, candidate, isinstance(error, TimedOut))
                    self._recovering[replica, candidate] = asyncio.create_task(recovery)
        metrics.CANDIDATE_MISSES.labels(candidate.mode).inc(len(texts))
        return None

    async def _ask(
        self, replica: Replica, candidate: Candidate, texts: Sequence[str]
    ) -> list[Verdict]:
        is_shadow = candidate.mode == "shadow"
        seconds = None if is_shadow else self._canary_timeout
        model = model_of(candidate.version, any(map(wire.is_long, texts)))
        rows = await replica.infer(model, texts, seconds, is_shadow)
        try:
            return [wire.decode_verdict(data) for data in rows]
        except ValueError:
            raise Unavailable("its reply is not a verdict") from None

    async def _recover(self, replica: Replica, candidate: Candidate, was_slow: bool) -> None:
        await asyncio.sleep(_REST_SECONDS if was_slow else 0)
        backoff = Backoff()
        while replica.offers(candidate):
            await backoff.wait()
            try:
                await self._ask(replica, candidate, [wire.PROBE])
            except (ModelFailed, Unavailable):
                continue
            break
        del self._recovering[replica, candidate]
