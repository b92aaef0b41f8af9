"""The CPU engine: the version's int8 graph on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from madstream.models.cores import usable_cores
from madstream.models.engines.interface import Probabilities
from madstream.models.version import GRAPH, Version

# ONNX Runtime reports to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime


def onnx_session(graph: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        # The fused kernel takes seven times as long as the two that it replaces.
        disabled_optimizers={"SkipLayerNormFusion"},
    )


class CpuEngine:
    """Runs each batch on one thread, since batches side by side beat one spread over cores."""

    token_budget = 384  # larger batches fall out of a core's cache

    def __init__(self, version: Version, threads: int | None = None) -> None:
        self.workers = threads or usable_cores()
        self._session = onnx_session(version.folder / GRAPH)

    def width(self, length: int) -> int:
        return length  # the graph takes no mask

    def run(self, ids: NDArray[np.int64]) -> tuple[Probabilities, Probabilities]:
        labels, toxic = self._session.run(None, {"ids": ids})
        return labels, toxic
