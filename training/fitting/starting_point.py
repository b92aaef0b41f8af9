"""The network and tokenizer that a recipe starts from."""

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoModel, AutoTokenizer

from madstream.messages.errors import MadstreamError
from madstream.models.network import MadNetwork
from madstream.models.version import Version
from madstream.models.weights import load_network
from madstream.training.fitting.encoders import (
    choose_attention,
    is_version,
    place_of,
    pretrained,
    room_in,
)
from madstream.training.recipe import Recipe


def starting_point(recipe: Recipe) -> tuple[MadNetwork, Tokenizer]:
    """Load a version, with those of its heads that the recipe has, or a Hugging Face encoder."""
    torch.manual_seed(recipe.seed)  # for the new heads
    path, layers = place_of(recipe.encoder)
    if is_version(path) and not layers:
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
