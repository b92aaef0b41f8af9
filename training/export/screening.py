"""Give a version a screen: distil its int8 model into a network that costs a hundredth of it."""

import random
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from madstream.models import version as layout
from madstream.models.engines.cpu import CpuEngine
from madstream.models.engines.interface import PADDING, Probabilities, batch_by_length
from madstream.models.engines.screen import Screen, suspicion
from madstream.models.heads import Heads
from madstream.models.version import Version
from madstream.models.weights import EMBEDDINGS, load_network
from madstream.training.export.version_folder import write_graph
from madstream.training.fitting.batches import Batch, Row, shuffle_into_batches
from madstream.training.fitting.mixture import Mixture
from madstream.training.fitting.trainer import fit
from madstream.training.recipe import Recipe, Screening
from madstream.training.synthesis.augmentation import joined_posts
from madstream.training.synthesis.lessons import firm_lesson
from madstream.training.synthesis.templates import generate
from madstream.training.synthesis.variation import vary

Windows = Sequence[list[int]]

_WIDTH = 64
_CATEGORY_WEIGHT = 0.25
_VARIED_SHARE = 0.3  # the model is surer of its own training texts than of any that it will meet
_RUN, _POSTS_A_RUN = 7, 8  # posts end to end stand for the full windows of a long one
_FEWEST_FLAGS = 400  # in a set that bounds the threshold by itself; in fewer, one post would
_HIGHEST_THRESHOLD = 0.1


