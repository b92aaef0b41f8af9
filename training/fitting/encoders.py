"""Find, load and save an encoder: a Hugging Face name or folder, or a version."""

import re
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer, PreTrainedModel

from madstream.messages.errors import MadstreamError
from madstream.messages.verdict import MODEL_NAME
from madstream.models.version import MANIFEST, bundled_repository
from madstream.training.fitting.hardware import best_device
from madstream.training.fitting.parallel import publish

_FIRST_LAYERS = re.compile(r"(.+):([1-9]\d*)")


def place_of(name: str) -> tuple[Path, int | None]:
    """Return the encoder's folder, or its name as a path, and the N of NAME:N."""
    cut = None if Path(name).expanduser().exists() else _FIRST_LAYERS.fullmatch(name)
    whole, layers = (cut[1], int(cut[2])) if cut else (name, None)
    return bundled_repository() if whole == "bundled" else Path(whole).expanduser(), layers


def is_version(path: Path) -> bool:
    return (path / MANIFEST).exists() or (path / MODEL_NAME).is_dir()


def pretrained(kind: Any, name: str, **options: Any) -> Any:
    """Load one of transformers' automatic classes. NAME:N keeps only the first N layers."""
    path, layers = place_of(name)
    if is_version(path):
        raise MadstreamError(
            f"{name} is a madstream version, which cannot be cut, retrained or saved as a folder: "
            "give a Hugging Face encoder"
        )
    try:
        if layers and kind is not AutoTokenizer:
            options["config"] = _first_layers(AutoConfig.from_pretrained(str(path)), layers)
        return kind.from_pretrained(str(path), **options)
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
