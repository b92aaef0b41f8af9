"""A model repository on disk. Every change is one rename, so no reader sees half of it.

mad/config.pbtxt is the one record of the roles. Its pin names the live version, and the other roles
and the history stand below it as comments, which keeps it a file that any Triton can read.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.verdict import MODEL_NAME
from madstream.models.version import (
    CONFIG,
    MANIFEST,
    Version,
    bundled_repository,
    digest_of,
    pinned_version,
)
from madstream.ops.rollouts.state import HistoryEntry, Rollout
from madstream.stream.runtime.locks import locked

_ROLES, _HISTORY = "# roles: ", "# history: "
_RECORD = re.compile(rf"^({_ROLES}|{_HISTORY})(.*)\n?", re.MULTILINE)
_POLICY = re.compile(r"^[^#\n]*\bversions\b\W+(\d+)", re.MULTILINE)

Change = Callable[[Rollout], tuple[Rollout, Sequence[HistoryEntry]]]


class Record(NamedTuple):
    config: str  # what Triton reads
    rollout: Rollout
    history: list[HistoryEntry]


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._model = path / MODEL_NAME
        self.config = self._model / CONFIG
        if not self.config.is_file():
            raise MadstreamError(
                f"{path} is not a model repository, which has {MODEL_NAME}/{CONFIG}: "
                "check --repo, or make one with `madstream model init`"
            )

    def read(self) -> Record:
        text = self.config.read_text("utf-8-sig")
        live = pinned_version(text, self.config)
        rollout, history = Rollout(live=live), []
        try:
            for kind, line in _RECORD.findall(text):
                if kind == _ROLES:
                    rollout = Rollout.model_validate_json(line)
                else:
                    history.append(HistoryEntry.model_validate_json(line))
        except ValidationError as error:
            raise MadstreamError(
                f"{self.config} has a damaged line `{kind}` ({describe(error)}): "
                "upgrade madstream if a later release wrote it, or else delete the line"
            ) from None
        if rollout.live != live:  # somebody has moved the pin by hand
            rollout = rollout.promoted(live).model_copy(update={"standby": False})
        return Record(_RECORD.sub("", text), rollout, history)

    def change(self, step: Change) -> Rollout:
        """Apply `step` to the latest state, while no other command can, and record its events."""
        with locked(self._model / ".roles.lock"):
            config, before, history = self.read()
            rollout, events = step(before)
            for version in rollout.loaded - before.loaded:
                self.folder(version)
            if rollout != before or events:
                pin = _POLICY.search(config)
                assert pin is not None
                lines = [
                    f"{config[: pin.start(1)]}{rollout.live}{config[pin.end(1) :]}".rstrip() + "\n",
                    _ROLES + rollout.model_dump_json(),
                    *(_HISTORY + event.model_dump_json() for event in [*history, *events]),
                ]
                draft = self._model / ".config.partial"
                draft.write_text("\n".join(lines) + "\n", "utf-8")
                shutil.copymode(self.config, draft)
                _move(draft, self.config)
            return rollout

    def versions(self) -> list[int]:
        return sorted(int(path.name) for path in self._model.iterdir() if path.name.isdecimal())

    def digests(self) -> dict[int, str]:
        folders = {number: self.folder(number) for number in self.versions()}
        return {
            n: digest_of(folder) for n, folder in folders.items() if (folder / MANIFEST).exists()
        }

    def folder(self, version: int) -> Path:
        if not (folder := self._model / str(version)).is_dir():
            known = ", ".join(map(str, self.versions()))
            raise MadstreamError(f"{self.path} has no version {version}: choose from {known}")
        return folder

    def publish(self, source: Path, check: Callable[[Path], object], note: str = "") -> int:
        """Copy a version in under the next number, if the copy passes `check`."""
        original = Version.open(source)
        with self._scratch() as copy:
            for path in original.copy_to(copy):
                _flush(path)
            check(copy)
            # A number is never used twice, since verdicts that name it outlive its folder.
            _, rollout, history = self.read()
            number = 1 + max([rollout.live, *self.versions(), *(e.version for e in history)])
            _move(copy, self._model / str(number))
        event = HistoryEntry(action="publish", version=number, note=note)
        self.change(lambda rollout: (rollout, [event]))
        return number

    def prune(self, version: int) -> None:
        """Delete a version that is not loaded."""
        with self._scratch() as waste:
            folder = self.folder(version)

            def forget(rollout: Rollout) -> tuple[Rollout, list[HistoryEntry]]:
                if version in rollout.loaded:
                    cure = "promote another" if version == rollout.live else "unload it"
                    raise MadstreamError(f"version {version} is in use: {cure} first")
                event = HistoryEntry(
                    action="prune", version=version, digest=self.digests().get(version)
                )
                return rollout.forgetting(version), [event]

            def remove(rollout: Rollout) -> tuple[Rollout, list[HistoryEntry]]:
                if version not in rollout.loaded:  # as it may be by now
                    _move(folder, waste)
                return rollout, []

            self.change(forget)
            self.change(remove)

    def alone(self, command: str) -> AbstractContextManager[None]:
        """Refuse a long command while another of its kind runs."""
        refusal = f"another {command} is using {self.path}: wait for it"
        return locked(self._model / f".{command}.lock", refusal)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """Yield a free path for one command at a time. A killed one's leavings go first."""
        path = self._model / ".partial"
        with locked(self._model / ".versions.lock"):
            shutil.rmtree(path, ignore_errors=True)
            try:
                yield path
            finally:
                shutil.rmtree(path, ignore_errors=True)


def seed_repository(path: Path) -> None:
    """Make a repository that holds the bundled model, in a folder that has none."""
    if (path / MODEL_NAME).exists():
        raise MadstreamError(f"{path} is a model repository already: choose another --repo")
    partial = path / f".{MODEL_NAME}.partial"
    unwanted = shutil.ignore_patterns("__pycache__")
    source = bundled_repository() / MODEL_NAME
    shutil.copytree(source, partial, ignore=unwanted, dirs_exist_ok=True)
    _move(partial, path / MODEL_NAME)


def _move(source: Path, target: Path) -> None:
    """Rename, in such a way that a power cut leaves the old or the new whole."""
    _flush(source)
    source.replace(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
