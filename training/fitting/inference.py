"""Run a float network over windows, with no gradients."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch

from madstream.models.engines.interface import batch_by_length
from madstream.models.network import Logits, MadNetwork

_TOKENS_A_BATCH = {"cpu": 2048, "cuda": 65_536}
T = TypeVar("T")


@torch.no_grad()
def read_windows(
    network: MadNetwork,
    windows: Sequence[list[int]],
    device: torch.device,
    take: Callable[[Logits], Iterable[T]],
) -> list[T]:
    """Return, in order, what `take` gives for each window of a batch."""
    network.to(device).eval()
    found: dict[int, T] = {}
    for numbers, batch in batch_by_length(enumerate(windows), _TOKENS_A_BATCH[device.type]):
        ids = torch.from_numpy(batch).to(device)
        found.update(zip(numbers, take(network(ids, torch.ones_like(ids).bool())), strict=True))
    return [found[number] for number in range(len(windows))]
