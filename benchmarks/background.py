"""Keep a sender going on a thread while a block runs."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def alongside(job: Callable[[threading.Event], object]) -> Iterator[None]:
    """The job's event is set when the block ends. Leaving waits for the job, and raises for it."""
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job, done)
        try:
            yield
        finally:
            done.set()
        running.result()
