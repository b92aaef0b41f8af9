"""The int8 weights of a version: how they are made, run, and turned back into a float network."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import partial

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.onnx.ops import symbolic
from transformers import AutoConfig, AutoModel

from madstream.models.engines.interface import batch_by_length
from madstream.models.network import MadNetwork
from madstream.models.version import ENCODER, WEIGHTS, Version

_TINY = 1e-6
_TOKENS_A_BATCH = 1024
# An x86 CPU without VNNI adds two products in 16 bits, and 2 × 255 × 64 is the most that fits.
LARGEST_WEIGHT = 64
# Closer together near zero, where most of an embedding's values lie.
_EVEN = torch.linspace(-1, 1, 16)
_LEVELS = 0.55 * _EVEN + 0.45 * _EVEN**5


class Int8Linear(nn.Module):
    """y = (round(x * input_scale) @ weight) * weight_scale + bias. It runs only as ONNX.

    The input's scale is fixed here. One taken from each batch would make a post's verdict depend
    on its neighbours.
    """

    def __init__(self, linear: nn.Linear, low: Tensor, high: Tensor) -> None:
        super().__init__()
        # A few input channels are ten times the rest, and would leave those few of the 256 steps.
        # The weights take over half of that difference, as in SmoothQuant.
        smoothing = torch.maximum(-low, high).clamp(min=_TINY).rsqrt()
        lowest, highest = (
            (low * smoothing).min().clamp(max=0),
            (high * smoothing).max().clamp(min=_TINY),
        )
        steps = 255 / (highest - lowest)
        self.input_scale = nn.Buffer(smoothing * steps)
        self.zero_point = nn.Buffer((-lowest * steps).round().to(torch.uint8))
        weight, scale = _round_rows(linear.weight / self.input_scale, LARGEST_WEIGHT)
        self.weight = nn.Buffer(weight.T.contiguous())
        self.weight_scale = nn.Buffer(scale)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        one = torch.ones(())
        rounded = symbolic(
            "QuantizeLinear",
            (x * self.input_scale, one, self.zero_point),
            dtype=torch.uint8,
            shape=x.shape,
        )
        return symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (rounded, self.weight, one, self.weight_scale, self.zero_point, None, self.bias),
            dtype=x.dtype,
            shape=(*x.shape[:-1], self.weight.shape[1]),
            version=1,
        )


class Int8Embedding(nn.Module):
    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        weight, scale = _round_rows(embedding.weight, 127)
        self.weight = nn.Buffer(weight)
        self.weight_scale = nn.Buffer(scale[:, None])

    def forward(self, ids: Tensor) -> Tensor:
        lookup = nn.functional.embedding
        return lookup(ids, self.weight).float() * lookup(ids, self.weight_scale)


class Int4Embedding(nn.Module):
    """A byte holds two neighbouring values, each one of `_LEVELS` times its row's scale."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        scale = embedding.weight.abs().amax(1, keepdim=True).clamp(min=_TINY)
        codes = torch.bucketize(embedding.weight / scale, (_LEVELS[1:] + _LEVELS[:-1]) / 2)
        self.weight = nn.Buffer((len(_LEVELS) * codes[:, 0::2] + codes[:, 1::2]).to(torch.uint8))
        self.weight_scale = nn.Buffer(scale.detach())
        self.pairs = nn.Buffer(torch.cartesian_prod(_LEVELS, _LEVELS))

    def forward(self, ids: Tensor) -> Tensor:
        lookup = nn.functional.embedding
        values = lookup(lookup(ids, self.weight).long(), self.pairs).flatten(-2)
        return values * lookup(ids, self.weight_scale)


EMBEDDINGS = {4: Int4Embedding, 8: Int8Embedding}  # by bits


@torch.no_grad()
def quantise(
    network: MadNetwork, calibration: Iterable[Sequence[int]], word_bits: int = 8
) -> MadNetwork:
    """Return a copy whose encoder is int8, with input ranges taken from the given windows."""
    network = deepcopy(network).eval()
    encoder = network.encoder
    ranges: dict[str, tuple[Tensor, Tensor]] = {}

    def observe(name: str, _module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        low, high = inputs[0].flatten(0, -2).aminmax(dim=0)
        old_low, old_high = ranges.get(name, (low, high))
        ranges[name] = torch.minimum(low, old_low), torch.maximum(high, old_high)

    linears = {name: part for name, part in encoder.named_modules() if type(part) is nn.Linear}
    for name, linear in linears.items():
        linear.register_forward_pre_hook(partial(observe, name))
    for _, ids in batch_by_length(enumerate(map(list, calibration)), _TOKENS_A_BATCH):
        network(torch.from_numpy(ids))
    for name, (low, high) in ranges.items():
        encoder.set_submodule(name, Int8Linear(linears[name], low, high))
    if type(words := encoder.get_input_embeddings()) is nn.Embedding:
        encoder.set_input_embeddings(EMBEDDINGS[word_bits](words))
    return network


def load_network(version: Version) -> MadNetwork:
    """Rebuild a version as a float network, to run on CUDA or to train further."""
    stored = load_file(version.folder / WEIGHTS)
    # Format 1 may hold heads on early layers, which nothing ever served.
    stored = {name: value for name, value in stored.items() if not name.startswith("exit_heads.")}
    for name in [
        key.removesuffix(".weight_scale") for key in stored if key.endswith(".weight_scale")
    ]:
        weight = stored[f"{name}.weight"]
        if (pairs := stored.pop(f"{name}.pairs", None)) is not None:
            weight = pairs[weight.long()].flatten(1)
        weight = weight * stored.pop(f"{name}.weight_scale")
        if stored.pop(f"{name}.zero_point", None) is not None:
            weight = weight.T * stored.pop(f"{name}.input_scale")
        stored[f"{name}.weight"] = weight
    config = AutoConfig.from_pretrained(version.folder / ENCODER, trust_remote_code=False)
    encoder = AutoModel.from_config(config, trust_remote_code=False)  # type: ignore[no-untyped-call]
    network = MadNetwork(encoder, version.manifest.heads)
    network.load_state_dict(stored)
    return network.eval()


def _round_rows(matrix: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    scale = (matrix.abs().amax(dim=1) / largest).clamp(min=torch.finfo(matrix.dtype).tiny)
    return (matrix / scale[:, None]).round().to(torch.int8), scale
