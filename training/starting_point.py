"""The network and tokenizer that a recipe starts from."""

from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoModel, AutoTokenizer

from madstream.models.errors import MadstreamError
from madstream.models.network import MadNetwork
from madstream.models.verdict import MODEL_NAME
from madstream.models.version import MANIFEST, Version, bundled_repository
from madstream.models.weights import load_network
from madstream.training.hardware import best_device
from madstream.training.recipe import Recipe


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
        name = str(path) if path.exists() else recipe.encoder
        try:
            encoder = AutoModel.from_pretrained(name, dtype=torch.float32)
            tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
        except (OSError, ValueError) as error:
            raise MadstreamError(
                f"cannot load the encoder {name!r} ({str(error).splitlines()[0]}): "
                "give a Hugging Face name, its folder, or a version folder"
            ) from None
        network = MadNetwork(encoder, recipe.details, recipe.exits)

    config = network.encoder.config
    # RoBERTa spends two positions on padding, and every encoder two on special tokens.
    room = getattr(config, "max_position_embeddings", recipe.windowing.size + 4) - 4
    if recipe.windowing.size > room:
        raise MadstreamError(
            f"{recipe.encoder} has too few positions: set windowing.size to {room} or less"
        )
    if any(layer >= config.num_hidden_layers for layer in recipe.exits):
        raise MadstreamError(
            f"{recipe.encoder} has {config.num_hidden_layers} layers: put exits before the last"
        )
    if best_device().type == "cpu":
        # The fused kernel's backward pass takes a third of a step there.
        network.encoder.set_attn_implementation("eager")
    for part in network.encoder.modules():
        if isinstance(part, nn.Dropout) and recipe.dropout is not None:
            part.p = recipe.dropout
    return network, tokenizer
