"""The network and tokenizer that a recipe starts from."""

from typing import Any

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
        network = MadNetwork(stored.encoder, recipe.heads)
        _take_heads(network, stored)
    else:
        encoder = pretrained(AutoModel, recipe.encoder, dtype=torch.float32)
        tokenizer = pretrained(AutoTokenizer, recipe.encoder).backend_tokenizer
        network = MadNetwork(encoder, recipe.heads)

    room = room_in(network.encoder, recipe.windowing.size)
    if recipe.windowing.size > room:
        raise MadstreamError(
            f"{recipe.encoder} has too few positions: set windowing.size to {room} or less"
        )
    choose_attention(network.encoder)
    for part in network.encoder.modules():
        if isinstance(part, nn.Dropout) and recipe.dropout is not None:
            part.p = recipe.dropout
    return network, tokenizer


@torch.no_grad()
def _take_heads(network: MadNetwork, stored: MadNetwork) -> None:
    """Each label, category and target that both have by one name starts as it is stored."""

    def outputs(of: MadNetwork) -> dict[tuple[str, str], tuple[Any, int]]:
        heads = of.heads
        more = [("category", n) for n in heads.categories] + [("target", n) for n in heads.targets]
        labels = {("label", name): (of.post_head, at) for at, name in enumerate(heads.labels)}
        return labels | {name: (of.detail_head, at) for at, name in enumerate(more)}

    network.token_head = stored.token_head
    new, old = outputs(network), outputs(stored)
    for name in new.keys() & old.keys():
        (head, row), (source, source_row) = new[name], old[name]
        head.weight[row], head.bias[row] = source.weight[source_row], source.bias[source_row]


def inherited_rude_words(recipe: Recipe) -> tuple[str, ...]:
    """Return those of the version that the recipe starts from, if it starts from one."""
    path, _ = place_of(recipe.encoder)
    return Version.open(path).manifest.preparation.rude_words if is_version(path) else ()
