"""Train in several processes, one for each GPU, where `accelerate launch` started them.

Every process runs the same code and takes a part of each batch. Only the first one writes.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from madstream.training.fitting.batches import Batch

_LONGEST_WAIT = timedelta(days=1)  # the others wait while the first scores the corpora


@cache
def _accelerator() -> Any:
    if "LOCAL_RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", "1")) < 2:
        return None
    from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

    on_cpu = not torch.cuda.is_available()
    options = [
        # A corpus may leave a head with nothing to learn.
        DistributedDataParallelKwargs(find_unused_parameters=True),
        InitProcessGroupKwargs(backend="gloo" if on_cpu else "nccl", timeout=_LONGEST_WAIT),
    ]
    return Accelerator(cpu=on_cpu, mixed_precision="no", kwargs_handlers=options)


def team() -> Any:
    """Return the Accelerator of the processes, or None where this one works alone."""
    return _accelerator() if _accelerator() and torch.distributed.is_initialized() else None


def rank() -> int:
    return int(team().process_index) if team() else 0


def spread(objective: nn.Module) -> nn.Module:
    """Return the objective in a form whose gradients are the mean of every process's."""
    if not team():
        return objective
    team().free_memory()  # it would keep each earlier model
    shared: nn.Module = team().prepare_model(objective)
    return shared


def own_part(batch: Batch) -> tuple[Batch, float]:
    """Return this process's rows, and the weight that makes the mean of the losses the batch's."""
    if not team():
        return batch, 1.0
    rows, processes = len(next(iter(batch.values()))), team().num_processes
    own = list(range(rank(), rows, processes))
    # A process with no row must still take the step.
    return {name: array[own or [0]] for name, array in batch.items()}, processes * len(own) / rows


def averaged(value: Tensor) -> float:
    return float(team().reduce(value, "mean") if team() else value)


@contextmanager
def main_first() -> Iterator[None]:
    """Let the first process fill a cache that the others then read. Nothing inside may train."""
    with team().main_process_first() if team() else nullcontext():
        yield


def publish(path: Path, write: Callable[[Path], object]) -> None:
    """Write a file or a folder whole or not at all. Blocks until every process has called it."""
    _wait()  # or a slow process could find it there, and skip what the others have just done
    if not rank():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name}.partial")
        write(draft)
        draft.replace(path)
    _wait()


def go_on_alone() -> None:
    """End every process but the first."""
    if team():
        is_first = not rank()
        _wait()
        torch.distributed.destroy_process_group()
        if not is_first:
            raise SystemExit(0)


def _wait() -> None:
    if team():
        team().wait_for_everyone()
