"""The CUDA engine: the version's weights in torch."""

import numpy as np
import torch
from numpy.typing import NDArray

from madstream.models.engine import Probabilities
from madstream.models.errors import MadstreamError
from madstream.models.version import Version
from madstream.models.weights import load_network


def require_cuda() -> None:
    if not torch.cuda.is_available():
        raise MadstreamError("torch finds no CUDA device: check `nvidia-smi`, or use --device cpu")


class TorchEngine:
    workers = 1
    token_budget = 32_768

    def __init__(self, version: Version, device: str = "cuda") -> None:
        if device == "cuda":
            require_cuda()
        self._device = device
        self._network = load_network(version).to(device)

    @torch.inference_mode()
    def run(self, ids: NDArray[np.int64]) -> tuple[Probabilities, Probabilities]:
        labels, toxic = self._network(torch.from_numpy(ids).to(self._device)).probabilities()
        return labels.cpu().numpy(), toxic.cpu().numpy()
