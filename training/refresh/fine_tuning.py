"""Teach one encoder what moderators decided, while it rehearses what it knew."""

import random
import shutil
from collections.abc import Iterator, Sequence
from math import exp
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from madstream.messages.errors import MadstreamError
from madstream.models.heads import Heads
from madstream.models.network import Logits, MadNetwork
from madstream.models.text.windows import PostTokenizer
from madstream.models.version import WORDS, Version
from madstream.training.corpora.corpus import HATE, LABELS, NORMAL, OFFENSIVE, Example
from madstream.training.export.screening import add_screen
from madstream.training.export.version_folder import QUANTISATION_WINDOWS, export
from madstream.training.fitting.batches import Batch, Row, row_of, rows_of, shuffle_into_batches
from madstream.training.fitting.calibration import calibrate
from madstream.training.fitting.hardware import best_device, fast_arithmetic
from madstream.training.fitting.inference import read_windows
from madstream.training.fitting.objective import MultiTask
from madstream.training.fitting.starting_point import starting_point
from madstream.training.fitting.trainer import fit
from madstream.training.recipe import Recipe, Screening
from madstream.training.refresh.rehearsal import rehearsal_texts
from madstream.training.refresh.telling_words import surely_misjudged
from madstream.training.synthesis.augmentation import window_characters
from madstream.training.synthesis.lessons import Lesson, firm_lesson

# A word's embedding moves only the posts that hold the word, and a layer moves them all. So the
# embeddings of telling words learn fast, and the layers only as far as there are reviews to go by.
_SCHEDULE = {"epochs": 4, "embedding_rate": 1e-2, "weight_decay": 0, "dropout": 0, "beta": 2}
_LAYER_RATE_A_REVIEW, _HIGHEST_LAYER_RATE = 1e-9, 1e-5
# A rude word that passes in some posts is still abuse in most. A policy can allow it outright.
_TRUST_IN_RUDE_WORDS = 0.25
_REHEARSED_A_REVIEW = 10
_MOST_REHEARSED = 24_000
_TRAFFIC_SHARE = 0.25
_CALIBRATING_SHARE = 0.15  # of the rehearsal
_REVIEWS_SAY = 0.05  # in calibration, since they are not a fair sample of the traffic
_WINDOWS_A_REVIEW = 4
_SCREENING = Screening(epochs=2, batch_size=64, learning_rate=3e-4, checkpoint_steps=10**9)


def fine_tune(
    live: Version,
    reviews: Sequence[Example],
    held_out: Sequence[Example],
    traffic: Sequence[str],
    out: Path,
) -> Version:
    """Write `out/version`. `held_out` only calibrates it; `traffic` is unreviewed posts, if any.

    Its words have 8 bits whatever `live` has, since 4 would round away what they learn.
    """
    manifest, rng = live.manifest, random.Random(0)
    recipe = Recipe.model_validate(
        _SCHEDULE
        | manifest.model_dump(include={"windowing", "thresholds", "languages"})
        | {"harms": manifest.heads.harms}
        | {"details": bool(manifest.heads.targets), "categories": manifest.heads.categories}
        | {"encoder": str(live.folder), "corpora": ["reviews"], "checkpoint_steps": 10**9}
        | {"learning_rate": min(_HIGHEST_LAYER_RATE, _LAYER_RATE_A_REVIEW * len(reviews))}
    )
    if recipe.heads != manifest.heads:
        raise MadstreamError(
            f"{live.folder} has other labels or targets than reviews: train it anew"
        )
    network, tokenizer = starting_point(recipe)[0], live.tokenizer()
    longest = window_characters(manifest.windowing.size)

    pairs = list(zip(reviews, _worst_windows(network, tokenizer, reviews), strict=True))
    taught = [
        row for review, read in pairs for row in _corrected(review, read, tokenizer, manifest.heads)
    ]
    texts: tuple[list[str], list[str]] = [], []  # where the version agrees, and where it errs
    for review, (worst, *_) in pairs:
        flags = 1 - exp(worst.logits[0]) >= manifest.thresholds.post
        texts[flags == (review.labels == NORMAL)].append(review.text[:longest])

    count = min(_MOST_REHEARSED, _REHEARSED_A_REVIEW * len(reviews))
    real = [text[:longest] for text in traffic[: int(_TRAFFIC_SHARE * count)]]
    mixed = real + rehearsal_texts(
        count - len(real), texts[0] + real, texts[1], tokenizer, manifest.languages, rng
    )
    rng.shuffle(mixed)
    windows = [tokenizer.first_window(text) for text in mixed]
    rehearsed = _read(network, windows)
    kept = int(_CALIBRATING_SHARE * count)

    def epoch(number: int) -> list[Batch]:
        rows = taught + rehearsed[kept + number :: recipe.epochs]
        return shuffle_into_batches(rows, recipe, number)

    words = network.encoder.get_input_embeddings().get_parameter("weight")
    trust = _trust([(review, read[0]) for review, read in pairs], tokenizer, len(words))
    movable = trust > 0
    words.register_hook(lambda gradient: gradient * movable.to(gradient))  # type: ignore[no-untyped-call]
    before = words.detach().cpu().clone()
    objective = MultiTask(network, recipe)
    fit(objective, epoch, recipe, out / "refresh.pt", recipe.identity())
    words.data = before.lerp(words.data, trust)  # each keeps the share of its move that is proven

    weighted = [(firm_lesson(example), _REVIEWS_SAY / len(held_out)) for example in held_out]
    for text, row in zip(mixed, rehearsed[:kept], strict=False):
        weighted += _as_lessons(text, row, (1 - _REVIEWS_SAY) / kept)
    lessons, weights = zip(*weighted, strict=True)
    calibrate(objective, lessons, weights, tokenizer)

    sample = rng.sample(taught + rehearsed, min(count, QUANTISATION_WINDOWS))
    named = recipe.model_copy(update={"encoder": f"version {live.id.version}"})
    draft = export(network, tokenizer, [row.ids for row in sample], named, out / "version")
    draft = draft.amended(shifts=manifest.shifts)
    if WORDS in manifest.files:
        shutil.copyfile(live.folder / WORDS, draft.folder / WORDS)
        draft = draft.including(WORDS)
    if not manifest.has_screen:
        return draft
    unseen = [tokenizer.first_window(example.text) for example in held_out] + windows[:kept]
    seen = [list(row.ids) for row in taught] * recipe.epochs + windows[kept:]
    return add_screen(draft, seen, {"held out": unseen}, _SCREENING, out / "screen.pt", live)