class ScreenNetwork(nn.Module):
    """The encoder's word embeddings, one convolution over three tokens, and a pooled head."""

    def __init__(self, words: nn.Embedding, heads: Heads, word_bits: int = 8) -> None:
        super().__init__()
        self.heads = heads
        self.words = EMBEDDINGS[word_bits](words.requires_grad_(False))
        self.narrow = nn.Linear(words.embedding_dim, _WIDTH)
        self.mix = nn.Linear(3 * _WIDTH, _WIDTH)
        self.pooled = nn.Linear(2 * _WIDTH, _WIDTH)
        self.head = nn.Linear(_WIDTH, len(heads.labels + heads.categories))

    def logits(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        mask = (ids != PADDING)[..., None].float()
        words = self.words(ids.clamp(min=0))
        tokens = self.narrow(functional.layer_norm(words, words.shape[-1:])) * mask
        padded = functional.pad(tokens, (0, 0, 1, 1))
        around = torch.cat([padded[:, :-2], tokens, padded[:, 2:]], -1)
        tokens = (tokens + self.mix(around.relu())).relu() * mask
        summary = torch.cat([tokens.amax(1), tokens.sum(1) / mask.sum(1)], -1)
        logits = self.head(self.pooled(summary).relu()).float()
        labels, categories, _ = self.heads.columns
        return logits[:, labels], logits[:, categories]

    def forward(self, ids: Tensor) -> Tensor:
        """A cleared window is normal, and so has no target."""
        labels, categories = self.logits(ids)
        known = [labels.softmax(-1), categories.sigmoid()][: 1 + bool(self.heads.categories)]
        return functional.pad(torch.cat(known, -1), (0, len(self.heads.targets)))


class _Imitation(nn.Module):
    def __init__(self, network: ScreenNetwork) -> None:
        super().__init__()
        self.network = network
        heads = network.heads
        weights = [1 if name in heads.harms else _CATEGORY_WEIGHT for name in heads.categories]
        self._weights = torch.tensor(weights, dtype=torch.float)

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        ids, logits, wanted = (
            torch.from_numpy(batch[name]).to(device) for name in ("ids", "logits", "categories")
        )
        labels, categories = self.network.logits(ids)
        each = functional.binary_cross_entropy_with_logits(categories, wanted, reduction="none")
        loss = functional.cross_entropy(labels, logits.softmax(-1))
        return loss + (each.mean(0) * self._weights.to(device)).sum()


def screening_texts(stage: Screening, mixture: Mixture, recipe: Recipe) -> list[str]:
    rng, texts = random.Random(stage.seed), list[str]()
    for name, count in stage.posts.items():
        pool = [example.text for example in mixture.examples[name]]
        drawn = rng.sample(pool * (1 + count // len(pool)), count) if pool else []
        texts += (vary(t, pool, {}, rng) if rng.random() < _VARIED_SHARE else t for t in drawn)
        texts += (" ".join(rng.choices(pool, k=_RUN)) for _ in drawn[::_POSTS_A_RUN])
    made_up = [
        firm_lesson(example) for example in generate(stage.generated_posts, rng, recipe.languages)
    ]
    window = recipe.windowing.size
    made_up += joined_posts(made_up + mixture.every_lesson(), stage.joined_posts, window, rng)
    return list(filter(mixture.is_free, texts + [lesson.text for lesson in made_up]))


def add_screen(
    draft: Version,
    windows: Windows,
    held_out: Mapping[str, Windows],
    stage: Screening,
    checkpoint: Path,
    earlier: Version | None = None,
) -> Version:
    """Write the screen into `draft`. From an `earlier` version's, it clears no more boldly."""
    engine = CpuEngine(draft)
    taught = _as_table(_read(engine, windows))
    labels, categories, _ = (taught[:, part] for part in draft.manifest.heads.columns)
    rows = [
        Row(ids, logits=said, categories=kinds)
        for ids, said, kinds in zip(
            windows, np.log(labels.clip(1e-9)).tolist(), categories.tolist(), strict=True
        )
    ]
    words = load_network(draft).encoder.get_input_embeddings()
    assert isinstance(words, nn.Embedding)
    torch.manual_seed(stage.seed)
    network = ScreenNetwork(words, draft.manifest.heads, draft.manifest.word_bits)
    if earlier:
        network.load_state_dict(load_file(earlier.folder / layout.SCREEN_WEIGHTS), strict=False)
    fit(
        _Imitation(network),
        lambda epoch: shuffle_into_batches(rows, stage, epoch),
        stage,
        checkpoint,
        stage.identity(),
    )
    (draft.folder / layout.SCREEN_WEIGHTS).write_bytes(save(dict(network.named_parameters())))
    write_graph(network, max(windows, key=len), ["post"], draft.folder / layout.SCREEN_GRAPH)

    highest = earlier.manifest.thresholds.screen if earlier else _HIGHEST_THRESHOLD
    threshold = min(highest, safe_threshold(_guesses(draft, engine, held_out), stage.most_lost))
    thresholds = draft.manifest.thresholds.model_copy(update={"screen": threshold})
    return draft.amended(thresholds=thresholds).including(*layout.SCREEN_FILES)


def safe_threshold(guesses: Sequence[NDArray[np.float32]], most_lost: float) -> float:
    """Return the highest that clears at most `most_lost` of the flags: of all, and of each set.

    `guesses` has, for each set, the screen's suspicion where the model flags.
    """
    pooled = np.concatenate([np.zeros(0), *guesses])
    if not len(pooled):
        return 0
    sets = [pooled, *(each for each in guesses if len(each) >= _FEWEST_FLAGS)]
    lowest = min(np.sort(each)[int(most_lost * len(each))] for each in sets)
    return int(1000 * lowest) / 1000


def _guesses(
    draft: Version, engine: CpuEngine, held_out: Mapping[str, Windows]
) -> list[NDArray[np.float32]]:
    screen, heads, guesses = Screen(draft), draft.manifest.heads, []
    for windows in filter(None, held_out.values()):
        found = suspicion(_as_table(_read(engine, windows)), heads, caution=1)
        flagged = found >= draft.manifest.thresholds.post
        guesses.append(suspicion(_as_table(screen.read(windows)), heads)[flagged])
    return guesses


def _read(engine: CpuEngine, windows: Windows) -> Iterable[tuple[list[int], Probabilities]]:
    numbers, batches = zip(*batch_by_length(enumerate(windows), engine.token_budget), strict=True)
    with ThreadPoolExecutor(engine.workers) as pool:
        return list(
            zip(numbers, (posts for posts, _ in pool.map(engine.run, batches)), strict=True)
        )


def _as_table(batches: Iterable[tuple[list[int], Probabilities]]) -> Probabilities:
    numbers, rows = zip(*batches, strict=True)
    table: Probabilities = np.concatenate(rows)
    return table[np.argsort(np.concatenate(numbers))]
