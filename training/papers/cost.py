"""The time and memory that a network takes: Sarkar 2021, table 6.5."""

import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import torch

from madstream.messages.errors import MadstreamError
from madstream.training.fitting.hardware import best_device
from madstream.training.fitting.parallel import team
from madstream.training.papers.experiment import Experiment
from madstream.training.papers.methods.networks import untrained
from madstream.training.papers.task import Task

_POSTS = 100
_NEVER = 10**9


def cost_of(experiment: Experiment, task: Task, encoder: str | None) -> dict[str, float]:
    """Measure in a process of its own, whose peak of memory no earlier model has raised."""
    if team():
        raise MadstreamError("costs are those of one process: run this without `accelerate launch`")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure_cost, experiment, task, encoder).result()


def measure_cost(experiment: Experiment, task: Task, encoder: str | None) -> dict[str, float]:
    """Train for one epoch and read a hundred posts. Without a GPU, its figures are absent."""
    one_epoch = {"epochs": 1, "early_stopping": None, "checkpoint_steps": _NEVER}
    texts = [example.text for example in task.train[:_POSTS]]
    with TemporaryDirectory() as scratch:
        model = untrained(experiment.model_copy(update=one_epoch), task, encoder, Path(scratch))
        cost = {"epoch_seconds": _seconds(lambda: model.learn(Path(scratch, "cost.pt")))}

    def reading(device: torch.device) -> float:
        model.guess(texts, device)  # the first call moves the weights and chooses kernels
        return _seconds(lambda: model.guess(texts, device))

    if best_device().type == "cuda":
        cost["gpu_seconds"] = reading(best_device())
        cost["gpu_gb"] = torch.cuda.max_memory_reserved() / 1e9
    cost["cpu_seconds"] = reading(torch.device("cpu"))
    # getrusage would report the peak of the parent process.
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return cost | {"ram_gb": int(kilobytes) * 1024 / 1e9}


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start
