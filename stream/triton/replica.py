"""One Triton server, and whether it can score now."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

import structlog
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from madstream.messages.errors import Unavailable
from madstream.messages.verdict import MODEL_NAME, Verdict
from madstream.models import wire
from madstream.models.roles import Candidate, Roles, model_of
from madstream.stream.runtime import metrics
from madstream.stream.runtime.backoff import Backoff
from madstream.stream.triton.protocol import (
    DEAD_PROCESS,
    announced_roles,
    text_tensor,
    triton_options,
)
from madstream.stream.triton.settings import TritonClientSettings

log = structlog.get_logger()

PING_EVERY_SECONDS = 0.5
_PING_TIMEOUT_SECONDS = 5
_PROBES = 5  # so that a model with one dead process among several does not pass
_MODEL_STATUSES = {f"StatusCode.{name}" for name in ("INTERNAL", "INVALID_ARGUMENT", "UNKNOWN")}


class ModelFailed(Exception):
    """The server is there and answered with an error, for which a text may be to blame."""


class TimedOut(Unavailable):
    pass


class Replica:
    """Down until `watch` has seen it score a probe. `on_change` is called with each change."""

    def __init__(
        self, address: str, settings: TritonClientSettings, on_change: Callable[[], object]
    ) -> None:
        self.is_up = False
        self.roles: Roles | None = None
        self._address = address
        self._timeout = settings.triton_timeout_seconds
        self._on_change = on_change
        self._deadlines: set[asyncio.Timeout] = set()
        self._client = InferenceServerClient(address, **triton_options(settings))
        self._latency = metrics.INFERENCE.labels(address)
        self._failures = metrics.TRITON_FAILURES.labels(address)
        metrics.TRITON_UP.labels(address).set_function(lambda: self.is_up)

    @property
    def load(self) -> int:
        return len(self._deadlines)

    def offers(self, candidate: Candidate) -> bool:
        return self.is_up and self.roles is not None and self.roles.candidate == candidate

    async def score(self, texts: Sequence[str]) -> list[Verdict]:
        """Raises ModelFailed, or Unavailable, after which the replica is down."""
        started = time.perf_counter()
        rows = await self._infer_live(texts, any(map(wire.is_long, texts)))
        self._latency.observe(time.perf_counter() - started)
        return [wire.decode_verdict(data) for data in rows]

    async def probe(self, for_long_texts: bool = False) -> None:
        """Raise Unavailable unless the model scores a text that is known to be good."""
        try:
            for _ in range(_PROBES):
                await self._infer_live([wire.PROBE], for_long_texts)
        except ModelFailed:
            raise self._lost("the model fails on any post: see Triton's log") from None

    async def watch(self) -> NoReturn:
        backoff = Backoff()
        while True:
            try:
                await self._ping()
                if not self.is_up:
                    await self.probe()
                    log.info("Triton can score", triton=self._address)
                    self.is_up, backoff = True, Backoff()
                    self._on_change()
            except Unavailable as error:
                log.warning("waiting for Triton", triton=self._address, cause=str(error))
                await backoff.wait()
            else:
                await asyncio.sleep(PING_EVERY_SECONDS)

    async def _ping(self) -> None:
        """A frozen server fails this long before its requests time out, which then end too."""
        try:
            reply = await self._client.get_model_config(
                MODEL_NAME, client_timeout=_PING_TIMEOUT_SECONDS
            )
        except InferenceServerException as error:
            for deadline in self._deadlines:
                if not deadline.expired():
                    deadline.reschedule(0)
            raise self._lost(str(error)) from None
        if (roles := announced_roles(reply.config)) != self.roles:
            log.info("roles", triton=self._address, **(roles.model_dump() if roles else {}))
            self.roles = roles

    async def _infer_live(self, texts: Sequence[str], are_long: bool) -> list[bytes]:
        model = model_of(self.roles.live, are_long) if are_long and self.roles else MODEL_NAME
        more = sum(map(len, texts)) * wire.MOST_SECONDS_A_CHARACTER if are_long else 0
        try:
            return await self.infer(model, texts, self._timeout + more)
        except Unavailable as error:
            raise self._lost(str(error)) from None

    async def infer(
        self,
        model: str,
        texts: Sequence[str],
        seconds: float | None = None,
        background: bool = False,
    ) -> list[bytes]:
        """Return a model's encoded verdicts. Raises ModelFailed or Unavailable."""
        deadline = asyncio.timeout(seconds or self._timeout)
        self._deadlines.add(deadline)
        parameters = {wire.BACKGROUND: True} if background else None
        try:
            async with deadline:
                reply = await self._client.infer(model, [text_tensor(texts)], parameters=parameters)
        except TimeoutError:
            raise TimedOut("a request was not scored in time") from None
        except InferenceServerException as error:
            if error.status() in _MODEL_STATUSES and DEAD_PROCESS not in error.message():
                raise ModelFailed from None  # without the message, which may quote a post
            raise Unavailable(str(error)) from None
        finally:
            self._deadlines.remove(deadline)
        tensor = reply.as_numpy(wire.OUTPUT)
        rows = [] if tensor is None else list(tensor.ravel())
        if len(rows) != len(texts) or not all(map(wire.is_about, rows, texts)):
            raise Unavailable("a reply is about other texts than its request: restart this Triton")
        return rows

    def _lost(self, cause: str) -> Unavailable:
        if self.is_up:
            log.warning("Triton cannot score", triton=self._address, cause=cause)
            self._failures.inc()
            self.is_up = False
            self._on_change()
        return Unavailable(cause)


def least_busy(replicas: Sequence[Replica]) -> Replica:
    return min(replicas, key=lambda replica: (replica.load, random.random()))
