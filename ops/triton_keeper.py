"""Keep a running Triton in step with its repository, and its models' processes in order."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

import psutil

from madstream.models.errors import MadstreamError
from madstream.models.verdict import MODEL_NAME
from madstream.ops.processes import Service, is_listening
from madstream.ops.served_models import ServedModels

_FOLLOW_SECONDS = 0.2
_FOLLOWS_A_ROUND = 5
_REST_SECONDS = 15
_UNLOAD_SECONDS = 10
_VERSION = re.compile(rf"/{MODEL_NAME}-\d+/(\d+)/")


@dataclass(frozen=True)
class Triton(Service):
    """Only the loss of a process of the live version counts as its failure."""

    models: ServedModels
    host: str
    port: int
    # The version that each process of a model runs, which a dead one no longer says.
    _versions: dict[int, int] = field(default_factory=dict)
    _unloaded_at: dict[psutil.Process, float] = field(default_factory=dict)

    def is_serving(self) -> bool:
        """Raises MadstreamError if it has started without the live version."""
        if not is_listening(self.port, self.host):
            return False
        if self.models.rollout.live not in self._children().values():
            raise self.failure(f"cannot load version {self.models.rollout.live}")
        return True

    def dead_children(self) -> set[int]:
        live = self.models.rollout.live
        return {pid for pid in super().dead_children() if self._versions.get(pid) == live}

    @contextmanager
    def kept(self) -> Iterator[None]:
        done = threading.Event()
        keeper = threading.Thread(target=self._keep, args=[done], daemon=True)
        keeper.start()
        try:
            yield
        finally:
            done.set()
            keeper.join()

    def _keep(self, done: threading.Event) -> None:
        complaint = ""
        for tick in count():
            if done.wait(_FOLLOW_SECONDS):
                return
            try:
                self.models.follow()
                complaint = ""
            except (MadstreamError, OSError, UnicodeError) as error:
                if complaint != (complaint := str(error)):
                    print(f"madstream: Triton keeps its roles: {complaint}", file=sys.stderr)
            if tick % _FOLLOWS_A_ROUND == 0:
                self._tend()

    def _tend(self) -> None:
        """Reload a version that has lost a process, and end one that hangs on after its unload."""
        now = time.monotonic()
        for child, version in self._children().items():
            with suppress(psutil.NoSuchProcess):
                if version not in self.models.versions:
                    if now - self._unloaded_at.setdefault(child, now) > _UNLOAD_SECONDS:
                        child.kill()
                elif child.status() == psutil.STATUS_ZOMBIE and version != self.models.rollout.live:
                    self.models.rest(version, _REST_SECONDS)
                    self._versions.pop(child.pid, None)

    def _children(self) -> dict[psutil.Process, int]:
        found = {}
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.Error):
                    if named := _VERSION.search(" ".join(child.cmdline())):
                        self._versions[child.pid] = int(named[1])
                if child.pid in self._versions:
                    found[child] = self._versions[child.pid]
        return found
