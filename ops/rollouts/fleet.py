"""Ask the Triton servers what they serve, and wait for them to follow the repository."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

from madstream.messages.errors import MadstreamError
from madstream.messages.verdict import MODEL_NAME, Verdict
from madstream.models import wire
from madstream.models.roles import LOADS_PARAMETER, Load, Loads, Roles, models_of
from madstream.stream.triton.protocol import (
    DEAD_PROCESS,
    announced_roles,
    text_tensor,
    triton_options,
)
from madstream.stream.triton.settings import TritonClientSettings

_ANSWER_SECONDS = 2
_POLL_SECONDS = 0.1
_NOTICE_SECONDS = 20
_NOTICE_CRASH_SECONDS = 5


@dataclass(frozen=True)
class Server:
    address: str
    _client: Any
    _patience: float

    def answers(self) -> bool:
        try:
            self._client.is_server_live(client_timeout=_ANSWER_SECONDS)
        except InferenceServerException:
            return False
        return True

    def score(self, text: str, model: str = MODEL_NAME) -> Verdict:
        try:
            reply = self._client.infer(model, [text_tensor([text])], client_timeout=self._patience)
            return wire.decode_verdict(reply.as_numpy(wire.OUTPUT)[0, 0])
        except (InferenceServerException, ValueError) as error:
            raise MadstreamError(
                f"{model} cannot score a post on Triton at {self.address}: {error}"
            ) from None

    def wait_for_version(self, version: int) -> None:
        """Return once the version has scored a post here."""
        before = self._loads()
        latest = dict(before)  # kept, since a busy Triton may not answer each time

        def is_loaded(model: str, waited: float) -> bool:
            latest.update(self._loads())
            if not (load := latest.get(model)):
                if waited > _NOTICE_SECONDS:
                    raise self._astray()
            elif load.is_resting:
                return False
            # One failure may be that of a load which began before the version was mended.
            elif load.failures > before.get(model, Load()).failures + 1:
                raise MadstreamError(
                    f"Triton at {self.address} cannot load version {version}: {load.cause}"
                )
            return bool(self._client.is_model_ready(model, client_timeout=self._patience))

        def probe_each() -> None:
            for model in models_of(version):
                self._wait(partial(is_loaded, model), f"has not loaded version {version}")
                self.score(wire.PROBE, model)

        try:
            probe_each()
        except MadstreamError as error:
            if DEAD_PROCESS not in str(error):
                raise
            # Triton calls a model ready even if it has just lost a process.
            time.sleep(_NOTICE_CRASH_SECONDS)
            probe_each()

    def wait_for_roles(self, wanted: Callable[[], Roles]) -> None:
        """`wanted` is asked anew each time, since another command may change them."""

        def has_followed(waited: float) -> bool:
            roles = self.roles()
            if roles != wanted() and waited > _NOTICE_SECONDS:
                raise self._astray()
            return roles == wanted()

        self._wait(has_followed, "has not taken the new roles")

    def roles(self) -> Roles | None:
        """None from a Triton that has no live version, or that madstream does not run."""
        config = self._config()
        return announced_roles(config) if config else None

    def _loads(self) -> dict[str, Load]:
        config = self._config()
        loads = config and config.parameters.get(LOADS_PARAMETER)
        return Loads.model_validate_json(loads.string_value).root if loads else {}

    def _config(self) -> Any:
        try:
            return self._client.get_model_config(MODEL_NAME, client_timeout=_ANSWER_SECONDS).config
        except InferenceServerException:
            return None

    def _wait(self, is_done: Callable[[float], bool], otherwise: str) -> None:
        started = time.monotonic()
        try:
            while not is_done(waited := time.monotonic() - started):
                if waited > self._patience:
                    raise MadstreamError(
                        f"Triton at {self.address} {otherwise} in {self._patience:g} seconds: "
                        "see its log, or raise --triton-timeout-seconds"
                    )
                time.sleep(_POLL_SECONDS)
        except InferenceServerException as error:
            raise MadstreamError(f"Triton at {self.address} failed: {error}") from None

    def _astray(self) -> MadstreamError:
        return MadstreamError(
            f"Triton at {self.address} does not follow this repository: "
            "start it with `madstream triton` on the same --repo, or see its log"
        )


@contextmanager
def fleet(settings: TritonClientSettings) -> Iterator[tuple[list[Server], list[str]]]:
    """Yield the servers that answer, and the addresses of those that do not."""
    options = triton_options(settings)
    with ExitStack() as stack:
        servers = [
            Server(
                address,
                stack.enter_context(InferenceServerClient(address, **options)),
                settings.triton_timeout_seconds,
            )
            for address in settings.triton.split(",")
        ]
        with ThreadPoolExecutor(len(servers)) as pool:
            answers = list(zip(servers, pool.map(Server.answers, servers), strict=True))
        yield [one for one, up in answers if up], [one.address for one, up in answers if not up]
