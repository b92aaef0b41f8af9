"""Write a trained network as a version folder."""

import hashlib
import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from madstream.models import version as layout
from madstream.models.network import MadNetwork
from madstream.models.text.windows import PostTokenizer
from madstream.models.version import Manifest, Thresholds, Version
from madstream.models.weights import quantise
from madstream.training.recipe import Recipe

QUANTISATION_WINDOWS = 512

_BACKEND = '''"""Triton's entry point."""

from madstream.models.backend import TritonPythonModel

__all__ = ["TritonPythonModel"]
'''
# ONNX Runtime wants the small tensors that decide shapes inside the graph.
_LARGEST_INLINE_BYTES = 1024


class _Served(nn.Module):
    def __init__(self, network: MadNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(ids).probabilities()  # type: ignore[no-any-return]


def export(
    network: MadNetwork,
    tokenizer: PostTokenizer,
    calibration: Sequence[Sequence[int]],
    recipe: Recipe,
    folder: Path,
) -> Version:
    """Quantise `network` on the calibration windows, and write every file of a version."""
    folder.mkdir(parents=True, exist_ok=True)
    network.encoder.config.to_json_file(folder / layout.ENCODER)
    tokenizer.tokenizer.save(str(folder / layout.TOKENIZER), pretty=False)
    (folder / layout.BACKEND).write_text(_BACKEND, "utf-8")

    quantised = quantise(network, calibration, recipe.word_bits)
    weights = {name: value.contiguous() for name, value in quantised.state_dict().items()}
    (folder / layout.WEIGHTS).write_bytes(save(weights))
    quantised.encoder.set_attn_implementation("eager")  # SDPA exports with checks for masked rows
    longest = max(calibration, key=len)
    write_graph(_Served(quantised), longest, ["post", "toxic"], folder / layout.GRAPH)

    Manifest(
        heads=network.heads,
        languages=recipe.languages,
        word_bits=recipe.word_bits,
        preparation=tokenizer.preparation,
        windowing=recipe.windowing,
        thresholds=recipe.thresholds or Thresholds(),
        recipe=recipe.model_dump(mode="json", exclude_defaults=True),
        checksums=layout.checksums(folder, layout.FILES),
    ).write(folder)
    return Version.open(folder)


def write_graph(module: nn.Module, window: Sequence[int], outputs: list[str], path: Path) -> None:
    """Write a graph that reads its tensors from the safetensors files beside it."""
    graph = _trace(module, window, outputs)
    for weights in path.parent.glob("*.safetensors"):
        _point_at_weights(graph, weights)
    path.write_bytes(graph.SerializeToString())


def _trace(module: nn.Module, window: Sequence[int], outputs: list[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            (torch.tensor([window, window]),),
            input_names=["ids"],
            output_names=outputs,
            dynamic_shapes=({0: "windows", 1: "tokens"},),
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes each node's stack trace, with the paths of the machine that trained it.
    graph = model.graph
    for part in [
        graph,
        *graph.node,
        *graph.initializer,
        *graph.value_info,
        *graph.input,
        *graph.output,
    ]:
        part.ClearField("metadata_props")
    return model


def _point_at_weights(model: onnx.ModelProto, path: Path) -> None:
    weights = path.read_bytes()
    data_start = 8 + int.from_bytes(weights[:8], "little")
    offsets = {}
    for entry in json.loads(weights[8:data_start]).values():
        start, end = (data_start + offset for offset in entry["data_offsets"])
        offsets[hashlib.sha256(weights[start:end]).digest()] = start
    for tensor in model.graph.initializer:
        size, offset = len(tensor.raw_data), offsets.get(hashlib.sha256(tensor.raw_data).digest())
        if offset is not None and size > _LARGEST_INLINE_BYTES:
            onnx.external_data_helper.set_external_data(tensor, path.name, offset, size)
            tensor.ClearField("raw_data")
