"""Lessons from a larger MAD model, on the training texts and on variations of them."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch

from madstream.messages.errors import MadstreamError
from madstream.models.heads import Heads
from madstream.models.text.windows import PostTokenizer
from madstream.training.corpora.corpus import UNKNOWN
from madstream.training.fitting.calibration import fit_mix, weighed
from madstream.training.fitting.hardware import ahead
from madstream.training.fitting.mixture import Mixture
from madstream.training.fitting.objective import MultiTask
from madstream.training.fitting.teachers.readings import Readings, readings_of
from madstream.training.recipe import Distillation, Recipe
from madstream.training.synthesis.augmentation import window_characters
from madstream.training.synthesis.lessons import Lesson
from madstream.training.synthesis.templates import generate
from madstream.training.synthesis.variation import Neighbours, vary

_GENERATED = "(generated)"


class Taught:
    """The teacher's lessons. There are millions, so each is made when it is drawn."""

    def __init__(self, texts: list[str], readings: Readings, heads: Heads) -> None:
        """`readings.posts` holds the calibrated logits of the labels."""
        self._texts, self._readings, self._names = texts, readings, heads.categories
        self._first_marks = readings.marks[:, 0].searchsorted(np.arange(len(texts) + 1))
        details = torch.from_numpy(readings.categories_and_targets)
        abusive = 1 - torch.from_numpy(readings.posts).softmax(1)[:, :1]
        self._categories = details[:, : len(self._names)].sigmoid().numpy()
        # A normal post has no target, so a post teaches one as far as it is abusive.
        self._targets = (details[:, len(self._names) :].softmax(1) * abusive).numpy()

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, at: int) -> Lesson:
        marks = self._readings.marks[self._first_marks[at] : self._first_marks[at + 1]].tolist()
        return Lesson(
            self._texts[at],
            UNKNOWN,
            logits=tuple(self._readings.posts[at].tolist()),
            spans=tuple((start, end) for _, start, end, _ in marks) or None,
            span_scores=tuple(percent / 100 for *_, percent in marks),
            target=tuple(self._targets[at].tolist()),
            categories=dict(zip(self._names, self._categories[at].tolist(), strict=True)),
        )


def distil(
    recipe: Recipe,
    stage: Distillation,
    mixture: Mixture,
    neighbours: Neighbours,
    teacher: Callable[[], tuple[MultiTask, PostTokenizer]],
    folder: Path,
) -> Taught:
    """Have the teacher read each corpus and its varied copies, and calibrate what it says."""
    longest = window_characters(recipe.windowing.size)
    originals = {
        name: [_cut(example.text, longest) for example in mixture.examples[name]]
        for name in stage.copies
    }
    if empty := [name for name, texts in originals.items() if not texts]:
        raise MadstreamError(f"{', '.join(empty)} has no training text: take it out of `copies`")
    copies = [(name, copy) for name, count in stage.copies.items() for copy in range(1 + count)]
    made_up = generate(stage.generated_posts, random.Random(recipe.seed), recipe.languages)
    originals[_GENERATED] = [example.text for example in made_up]
    copies.append((_GENERATED, 1))  # only varied, since the templates have labels of their own
    shards = list(filter(None, ahead(partial(_copy, originals, mixture, neighbours), copies)))
    dev, shares = weighed(mixture.dev, stage.calibration)
    *readings, of_dev = readings_of(
        [*shards, [lesson.text for lesson in dev] or [""]],
        teacher,
        recipe.of_teacher().identity(),
        folder,
    )

    mix = fit_mix(torch.from_numpy(of_dev.posts), dev, shares)
    posts = [mix(torch.from_numpy(each.posts)).numpy() for each in readings]
    for each, first in zip(readings, accumulate(map(len, shards), initial=0), strict=False):
        each.marks[:, 0] += first
    whole = Readings(
        np.concatenate(posts),
        np.concatenate([each.categories_and_targets for each in readings]),
        np.concatenate([each.marks for each in readings]),
    )
    return Taught([text for texts in shards for text in texts], whole, recipe.heads)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest].rsplit(" ", 1)[0]


def _copy(
    originals: Mapping[str, Sequence[str]],
    mixture: Mixture,
    neighbours: Neighbours,
    which: tuple[str, int],
) -> list[str]:
    """Return a corpus's texts as they are, for copy 0, or else each one varied."""
    name, copy = which
    texts, rng = originals[name], random.Random(f"{name} {copy}")
    if not copy:
        return list(texts)
    varied = (vary(text, texts, neighbours, rng) for text in texts)
    return [text for text in varied if text and mixture.is_free(text)]
