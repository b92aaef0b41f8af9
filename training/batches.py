"""Turn lessons into rows of token ids, and rows into padded batches."""

import random
from collections.abc import Iterator, Sequence
from math import nan
from typing import NamedTuple

import torch
from torch import Tensor

from madstream.models.network import UNLABELLED
from madstream.models.verdict import CATEGORIES, LABELS, TARGETS
from madstream.models.windows import PostTokenizer
from madstream.training.corpus import Labels
from madstream.training.lessons import Lesson

# Batches are cut from shuffled pools sorted by length: little padding, and still mixed.
_BATCHES_A_POOL = 50
_ANY_LABEL = (True,) * len(LABELS)
_NO_CATEGORIES = (nan,) * len(CATEGORIES)


class Row(NamedTuple):
    """One window with a lesson's targets as numbers. NaN and UNLABELLED teach nothing."""

    ids: list[int]
    toxic: Sequence[int] = ()
    allowed: tuple[bool, ...] = _ANY_LABEL
    chance: float = nan
    target: int = UNLABELLED
    categories: tuple[float, ...] = _NO_CATEGORIES
    toxicity: float = nan
    corpus: str | None = None
    given: tuple[bool, ...] = _ANY_LABEL


def rows_of(lesson: Lesson, tokenizer: PostTokenizer) -> Iterator[Row]:
    """Yield a row for each window; one that may not hold the abuse has only its tokens' targets.

    With no spans to say where the abuse is, the first window stands for the post.
    """
    post = tokenizer(lesson.text)
    toxic = [0] * len(post.encoding)
    for index, offsets in enumerate(post.encoding.offsets if lesson.spans else ()):
        if offsets[0] < offsets[1]:
            start, end = post.prepared.original_range(*offsets)
            toxic[index] = int(any(a < end and start < b for a, b in lesson.spans or ()))
    for window in post.windows[:1] if lesson.spans is None else post.windows:
        targets = []
        if lesson.spans is not None:
            targets = [UNLABELLED] * len(tokenizer.prefix) + toxic[window.start : window.end]
        if targets and len(post.windows) > 1 and 1 not in targets and lesson.abusiveness != 0:
            yield Row(window.ids, targets)
            continue
        yield Row(
            window.ids,
            targets,
            _mask(lesson.labels),
            nan if lesson.chance is None else lesson.chance,
            TARGETS.index(lesson.target) if lesson.target else UNLABELLED,
            lesson.categories or _NO_CATEGORIES,
            nan if lesson.toxicity is None else lesson.toxicity,
            lesson.corpus,
            _mask(lesson.given),
        )


def _mask(labels: Labels) -> tuple[bool, ...]:
    return tuple(label in labels for label in LABELS)


def shuffle_into_batches(rows: Sequence[Row], size: int, rng: random.Random) -> list[list[Row]]:
    """Return one epoch: every row once, in batches of similar length."""
    shuffled = rng.sample(rows, len(rows))
    batches = []
    for start in range(0, len(shuffled), size * _BATCHES_A_POOL):
        pool = sorted(
            shuffled[start : start + size * _BATCHES_A_POOL], key=lambda row: len(row.ids)
        )
        batches += [pool[index : index + size] for index in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches


def padded(lists: Sequence[Sequence[int]], width: int, value: int, device: torch.device) -> Tensor:
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in lists], device=device)


def inputs_of(rows: Sequence[Row], pad_id: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the padded ids, and the mask of those that are not padding."""
    width = max(len(row.ids) for row in rows)
    ids = padded([row.ids for row in rows], width, -1, device)
    return ids.masked_fill(ids < 0, pad_id), (ids >= 0).long()


def column(rows: Sequence[Row], name: str, device: torch.device) -> Tensor:
    return torch.tensor([getattr(row, name) for row in rows], device=device)
