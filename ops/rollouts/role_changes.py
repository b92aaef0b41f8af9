"""Take a version through its roles. It gets traffic only once it has answered on every Triton."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from madstream.messages.errors import MadstreamError
from madstream.models import wire
from madstream.models.roles import Candidate
from madstream.models.version import Version
from madstream.ops.rollouts.fleet import Server, fleet
from madstream.ops.rollouts.repository import Change, Repository
from madstream.ops.rollouts.state import HistoryEntry, Rollout
from madstream.stream.triton.replica import PING_EVERY_SECONDS
from madstream.stream.triton.settings import TritonClientSettings

# Short and long, so that windows, spans and every width of batch are run.
_SMOKE = ["", "Thanks, that fixed it.", wire.PROBE, f"🙂 {wire.PROBE}, and so on. " * 100]


def smoke_test(folder: Path) -> None:
    """Raise MadstreamError unless the version loads and gives probabilities."""
    from madstream.models.moderator import Moderator  # a rollback must not wait for an engine

    try:
        verdicts = Moderator.load(folder).score(_SMOKE)
    except MadstreamError:
        raise
    except Exception as error:  # ONNX Runtime and the tokenizer share no narrower base
        cause = " ".join(str(error).split())[:300]
        raise MadstreamError(
            f"the version cannot score a post ({cause}): export it again"
        ) from None
    for verdict in verdicts:
        if not math.isclose(sum(verdict.scores.by_name.values()), 1, abs_tol=0.01):
            raise MadstreamError("the version's scores are not probabilities: train it again")


def prunable(repository: Repository, keep: int) -> list[int]:
    """Name the versions with no role, but for the `keep` newest of them."""
    rollout = repository.read().rollout
    idle = [n for n in repository.versions() if n not in rollout.loaded and not rollout.role_of(n)]
    return idle[: max(0, len(idle) - keep)]


class RoleChanger:
    def __init__(self, repository: Repository, servers: Sequence[Server]) -> None:
        self.repository = repository
        self._servers = servers

    def trial(self, candidate: Candidate) -> Rollout:
        event = HistoryEntry(
            action=candidate.mode, version=candidate.version, percent=candidate.percent
        )
        return self._apply(
            lambda now: (now.trying(candidate), [] if now.candidate == candidate else [event]),
            candidate.version,
        )

    def promote(self, version: int, over: int, note: str, forced: bool) -> Rollout:
        """`over` is the live version that the gate compared it with."""

        def step(now: Rollout) -> tuple[Rollout, list[HistoryEntry]]:
            if now.live not in (over, version):
                raise MadstreamError(f"version {now.live} has become live meanwhile: try again")
            event = HistoryEntry(action="promote", version=version, forced=forced, note=note)
            return now.promoted(version), [event]

        return self._apply(step, version)

    def roll_back(self) -> Rollout:
        seen = self.repository.read().rollout

        def step(now: Rollout) -> tuple[Rollout, list[HistoryEntry]]:
            if now.roles != seen.roles:  # two rollbacks at once must not go back twice
                raise MadstreamError("another command has changed the roles meanwhile: try again")
            after = now.rolled_back()
            left = now.candidate.version if now.candidate and after.live == now.live else now.live
            note = f"from version {left}"
            return after, [HistoryEntry(action="rollback", version=after.live, note=note)]

        target = seen.rolled_back().live
        return self._apply(step, None if target == seen.live else target)

    def unload(self, version: int) -> Rollout:
        event = HistoryEntry(action="unload", version=version)
        return self._apply(lambda now: (now.unloaded(version), [event]))

    def _apply(self, step: Change, needed: int | None = None) -> Rollout:
        before = self.repository.read().rollout
        step(before)  # what is refused is refused before anything loads
        with self._loaded(needed):
            after = self.repository.change(step)
        for server in self._servers:
            server.wait_for_roles(lambda: self.repository.read().rollout.roles)
        if self._servers and after.candidate != before.candidate:
            time.sleep(1.5 * PING_EVERY_SECONDS)  # by when every agent has asked again
        return after

    @contextmanager
    def _loaded(self, version: int | None) -> Iterator[None]:
        if version is None:
            yield
            return
        Version.open(self.repository.folder(version))
        self.repository.change(lambda now: (now.with_loading(version, True), []))
        try:
            for server in self._servers:
                server.wait_for_version(version)
            yield
        finally:
            self.repository.change(lambda now: (now.with_loading(version, False), []))


@contextmanager
def role_changer(
    repository: Repository,
    triton: TritonClientSettings | None,
    absent: Callable[[str], object] | None = None,
) -> Iterator[RoleChanger]:
    """A Triton that does not answer is an error, unless `absent` is there to be told of it."""
    if triton is None:
        yield RoleChanger(repository, [])
        return
    with fleet(triton) as (servers, silent):
        if silent and not absent:
            raise MadstreamError(
                f"no Triton answers at {', '.join(silent)}: check --triton, or give --offline to "
                "change the roles with no check that the version loads there"
            )
        if silent and absent:
            absent(f"no Triton answers at {', '.join(silent)}; it takes the roles when it runs")
        yield RoleChanger(repository, servers)
