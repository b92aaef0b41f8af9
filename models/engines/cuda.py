"""The CUDA engine: the version's weights in torch, in half precision."""

from collections.abc import Callable
from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from madstream.messages.errors import MadstreamError
from madstream.models.engines.cuda_graphs import CudaGraphs
from madstream.models.engines.interface import PADDING, Probabilities
from madstream.models.network import MadNetwork
from madstream.models.version import Version
from madstream.models.weights import load_network

# cuDNN's attention is left out, since it compiles a plan for every new shape of batch.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

_WIDTH_STEP = 16
_GRAPH_TOKENS = (1024, 2048, 4096, 8192)
# These hand a finished mask to every layer as it is, and so never sync with the host. Others build
# masks of their own, as ModernBERT does for its local layers.
_CAPTURABLE = {"bert", "roberta", "xlm-roberta", "distilbert"}


def require_cuda() -> None:
    if not torch.cuda.is_available():
        raise MadstreamError("torch finds no CUDA device: check `nvidia-smi`, or use --device cpu")


class TorchEngine:
    """Runs one batch at a time. On the CPU, which is for tests, it keeps fp32 and has no graphs."""

    workers = 1
    token_budget = max(_GRAPH_TOKENS)

    def __init__(
        self, version: Version, device: str = "cuda", network: MadNetwork | None = None
    ) -> None:
        """`network`, if given, is taken over and run in place of the version's own."""
        on_gpu = device != "cpu"
        if on_gpu:
            require_cuda()
        self._device = device
        self._dtype = torch.float16 if on_gpu else torch.float32
        self._network = (network or load_network(version)).eval().to(device)
        # Not the buffers, since rotary frequencies need their precision.
        for parameter in self._network.parameters():
            parameter.data = parameter.data.to(self._dtype)
        config = self._network.encoder.config
        self._padding_id = config.pad_token_id or 0
        self._capturable = config.model_type in _CAPTURABLE
        special_tokens = version.tokenizer().tokenizer.num_special_tokens_to_add(False)
        self._longest: int = version.manifest.windowing.size + special_tokens
        self._lock = Lock()
        self._run: Callable[[NDArray[np.int64]], Probabilities] = self._run_uncaptured
        if on_gpu and self._capturable:
            self._run = CudaGraphs(self._forward, self.shapes(), device)

    def width(self, length: int) -> int:
        # The encoder may have no positions past the longest window.
        return min(length + -length % _WIDTH_STEP, self._longest)

    def shapes(self) -> set[tuple[int, int]]:
        """Return the rows and width of each graph. Every batch fits in one of them."""
        widths = {self.width(length) for length in range(1, self._longest + 1)}
        return {(max(1, tokens // width), width) for width in widths for tokens in _GRAPH_TOKENS}

    def run(self, ids: NDArray[np.int64]) -> tuple[Probabilities, Probabilities]:
        with self._lock:
            output = self._run(ids)
        width = ids.shape[1]
        return output[:, :-width], output[:, -width:]

    def _run_uncaptured(self, ids: NDArray[np.int64]) -> Probabilities:
        return self._forward(torch.from_numpy(ids).to(self._device)).cpu().numpy()

    @torch.inference_mode()
    def _forward(self, ids: Tensor) -> Tensor:
        """Return each window's probabilities and then its tokens', joined for a single copy."""
        padding = ids == PADDING
        if self._capturable:
            bias = torch.zeros_like(ids, dtype=self._dtype)
            mask = bias.masked_fill(padding, -torch.inf)[:, None, None, :]
        else:
            mask = ~padding
        with sdpa_kernel(ATTENTION):
            logits = self._network(ids.masked_fill(padding, self._padding_id), mask)
        return torch.cat(logits.probabilities(), -1)
