"""Child processes that never outlive the one that started them."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Protocol

from madstream.messages.errors import MadstreamError
from madstream.messages.settings import LOOPBACK

MADSTREAM = [sys.executable, "-P", "-m", "madstream.cli"]
_PR_SET_PDEATHSIG = 1
_START_SECONDS = 180
_STOP_SECONDS = 12
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.25


class Watched(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def process(self) -> subprocess.Popen[bytes]: ...

    def check_alive(self) -> None:
        """Raise MadstreamError if it has stopped for good."""


@dataclass(frozen=True)
class Service:
    name: str
    process: subprocess.Popen[bytes]
    log: Path | None

    def check_alive(self) -> None:
        if (status := self.process.poll()) is not None:
            raise self.failure(f"exited with status {status}")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        """Block until `ready()`. Raises MadstreamError if the process exits or takes too long."""
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            self.check_alive()
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready in {_START_SECONDS} seconds")
            time.sleep(_POLL_SECONDS)

    def failure(self, what: str) -> MadstreamError:
        return MadstreamError(f"{self.name} {what}: see {self.log or 'its output above'}")


@contextmanager
def running(
    name: str,
    command: Sequence[str | Path],
    log: Path | None,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    piped: bool = False,
) -> Iterator[Service]:
    """Run a command, and stop it and its own children on leaving. Call it from the main thread.

    It has a session of its own, so that Ctrl-C reaches only us and we stop services in order.
    With `piped`, the caller reads its output and writes the log.
    """
    prctl = ctypes.CDLL(None).prctl
    with log.open("wb") if log and not piped else nullcontext() as output:
        process = subprocess.Popen(
            command,
            env={**os.environ, **(environment or {})},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if piped else output,
            stderr=subprocess.STDOUT if piped else output,
            start_new_session=True,
            # The kernel stops the child even if we are killed outright.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),  # noqa: PLW1509
        )
    try:
        yield Service(name, process, log)
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def until_stopped() -> Iterator[None]:
    """Leave the block quietly on Ctrl-C, SIGTERM or a closed terminal, and ignore any repeat."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)

    def stop(*_: object) -> NoReturn:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt):
        yield


def watch(services: Sequence[Watched]) -> NoReturn:
    while True:
        for service in services:
            service.check_alive()
        time.sleep(_WATCH_SECONDS)


def require_free_port(host: str, port: int, flag: str) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise MadstreamError(
            f"cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}): "
            f"stop what uses the port, or choose another with {flag}"
        ) from None


def is_listening(port: int, host: str = LOOPBACK) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def free_port() -> int:
    """It is left in TIME_WAIT: a server can take it, and for a minute Linux picks others."""
    with socket.create_server((LOOPBACK, 0)) as server:
        with socket.create_connection(address := server.getsockname()):
            server.accept()[0].close()
        return int(address[1])
