"""What this machine trains on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch.nn.attention import sdpa_kernel
from torch.utils.data import DataLoader

from madstream.models.cores import usable_cores
from madstream.models.engines.cuda import ATTENTION
from madstream.training.fitting.parallel import team

Item = TypeVar("Item")
Result = TypeVar("Result")


_MOST_WORKERS = 14


def best_device() -> torch.device:
    if joined := team():
        return torch.device(joined.device)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware computes in bf16; emulated, it is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


@contextmanager
def fast_arithmetic(device: torch.device) -> Iterator[None]:
    with torch.autocast(device.type, torch.bfloat16, has_bf16(device)), sdpa_kernel(ATTENTION):
        yield


def ahead(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Map in order. Beside a GPU, the idle cores work ahead so that it does not wait for text."""
    spare = min(usable_cores() - 1, _MOST_WORKERS, len(items))
    workers = spare if best_device().type == "cuda" else 0
    dataset: Any = items
    yield from DataLoader(
        dataset,
        batch_size=None,
        collate_fn=function,  # type: ignore[arg-type]
        num_workers=workers,
        prefetch_factor=1 if workers else None,
    )
