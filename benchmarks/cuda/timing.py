"""Posts a second, in this process or in several that share the GPU."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing.synchronize import Barrier
from statistics import median
from timeit import repeat

import torch

from benchmarks.cuda.contenders import Load
from madstream.models import Moderator
from madstream.models.engines.interface import Engine, batch_by_length
from madstream.models.version import Version


def in_batches(score: Callable[[list[str]], object], texts: list[str], size: int) -> float:
    """Return the posts a second of scoring each text once."""
    started = time.perf_counter()
    for start in range(0, len(texts), size):
        score(texts[start : start + size])
    return len(texts) / (time.perf_counter() - started)


def engine_alone(engine: Engine, windows: list[list[int]]) -> float:
    """Return the seconds from batched ids to probabilities on the host: the median of three."""
    batches = list(batch_by_length(enumerate(windows), engine.token_budget, engine.width))
    return median(repeat(lambda: [engine.run(ids) for _, ids in batches], number=1, repeat=3))


class Instances(ProcessPoolExecutor):
    """Processes that each hold a model, as Triton's instances do.

    They are forked to spare each the imports, so the first `load` must come before any use of CUDA.
    """

    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("fork")
        super().__init__(count, context, _Instance.start, (context.Barrier(count),))
        self._count = count
        self._loading: list[Future[None]] = []

    def load(self, load: Load, version: Version, device: str, warm_up: list[str]) -> None:
        """Have each process load a model, without waiting for it."""
        self._loading = [
            self.submit(_Instance.load, load, version, device, warm_up) for _ in range(self._count)
        ]

    def wait(self) -> None:
        for loading in self._loading:
            loading.result()

    def rate(self, texts: list[str], size: int) -> float:
        """Have each score every text. Return posts a second, from first start to last finish."""
        self.wait()
        runs = [self.submit(_Instance.score, texts, size) for _ in range(self._count)]
        starts, ends = zip(*(run.result() for run in runs), strict=True)
        return self._count * len(texts) / float(max(ends) - min(starts))


class _Instance:
    """One process's state. Each job begins at the barrier, so that no process takes two."""

    barrier: Barrier
    moderator: Moderator

    @classmethod
    def start(cls, barrier: Barrier) -> None:
        cls.barrier = barrier
        torch.set_num_threads(1)

    @classmethod
    def load(cls, load: Load, version: Version, device: str, warm_up: list[str]) -> None:
        cls.barrier.wait()
        cls.moderator, _ = load(version, device)
        cls.moderator.score(warm_up)

    @classmethod
    def score(cls, texts: list[str], size: int) -> tuple[float, float]:
        cls.barrier.wait()
        started = time.monotonic()
        in_batches(cls.moderator.score, texts, size)
        return started, time.monotonic()
