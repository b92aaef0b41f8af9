"""Group a stream of items."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def chunks(
    items: Iterable[T],
    size: Callable[[T], int],
    *,
    most_items: int = 4096,
    most_size: int = 1_000_000,
    paused: Callable[[], bool] = bool,
) -> Iterator[list[T]]:
    """Group items in order. A chunk ends once it reaches either bound, or its source pauses."""
    chunk: list[T] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += size(item)
        if len(chunk) >= most_items or total >= most_size or paused():
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk
