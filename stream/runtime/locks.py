"""Keep other processes out with a file's lock, which the kernel frees if its holder is killed."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from madstream.messages.errors import MadstreamError


@contextmanager
def locked(path: Path, refusal: str | None = None, mode: int = 0o666) -> Iterator[None]:
    """Wait for the lock; or, given a `refusal`, raise it at once. A missing file is made."""
    with open(os.open(path, os.O_CREAT | os.O_RDWR, mode), "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise MadstreamError(refusal) from None
        yield
