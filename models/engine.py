"""What an engine does, and how windows are batched for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Probabilities = NDArray[np.float32]

Key = TypeVar("Key")


class Engine(Protocol):
    workers: int  # batches that it can run at once
    token_budget: int  # tokens in a batch

    def run(self, ids: NDArray[np.int64]) -> tuple[Probabilities, Probabilities]:
        """Return each window's probabilities, and each token's of being toxic.

        A window's are those of LABELS, then of CATEGORIES and TARGETS if the model has the heads.
        `ids` is [windows, tokens] with no padding. Blocks, and may be called from any thread.
        """


def batch_by_length(
    windows: Iterable[tuple[Key, list[int]]], token_budget: int
) -> Iterator[tuple[list[Key], NDArray[np.int64]]]:
    """Sort windows into batches of one length, and yield each batch as soon as it is full.

    With no padding, the arithmetic on a window is the same in any batch.
    """

    def stacked(batch: list[tuple[Key, list[int]]]) -> tuple[list[Key], NDArray[np.int64]]:
        return [key for key, _ in batch], np.array([ids for _, ids in batch], dtype=np.int64)

    filling: dict[int, list[tuple[Key, list[int]]]] = defaultdict(list)
    for key, ids in windows:
        batch = filling[len(ids)]
        batch.append((key, ids))
        if (len(batch) + 1) * len(ids) > token_budget:
            yield stacked(filling.pop(len(ids)))
    yield from map(stacked, filling.values())
