"""Keep a running Triton in step with its repository, and its models' processes in order."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import count

import psutil

from madstream.messages.errors import MadstreamError
from madstream.messages.verdict import MODEL_NAME
from madstream.ops.local.processes import Service, is_listening
from madstream.ops.local.served_models import ServedModels

_FOLLOW_SECONDS = 0.2
_FOLLOWS_A_ROUND = 5
_REST_SECONDS = 15
_UNLOAD_SECONDS = 10
_END_SECONDS = 1
_VERSION = re.compile(rf"/{MODEL_NAME}-[\w-]+/(\d+)/")
_FAILED_LOAD = re.compile(r"""failed to load '([\w-]+)' version \d+: ([^"\n]{,300})""")


@dataclass(frozen=True)
class Triton(Service):
    """Only the loss of a process of the live version counts as its failure."""

    models: ServedModels
    host: str
    port: int
    # The version that each process of a model runs, which a dead one no longer says.
    _versions: dict[psutil.Process, int] = field(default_factory=dict)
    _unloaded_at: dict[psutil.Process, float] = field(default_factory=dict)

    def is_serving(self) -> bool:
        """Raises MadstreamError if it has started without the live version."""
        if not is_listening(self.port, self.host):
            return False
        if self.models.rollout.live not in self._children().values():
            raise self.failure(f"cannot load version {self.models.rollout.live}")
        return True

    def has_crashed(self) -> bool:
        """Triton stays up when a process of its model dies, and fails every request to that one."""
        # The keeper's list will do: a new one means reading every process of the machine.
        live = [one for one, n in self._versions.copy().items() if n == self.models.rollout.live]
        dead = list(filter(_is_dead, live))
        # One that was meant to end is soon collected.
        return self.process.poll() is not None or bool(psutil.wait_procs(dead, _END_SECONDS)[1])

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

    def pass_on_its_output(self) -> None:
        """Only its log says why a model does not load, now that the API for that is closed."""
        assert self.process.stdout is not None
        with self.log.open("ab", 0) if self.log else nullcontext(sys.stderr.buffer) as log:
            for line in self.process.stdout:
                with suppress(OSError):  # a full disk must not block Triton
                    log.write(line)
                    log.flush()
                if failure := _FAILED_LOAD.search(line.decode(errors="replace")):
                    self.models.note_failed_load(failure[1], failure[2].split("\\n")[0])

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
                is_dead = _is_dead(child)
                if version not in self.models.versions:
                    if is_dead or now - self._unloaded_at.setdefault(child, now) > _UNLOAD_SECONDS:
                        # Forgotten, or its end would be blamed on the version's next load.
                        self._versions.pop(child, None)
                        child.kill()
                elif is_dead and version != self.models.rollout.live:
                    self.models.rest(version, _REST_SECONDS)
                    self._versions.pop(child, None)

    def _children(self) -> dict[psutil.Process, int]:
        found = {}
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.Error):
                    if named := _VERSION.search(" ".join(child.cmdline())):
                        self._versions[child] = int(named[1])
                if version := self._versions.get(child):
                    found[child] = version
        return found


def _is_dead(process: psutil.Process) -> bool:
    """Whether it has ended, and its parent has not collected it."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() == psutil.STATUS_ZOMBIE
    return False
