"""Take a recipe to a version folder: mix, distil, adapt, fit, calibrate, export, screen."""

import json
import random
from functools import cache, partial
from itertools import chain
from pathlib import Path

import torch
from tokenizers import Tokenizer

from madstream.messages.errors import MadstreamError
from madstream.models.moderator import Moderator
from madstream.models.network import MadNetwork
from madstream.models.text.preparation import Preparation, prepare
from madstream.models.text.windows import PostTokenizer
from madstream.models.version import SECOND, SECOND_MANIFEST, WORDS, Version
from madstream.training.evaluation.splits import evaluate
from madstream.training.export.screening import add_screen, screening_texts
from madstream.training.export.thresholds import choose_shifts, choose_thresholds
from madstream.training.export.version_folder import QUANTISATION_WINDOWS, export
from madstream.training.export.word_lists import telling_words
from madstream.training.fitting import parallel
from madstream.training.fitting.adaptation import adapt
from madstream.training.fitting.batches import Batch, rows_of, shuffle_into_batches
from madstream.training.fitting.calibration import calibrate, calibrate_harms, weighed
from madstream.training.fitting.early_stopping import watched
from madstream.training.fitting.mixture import Lessons, Mixture
from madstream.training.fitting.objective import MultiTask
from madstream.training.fitting.starting_point import inherited_rude_words, starting_point
from madstream.training.fitting.teachers.distillation import distil
from madstream.training.fitting.trainer import fit
from madstream.training.fitting.vocabulary import add_words, keep_words, rude_words
from madstream.training.recipe import Recipe, read_recipe
from madstream.training.synthesis.lessons import firm_lesson
from madstream.training.synthesis.templates import generate
from madstream.training.synthesis.variation import neighbours_of

_SCREENED = 1000  # dev posts of each corpus, on which the screen's threshold is chosen


def train(recipe: Recipe, data: Path, out: Path) -> Version:
    """Write `out/version`, resuming from the checkpoints in `out`."""
    folder = out / "version"
    if folder.exists():
        raise MadstreamError(f"{folder} exists, and versions never change: choose another --out")
    start = starting_point(recipe)  # a bad encoder fails now, and not after the corpora are scored
    other = _second_recipe(recipe)
    out.mkdir(parents=True, exist_ok=True)
    with parallel.main_first():
        mixture = Mixture(recipe, data, out / "teacher.scores")
    if not mixture.every_lesson():
        raise MadstreamError(f"{data} has no training text outside its dev and test splits")
    objective, tokenizer = _learn(recipe, *start, mixture, out)
    parallel.go_on_alone()
    draft = _finish(_export(objective, tokenizer, recipe, mixture, out), recipe, mixture, out)
    if other:
        trained = out / SECOND / "version"
        second = Version.open(trained) if trained.exists() else train(other, data, trained.parent)
        second.copy_to(draft.folder / SECOND)
        draft = draft.including(SECOND_MANIFEST)
    dev = {name: mixture.corpora[name].dev for name in recipe.corpora}
    draft.amended(metrics=evaluate(Moderator.load(draft.folder), dev))
    return Version.open(draft.folder.rename(folder))


def _second_recipe(recipe: Recipe) -> Recipe | None:
    if not recipe.other_languages:
        return None
    other = read_recipe(recipe.other_languages)
    if other.other_languages or other.heads != recipe.heads:
        raise MadstreamError(
            f"{recipe.other_languages} must have this recipe's details, categories and harms, "
            "and no other_languages of its own"
        )
    return other


def _export(
    objective: MultiTask, tokenizer: PostTokenizer, recipe: Recipe, mixture: Mixture, out: Path
) -> Version:
    calibrate(objective, *weighed(mixture.dev, recipe.calibration), tokenizer)
    calibrate_harms(objective.network, mixture.harm_lessons(), tokenizer)
    lessons = mixture.every_lesson()
    sample = random.Random(recipe.seed).sample(lessons, min(len(lessons), QUANTISATION_WINDOWS))
    windows = [tokenizer.first_window(lesson.text) for lesson in sample]
    draft = export(objective.network, tokenizer, windows, recipe, out / "version.partial")
    if len(recipe.languages) == 1:
        return draft
    words = json.dumps(telling_words(recipe, mixture), ensure_ascii=False, separators=(",", ":"))
    (draft.folder / WORDS).write_text(words, "utf-8")
    return draft.including(WORDS)


