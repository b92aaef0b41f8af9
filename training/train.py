"""Take a recipe to a version folder: mix, adapt, fit, calibrate, export, measure."""

import random
from copy import deepcopy
from pathlib import Path

import torch
from tokenizers import Tokenizer
from tqdm import trange

from madstream.models.errors import MadstreamError
from madstream.models.moderator import Moderator
from madstream.models.network import MadNetwork
from madstream.models.preparation import Preparation, prepare
from madstream.models.version import Version
from madstream.models.windows import PostTokenizer
from madstream.training.adaptation import MaskedLanguage
from madstream.training.batches import Row, rows_of
from madstream.training.calibration import calibrate
from madstream.training.corpora import read_corpus
from madstream.training.evaluation import evaluate
from madstream.training.export import export
from madstream.training.mixture import Mixture
from madstream.training.objective import MultiTask
from madstream.training.recipe import Recipe
from madstream.training.starting_point import starting_point
from madstream.training.thresholds import choose_thresholds
from madstream.training.trainer import fit
from madstream.training.vocabulary import add_words, rude_words

_QUANTISATION_WINDOWS = 512
# These change no step of training, so a checkpoint outlives a change to them.
_AFTER_TRAINING = {"average_with", "calibration", "most_flagged", "thresholds", "checkpoint_steps"}


def train(recipe: Recipe, data: Path, out: Path) -> Version:
    """Write `out/version`, resuming from the checkpoints in `out`."""
    folder = out / "version"
    if folder.exists():
        raise MadstreamError(f"{folder} exists, and versions never change: choose another --out")
    torch.manual_seed(recipe.seed)
    network, words = starting_point(recipe)
    out.mkdir(parents=True, exist_ok=True)
    mixture = Mixture(recipe, data, out / "teacher.bin")
    if not any(mixture.lessons.values()):
        raise MadstreamError(f"{data} has no training text outside its dev and test splits")
    preparation, tokenizer = _fit_vocabulary(recipe, mixture, network, words)
    _adapt(recipe, mixture, network, tokenizer, out / "adaptation.pt")

    rude = frozenset(preparation.rude_words) | mixture.swear_words
    objectives = []
    for number, run in enumerate(recipe.runs()):
        epochs = [
            [row for lesson in mixture.epoch(run, at, rude) for row in rows_of(lesson, tokenizer)]
            for at in trange(run.epochs, desc="mixing", unit="epoch")
        ]
        torch.manual_seed(recipe.seed)
        objectives.append(MultiTask(deepcopy(network), run))
        checkpoint = out / (f"checkpoint-{number}.pt" if number else "checkpoint.pt")
        fit(objectives[-1], epochs, run, checkpoint, run.model_dump_json(exclude=_AFTER_TRAINING))
    objective = _average(objectives)
    dev = {name: mixture.judged(name, read_corpus(name, data).dev) for name in recipe.calibration}
    calibrate(objective, dev, recipe.calibration, tokenizer)

    rows = random.Random(recipe.seed).sample(epochs[0], min(len(epochs[0]), _QUANTISATION_WINDOWS))
    windows = [row.ids for row in rows]
    draft = export(
        objective.network, tokenizer, windows, recipe, preparation, out / "version.partial"
    )
    return Version.open(_measure(draft, recipe, data).rename(folder))


def _fit_vocabulary(
    recipe: Recipe, mixture: Mixture, network: MadNetwork, words: Tokenizer
) -> tuple[Preparation, PostTokenizer]:
    lessons = [lesson for lessons in mixture.lessons.values() for lesson in lessons]
    preparation = recipe.preparation
    if preparation.unmask and not preparation.rude_words:
        found = rude_words(lessons, mixture.swear_words)
        preparation = preparation.model_copy(update={"rude_words": found})
    if recipe.new_words:
        texts = (prepare(lesson.text, Preparation()).text for lesson in lessons)
        words = add_words(words, network.encoder, texts, recipe.new_words)
    return preparation, PostTokenizer(words, preparation, recipe.windowing)


def _adapt(
    recipe: Recipe, mixture: Mixture, network: MadNetwork, tokenizer: PostTokenizer, saved: Path
) -> None:
    if stage := recipe.adaptation:
        texts = (example.text for name in stage.corpora for example in mixture.examples(name))
        rows = [Row(window.ids) for text in texts for window in tokenizer(text).windows]
        objective = MaskedLanguage(network.encoder, tokenizer, rows)
        settings = recipe.encoder + stage.model_dump_json(exclude=_AFTER_TRAINING)
        fit(objective, [rows] * stage.epochs, stage, saved, settings)


@torch.no_grad()
def _average(objectives: list[MultiTask]) -> MultiTask:
    """Runs from one start overfit in different ways, and their mean generalises better."""
    for same in zip(*(objective.parameters() for objective in objectives), strict=True):
        same[0].copy_(torch.stack(same).mean(0))
    return objectives[0]


def _measure(draft: Version, recipe: Recipe, data: Path) -> Path:
    """Store the thresholds and the dev figures, both from the int8 model that will be served."""
    moderator = Moderator.load(draft.folder)
    thresholds = recipe.thresholds or choose_thresholds(moderator, recipe, data)
    metrics = evaluate(moderator.with_thresholds(thresholds), data, "dev", recipe.corpora)
    update = {"thresholds": thresholds, "metrics": metrics}
    draft.manifest.model_copy(update=update).write(draft.folder)
    return draft.folder
