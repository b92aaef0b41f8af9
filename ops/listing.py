"""Describe a repository's versions."""

from pydantic import BaseModel

from madstream.models.errors import MadstreamError
from madstream.models.roles import Candidate
from madstream.models.version import Metrics, Version
from madstream.ops.repository import Repository
from madstream.ops.rollout import Event


class Entry(BaseModel):
    version: int
    role: str | None
    loaded: bool
    encoder: str | None = None
    metrics: Metrics = {}
    problem: str | None = None  # why it cannot be opened


class Listing(BaseModel):
    live: int
    previous: int | None
    candidate: Candidate | None
    versions: list[Entry]
    history: list[Event]


def listing(repository: Repository) -> Listing:
    _, rollout, history = repository.read()
    entries = []
    for number in repository.versions():
        entry = Entry(version=number, role=rollout.role_of(number), loaded=number in rollout.loaded)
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
    )
