"""Take a recipe to a version folder: mix, fit, export, measure."""

import random
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from madstream.models.errors import MadstreamError
from madstream.models.moderator import Moderator
from madstream.models.network import MadNetwork
from madstream.models.verdict import MODEL_NAME
from madstream.models.version import MANIFEST, Version, bundled_repository
from madstream.models.weights import load_network
from madstream.models.windows import PostTokenizer
from madstream.training.batches import rows_of
from madstream.training.evaluation import evaluate
from madstream.training.export import export
from madstream.training.mixture import training_examples
from madstream.training.recipe import Recipe
from madstream.training.trainer import fit

_CALIBRATION_WINDOWS = 512


def train(recipe: Recipe, data: Path, out: Path) -> Version:
    """Write `out/version`, resuming from `out/checkpoint.pt` if there is one."""
    folder = out / "version"
    if folder.exists():
        raise MadstreamError(f"{folder} exists, and versions never change: choose another --out")
    examples = training_examples(recipe, data)
    torch.manual_seed(recipe.seed)
    network, tokenizer = starting_point(recipe)
    rows = [row for example in examples for row in rows_of(example, tokenizer)]
    if not rows:
        raise MadstreamError(f"{data} has no training text outside its dev and test splits")
    out.mkdir(parents=True, exist_ok=True)
    fit(network, rows, recipe, out / "checkpoint.pt")

    sample = random.Random(recipe.seed).sample(rows, min(len(rows), _CALIBRATION_WINDOWS))
    draft = export(network, tokenizer, [row.ids for row in sample], recipe, out / "version.partial")
    metrics = evaluate(Moderator.load(draft.folder), data, "dev", recipe.corpora)
    draft.manifest.model_copy(update={"metrics": metrics}).write(draft.folder)
    return Version.open(draft.folder.rename(folder))


def starting_point(recipe: Recipe) -> tuple[MadNetwork, PostTokenizer]:
    """Load a version, heads included, or put new heads on a Hugging Face encoder."""
    path = (
        bundled_repository() if recipe.encoder == "bundled" else Path(recipe.encoder).expanduser()
    )
    if (path / MANIFEST).exists() or (path / MODEL_NAME).is_dir():
        version = Version.open(path)
        network, tokenizer = load_network(version), version.tokenizer().tokenizer
    else:
        name = str(path) if path.exists() else recipe.encoder
        try:
            network = MadNetwork(AutoModel.from_pretrained(name, dtype=torch.float32))
            tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
        except (OSError, ValueError) as error:
            raise MadstreamError(
                f"cannot load the encoder {name!r} ({str(error).splitlines()[0]}): "
                "give a Hugging Face name, its folder, or a version folder"
            ) from None
    # RoBERTa spends two positions on padding, and every encoder two on special tokens.
    room = getattr(network.encoder.config, "max_position_embeddings", recipe.windowing.size + 4) - 4
    if recipe.windowing.size > room:
        raise MadstreamError(
            f"{recipe.encoder} has too few positions: set windowing.size to {room} or less"
        )
    return network, PostTokenizer(tokenizer, recipe.preparation, recipe.windowing)