def _learn(
    recipe: Recipe, network: MadNetwork, words: Tokenizer, mixture: Mixture, out: Path
) -> tuple[MultiTask, PostTokenizer]:
    """Train a float model. A distillation's teacher is trained in the same way, if it is needed."""
    out.mkdir(exist_ok=True)
    taught: Lessons = ()
    if stage := recipe.distillation:
        embeddings = network.encoder.get_input_embeddings().get_parameter("weight")
        neighbours = neighbours_of(words.get_vocab(), embeddings.detach().numpy())
        teacher = cache(partial(_teacher, recipe.of_teacher(), mixture, out / "mad-teacher"))
        if parallel.team():
            teacher()  # every process takes part in its training, and then only one reads
        with parallel.main_first():
            taught = distil(recipe, stage, mixture, neighbours, teacher, out / "readings")
    tokenizer = _fit_vocabulary(recipe, mixture, network, words)
    if recipe.adaptation:
        texts = [e.text for name in recipe.adaptation.corpora for e in mixture.examples[name]]
        adapt(network.encoder, tokenizer, texts, recipe.adaptation, out / "adaptation.pt")

    torch.manual_seed(recipe.seed)
    objective = MultiTask(network, recipe)
    epoch = partial(_epoch, recipe, mixture, taught, tokenizer)
    dev = (
        row
        for number, name in enumerate(recipe.corpora)
        for example in mixture.corpora[name].dev
        for row in rows_of(firm_lesson(example, number), tokenizer, network.heads.categories)
    )
    guarded = watched(objective, dev, recipe.early_stopping, recipe)
    fit(guarded, epoch, recipe, out / "checkpoint.pt", recipe.identity())
    return objective, tokenizer


def _teacher(recipe: Recipe, mixture: Mixture, out: Path) -> tuple[MultiTask, PostTokenizer]:
    return _learn(recipe, *starting_point(recipe), mixture, out)


def _epoch(
    recipe: Recipe, mixture: Mixture, taught: Lessons, tokenizer: PostTokenizer, number: int
) -> list[Batch]:
    rude = frozenset(tokenizer.preparation.rude_words) | mixture.swear_words
    lessons = mixture.epoch(recipe, number, rude, taught)
    categories = recipe.heads.categories
    rows = [row for lesson in lessons for row in rows_of(lesson, tokenizer, categories)]
    return shuffle_into_batches(rows, recipe, number)


def _fit_vocabulary(
    recipe: Recipe, mixture: Mixture, network: MadNetwork, words: Tokenizer
) -> PostTokenizer:
    lessons = mixture.every_lesson()
    preparation = recipe.preparation
    if preparation.unmask and not preparation.rude_words:
        found = inherited_rude_words(recipe) or rude_words(lessons, mixture.swear_words)
        preparation = preparation.model_copy(update={"rude_words": found})
    plain = Preparation()
    if recipe.kept_words:
        made_up = generate(recipe.generated_posts, random.Random(recipe.seed), recipe.languages)
        posts = chain(made_up, *mixture.examples.values())
        texts = (prepare(post.text, plain).text for post in posts)
        words = keep_words(words, network.encoder, texts, recipe.kept_words)
    if recipe.new_words:
        texts = (prepare(lesson.text, plain).text for lesson in lessons)
        words = add_words(words, network.encoder, texts, recipe.new_words)
    return PostTokenizer(words, preparation, recipe.windowing)


def _finish(draft: Version, recipe: Recipe, mixture: Mixture, out: Path) -> Version:
    """Add the thresholds, the shifts and the screen, from the int8 model that is served."""
    dev = {name: mixture.corpora[name].dev for name in recipe.corpora}
    if not recipe.thresholds:
        chosen = choose_thresholds(Moderator.load(draft.folder), dev, recipe)
        draft = draft.amended(thresholds=chosen)
        if len(recipe.languages) > 1:
            draft = draft.amended(shifts=choose_shifts(Moderator.load(draft.folder), dev, recipe))
    if stage := recipe.screen:
        window = draft.tokenizer().first_window
        texts = screening_texts(stage, mixture, recipe)
        held_out = {
            name: [window(e.text) for e in posts[:_SCREENED]] for name, posts in dev.items()
        }
        held_out["harms"] = [window(lesson.text) for lesson in mixture.harm_lessons()]
        draft = add_screen(draft, [*map(window, texts)], held_out, stage, out / "screen.pt")
    return draft