def _trust(pairs: Sequence[tuple[Example, Row]], tokenizer: PostTokenizer, size: int) -> Tensor:
    """Return a column with how much the reviews have to say of each token, on abuse or on hate."""
    trust = np.zeros(size)
    for label in ("normal", "hate"):
        at = LABELS.index(label)
        decided = [(e, row) for e, row in pairs if label not in e.labels or len(e.labels) == 1]
        if decided:
            errors = [(label in e.labels) - exp(row.logits[at]) for e, row in decided]
            trust = np.maximum(
                trust, surely_misjudged([set(row.ids) for _, row in decided], errors, size)
            )
    rude = tokenizer.tokenizer.encode_batch(
        list(tokenizer.preparation.rude_words), add_special_tokens=False
    )
    trust[[word.ids[0] for word in rude if len(word) == 1]] *= _TRUST_IN_RUDE_WORDS
    # These stand in posts of every kind.
    trust[
        tokenizer.first_window(f"{tokenizer.preparation.handle} {tokenizer.preparation.link}")
    ] = 0
    return torch.from_numpy(trust).float()[:, None]


def _corrected(
    review: Example, read: list[Row], tokenizer: PostTokenizer, heads: Heads
) -> list[Row]:
    """With no spans to say where abuse is, it is taken to be where the version came nearest."""
    lesson, names = firm_lesson(review), heads.categories
    if review.labels == NORMAL:
        return [row_of(lesson, names, row.ids) for row in read]
    if review.spans:
        rows = sorted(rows_of(lesson, tokenizer, names), key=lambda row: -max(row.toxic, default=0))
        return rows[:_WINDOWS_A_REVIEW]
    return [row_of(lesson, names, read[0].ids, read[0].toxic)]


def _worst_windows(
    network: MadNetwork, tokenizer: PostTokenizer, reviews: Sequence[Example]
) -> Iterator[list[Row]]:
    windows = [
        [window.ids for window in tokenizer(review.text).windows] or [tokenizer.first_window("")]
        for review in reviews
    ]
    rows = iter(_read(network, [ids for post in windows for ids in post]))
    for post in windows:
        yield sorted((next(rows) for _ in post), key=lambda row: row.logits[0])[:_WINDOWS_A_REVIEW]


def _read(network: MadNetwork, windows: Sequence[list[int]]) -> list[Row]:
    """Return a row for each window that teaches every head what it says now."""

    def rows(logits: Logits) -> Iterator[Row]:
        posts, tokens = logits.probabilities()
        labels, categories, targets = (posts[:, part] for part in network.heads.columns)
        # A normal post has no target, so a post teaches one as far as it is abusive.
        columns = tokens, labels.clamp(min=1e-9).log(), categories, targets * (1 - labels[:, :1])
        for toxic, logs, kinds, target in zip(*(one.tolist() for one in columns), strict=True):
            row = Row((), toxic, logits=logs, categories=kinds)
            yield row._replace(target=target) if target else row

    with fast_arithmetic(device := best_device()):
        read = read_windows(network, windows, device, rows)
    return [row._replace(ids=ids) for row, ids in zip(read, windows, strict=True)]


def _as_lessons(text: str, row: Row, weight: float) -> list[tuple[Lesson, float]]:
    """Two weighted lessons that together teach the row's three probabilities."""
    _, offensive, hate = map(exp, row.logits)
    abuse = min(1, offensive + hate)
    return [
        (Lesson(text, labels, abuse), weight * share / (offensive + hate))
        for labels, share in [(OFFENSIVE, offensive), (HATE, hate)]
    ]
