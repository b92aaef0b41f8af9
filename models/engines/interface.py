"""What an engine does, and how windows are batched for it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Probabilities = NDArray[np.float32]

Key = TypeVar("Key")

PADDING = -1  # in place of a token id


class Engine(Protocol):
    workers: int  # batches that it can run at once
    token_budget: int  # tokens in a batch, padding included

    def width(self, length: int) -> int:
        """Return the length to which a window of `length` tokens must be padded."""

    def run(self, ids: NDArray[np.int64]) -> tuple[Probabilities, Probabilities]:
        """Return each window's probabilities, and each token's of being toxic.

        A window's lie as the version's `Heads` says.
        `ids` is a batch from `batch_by_length`. Blocks, and may be called from any thread.
        """


def batch_by_length(
    windows: Iterable[tuple[Key, list[int]]],
    token_budget: int,
    width: Callable[[int], int] = lambda length: length,
) -> Iterator[tuple[list[Key], NDArray[np.int64]]]:
    """Pad windows to their width, sort them into batches of one width, and yield each when full.

    A window's padding does not depend on the others in its batch.
    """

    def stacked(batch: list[tuple[Key, list[int]]]) -> tuple[list[Key], NDArray[np.int64]]:
        return [key for key, _ in batch], np.array([ids for _, ids in batch], dtype=np.int64)

    filling: dict[int, list[tuple[Key, list[int]]]] = defaultdict(list)
    for key, tokens in windows:
        ids = tokens + [PADDING] * (width(len(tokens)) - len(tokens))
        batch = filling[len(ids)]
        batch.append((key, ids))
        if (len(batch) + 1) * len(ids) > token_budget:
            yield stacked(filling.pop(len(ids)))
    yield from map(stacked, filling.values())
