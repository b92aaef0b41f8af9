"""Which version has which role, and the steps from one such state to the next."""

import os
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from madstream.messages.errors import MadstreamError
from madstream.models.roles import Candidate, Roles

Action = Literal["publish", "shadow", "canary", "promote", "rollback", "unload", "prune"]


class HistoryEntry(BaseModel, frozen=True):
    """One line of the history."""

    time: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    user: str = Field(default_factory=lambda: os.environ.get("USER") or f"uid {os.getuid()}")
    action: Action
    version: int
    percent: float | None = None
    forced: bool = False
    note: str = ""
    digest: str | None = None  # of a version that is pruned


class Rollout(Roles):
    format: Literal[1] = 1
    earlier: tuple[int, ...] = ()  # the versions that were live before, the latest last
    standby: bool = False  # whether the previous version stays loaded
    loading: frozenset[int] = frozenset()  # by a command that gives them a role once they answer

    @property
    def roles(self) -> Roles:
        return Roles(live=self.live, candidate=self.candidate)

    @property
    def previous(self) -> int | None:
        return self.earlier[-1] if self.earlier else None

    @property
    def loaded(self) -> frozenset[int]:
        others = {self.candidate and self.candidate.version, self.standby and self.previous}
        return self.loading | {self.live} | {version for version in others if version}

    def role_of(self, version: int) -> str | None:
        if self.candidate and version == self.candidate.version:
            return self.candidate.mode
        return {self.previous: "previous", self.live: "live"}.get(version)

    def with_live(self, version: int) -> Self:
        """The live version has no other role."""
        return self._changed(live=version).forgetting(version)

    def with_loading(self, version: int, is_loading: bool) -> Self:
        others = self.loading - {version}
        return self._changed(loading=others | {version} if is_loading else others)

    def trying(self, candidate: Candidate) -> Self:
        self._refuse_live(candidate.version)
        return self._changed(candidate=candidate)

    def promoted(self, version: int) -> Self:
        self._refuse_live(version)
        return self._changed(earlier=(*self.earlier, self.live), standby=True).with_live(version)

    def rolled_back(self) -> Self:
        """Undo the last step that moved traffic: a canary, or else a promotion."""
        if self.candidate and (self.candidate.mode == "canary" or not self.previous):
            return self._changed(candidate=None)
        if not self.previous:
            raise MadstreamError(f"no version was live before {self.live}: promote another")
        return self.with_live(self.previous)

    def unloaded(self, version: int) -> Self:
        self._refuse_live(version)
        if version not in self.loaded:
            raise MadstreamError(f"version {version} is not loaded: see `madstream model list`")
        return self._without(version).with_loading(version, False)

    def forgetting(self, version: int) -> Self:
        earlier = tuple(other for other in self.earlier if other != version)
        return self._without(version)._changed(earlier=earlier)

    def _without(self, version: int) -> Self:
        is_candidate = self.candidate and self.candidate.version == version
        return self._changed(
            candidate=None if is_candidate else self.candidate,
            standby=self.standby and self.previous != version,
        )

    def _refuse_live(self, version: int) -> None:
        if version == self.live:
            raise MadstreamError(f"version {version} is live: name another, or roll back")

    def _changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)
