"""Replay a forward pass from CUDA graphs, which launch all of its kernels in one call."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from madstream.models.engines.interface import Probabilities


class _Graph(NamedTuple):
    """One shape's graph, the tensors that it reads and writes, and their pinned host copies."""

    kernels: torch.cuda.CUDAGraph
    ids: Tensor
    output: Tensor
    host_ids: Tensor
    host_output: Tensor


class CudaGraphs:
    """`forward`, captured for each (rows, width). It must not sync with the host, nor mix rows.

    The graphs share their working memory, so only one call may run at a time.
    """

    def __init__(
        self, forward: Callable[[Tensor], Tensor], shapes: Iterable[tuple[int, int]], device: str
    ) -> None:
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        # The default wait spins, on a core that could be preparing text.
        self._done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        self._graphs: dict[int, list[_Graph]] = {}
        pool = torch.cuda.graph_pool_handle()
        torch.cuda.synchronize(device)  # the weights arrive on another stream
        with torch.cuda.stream(self._stream):
            # Largest first, so that the others fit in the memory that it has freed.
            for rows, width in sorted(shapes, key=lambda shape: -shape[0] * shape[1]):
                ids = torch.zeros(rows, width, dtype=torch.int64, device=device)
                # This first run also has the libraries load kernels, which a capture forbids.
                host_ids, host_output = ids.cpu().pin_memory(), forward(ids).cpu().pin_memory()
                kernels = torch.cuda.CUDAGraph()
                # `torch.cuda.graph` would empty the allocator's cache before every capture.
                kernels.capture_begin(pool=pool, capture_error_mode="thread_local")
                output = forward(ids)
                kernels.capture_end()
                graph = _Graph(kernels, ids, output, host_ids, host_output)
                self._graphs.setdefault(width, []).insert(0, graph)

    def __call__(self, ids: NDArray[np.int64]) -> Probabilities:
        """Run the smallest graph that holds the batch. Its spare rows keep their earlier ids."""
        rows, width = ids.shape
        graph = next(graph for graph in self._graphs[width] if len(graph.ids) >= rows)
        graph.host_ids.numpy()[:rows] = ids
        with torch.cuda.stream(self._stream):
            graph.ids.copy_(graph.host_ids, non_blocking=True)
            graph.kernels.replay()
            graph.host_output.copy_(graph.output, non_blocking=True)
            self._done.record(self._stream)
        self._done.synchronize()
        return graph.host_output.numpy()[:rows].copy()
