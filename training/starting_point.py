"""The network and tokenizer that a recipe starts from."""

import os
import re
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel

from madstream.models.errors import MadstreamError
from madstream.models.network import MadNetwork
from madstream.models.verdict import MODEL_NAME
from madstream.models.version import MANIFEST, Version, bundled_repository
from madstream.models.weights import load_network
from madstream.training.hardware import best_device
from madstream.training.parallel import publish
from madstream.training.recipe import Recipe

_FIRST_LAYERS = re.compile(r"(.+):([1-9]\d*)")


def starting_point(recipe: Recipe) -> tuple[MadNetwork, Tokenizer]:
    """Load a version, with those of its heads that the recipe has, or a Hugging Face encoder."""
    torch.manual_seed(recipe.seed)  # for the new heads
    path = (
        bundled_repository() if recipe.encoder == "bundled" else Path(recipe.encoder).expanduser()
    )
    if (path / MANIFEST).exists() or (path / MODEL_NAME).is_dir():
        version = Version.open(path)
        stored, tokenizer = load_network(version), version.tokenizer().tokenizer
        network = MadNetwork(stored.encoder, recipe.details, recipe.exits)
        network.load_state_dict(stored.state_dict(), strict=False)
    else:
        encoder = pretrained(AutoModel, recipe.encoder, dtype=torch.float32)
        tokenizer = pretrained(AutoTokenizer, recipe.encoder).backend_tokenizer
        network = MadNetwork(encoder, recipe.details, recipe.exits)

    config = network.encoder.config
    room = room_in(network.encoder, recipe.windowing.size)
    if recipe.windowing.size > room:
        raise MadstreamError(
            f"{recipe.encoder} has too few positions: set windowing.size to {room} or less"
        )
    if any(layer >= config.num_hidden_layers for layer in recipe.exits):
        raise MadstreamError(
            f"{recipe.encoder} has {config.num_hidden_layers} layers: put exits before the last"
        )
    choose_attention(network.encoder)
    for part in network.encoder.modules():
        if isinstance(part, nn.Dropout) and recipe.dropout is not None:
            part.p = recipe.dropout
    return network, tokenizer


def pretrained(kind: Any, name: str, **options: Any) -> Any:
    """Load one of transformers' automatic classes by name, or from a folder.

    NAME:N keeps only an encoder's first N layers.
    """
    cut = None if Path(name).expanduser().exists() else _FIRST_LAYERS.fullmatch(name)
    source = os.path.expanduser(cut[1] if cut else name)
    try:
        if cut and kind is not AutoTokenizer:
            options["config"] = _first_layers(AutoConfig.from_pretrained(source), int(cut[2]))
        return kind.from_pretrained(source, **options)
    except (OSError, ValueError) as error:
        raise MadstreamError(
            f"cannot load the encoder {name!r} ({str(error).splitlines()[0]}): "
            "give a Hugging Face name, its folder, or a version folder"
        ) from None


def _first_layers(config: Any, count: int) -> Any:
    if count > config.num_hidden_layers:
        raise ValueError(f"it has only {config.num_hidden_layers} layers")
    config.num_hidden_layers = count
    if hasattr(config, "layer_types"):  # ModernBERT's kinds of attention
        config.layer_types = config.layer_types[:count]
    return config


def save_encoder(encoder: PreTrainedModel, origin: str, folder: Path) -> None:
    """Write a Hugging Face folder, with the tokenizer of `origin` as it was published."""

    def write(draft: Path) -> None:
        encoder.save_pretrained(draft)
        pretrained(AutoTokenizer, origin).save_pretrained(draft)

    publish(folder, write)


def room_in(encoder: PreTrainedModel, wanted: int) -> int:
    """Return how many of `wanted` tokens of a post the encoder has positions for."""
    # RoBERTa spends two positions on padding, and every encoder two on special tokens.
    return min(wanted, getattr(encoder.config, "max_position_embeddings", wanted + 4) - 4)


def choose_attention(encoder: PreTrainedModel) -> None:
    if best_device().type == "cpu":
        # The fused kernel's backward pass takes a third of a step there.
        encoder.set_attn_implementation("eager")
