"""Describe a repository's versions."""

from collections.abc import Mapping

from pydantic import BaseModel

from madstream.messages.errors import MadstreamError
from madstream.models.roles import Candidate
from madstream.models.version import Metrics, Version, bundled_version, digest_of, live_is_gone
from madstream.ops.rollouts.repository import Record, Repository
from madstream.ops.rollouts.state import HistoryEntry


class Entry(BaseModel):
    version: int
    role: str | None
    loaded: bool
    digest: str | None = None
    encoder: str | None = None
    metrics: Metrics = {}
    problem: str | None = None  # why it cannot be opened


class Listing(BaseModel):
    live: int
    previous: int | None
    candidate: Candidate | None
    versions: list[Entry]
    history: list[HistoryEntry]
    notices: list[str]


def listing(repository: Repository) -> Listing:
    _, rollout, history = record = repository.read()
    entries, digests = [], repository.digests()
    for number in repository.versions():
        entry = Entry(version=number, role=rollout.role_of(number), loaded=number in rollout.loaded)
        entry.digest = digests.get(number)
        try:
            manifest = Version.open(repository.folder(number)).manifest
            entry.encoder, entry.metrics = str(manifest.recipe.get("encoder")), manifest.metrics
        except MadstreamError as error:
            entry.problem = str(error)
        entries.append(entry)
    return Listing(
        live=rollout.live,
        previous=rollout.previous,
        candidate=rollout.candidate,
        versions=entries,
        history=history,
        notices=notices(repository, record, digests),
    )


def notices(repository: Repository, record: Record, digests: Mapping[int, str]) -> list[str]:
    """Say what its operator should act on."""
    _, rollout, history = record
    found = []
    if rollout.live not in repository.versions():
        found.append(live_is_gone(repository.config.with_name(str(rollout.live))))
    ever_held = {*digests.values(), *(event.digest for event in history)}
    if digest_of(bundled_version()) not in ever_held:
        found.append(
            f"this release has a newer bundled model than {repository.path} holds: add it with "
            "`madstream model publish bundled`, and then roll it out"
        )
    return found
