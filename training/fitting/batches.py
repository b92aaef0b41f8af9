"""Turn lessons into rows of token ids, and rows into padded batches."""

import random
from collections.abc import Iterator, Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from madstream.models.engines.interface import PADDING
from madstream.models.network import UNLABELLED
from madstream.models.text.windows import PostTokenizer, TokenizedPost
from madstream.training.corpora.corpus import LABELS, TARGETS, Labels
from madstream.training.recipe import Schedule
from madstream.training.synthesis.lessons import Lesson

# Batches are cut from shuffled pools sorted by length: little padding, and still mixed.
_BATCHES_A_POOL = 50
_ANY_LABEL = (True,) * len(LABELS)
_NO_LOGITS = (nan,) * len(LABELS)
_NO_TARGET = (0.0,) * len(TARGETS)

# An array for each field of Row, and `mask`, which is 1 where `ids` is not padding.
Batch = dict[str, NDArray[Any]]
Tensors = dict[str, Tensor]


class Row(NamedTuple):
    """One window with a lesson's targets as numbers. NaN and UNLABELLED teach nothing."""

    ids: Sequence[int]
    toxic: Sequence[float] = ()
    allowed: tuple[bool, ...] = _ANY_LABEL
    chance: float = nan
    logits: Sequence[float] = _NO_LOGITS
    target: Sequence[float] = _NO_TARGET
    categories: Sequence[float] = ()  # in the order of the network's
    toxicity: float = nan
    corpus: int = UNLABELLED
    given: tuple[bool, ...] = _ANY_LABEL


def row_of(
    lesson: Lesson,
    categories: Sequence[str] = (),
    ids: Sequence[int] = (),
    toxic: Sequence[float] = (),
) -> Row:
    return Row(
        ids,
        toxic,
        _mask(lesson.labels),
        nan if lesson.chance is None else lesson.chance,
        lesson.logits or _NO_LOGITS,
        lesson.target or _NO_TARGET,
        [lesson.categories.get(name, nan) for name in categories],
        nan if lesson.toxicity is None else lesson.toxicity,
        UNLABELLED if lesson.corpus is None else lesson.corpus,
        _mask(lesson.given),
    )


def rows_of(
    lesson: Lesson, tokenizer: PostTokenizer, categories: Sequence[str] = ()
) -> Iterator[Row]:
    """Yield a row for each window; one that may not hold the abuse has only its tokens' targets.

    With no spans to say where the abuse is, the first window stands for the post.
    """
    post = tokenizer(lesson.text)
    if lesson.spans is None:
        yield from (row_of(lesson, categories, window.ids) for window in post.windows[:1])
        return
    toxic = [0.0] * len(post.encoding)
    marks = list(zip(lesson.spans, lesson.span_scores or [1.0] * len(lesson.spans), strict=True))
    for index, (start, end) in enumerate(token_ranges(post) if marks else ()):
        for (a, b), score in marks:
            if a < end and start < b and score > toxic[index]:
                toxic[index] = score
    for window in post.windows:
        targets = [UNLABELLED] * len(tokenizer.prefix) + toxic[window.start : window.end]
        elsewhere = len(post.windows) > 1 and (not marks or max(targets) < max(toxic))
        if elsewhere and lesson.abusiveness != 0:
            yield Row(window.ids, targets, categories=[nan] * len(categories))
        else:
            yield row_of(lesson, categories, window.ids, targets)


def token_ranges(post: TokenizedPost) -> list[tuple[int, int]]:
    """Return where each token lies in the original text."""
    offsets: list[tuple[int, int]] = post.encoding.offsets
    if not (post.prepared.edits or post.prepared.earlier):
        return offsets
    return [post.prepared.original_range(a, b) if a < b else (0, 0) for a, b in offsets]


def _mask(labels: Labels) -> tuple[bool, ...]:
    return tuple(label in labels for label in LABELS)


def shuffle_into_batches(rows: Sequence[Row], schedule: Schedule, epoch: int) -> list[Batch]:
    """Return one epoch: every row once, in batches of similar length."""
    size, rng = schedule.batch_size, random.Random(f"{schedule.seed} {epoch}")
    shuffled = rng.sample(rows, len(rows))
    batches = []
    for start in range(0, len(shuffled), size * _BATCHES_A_POOL):
        pool = sorted(
            shuffled[start : start + size * _BATCHES_A_POOL], key=lambda row: len(row.ids)
        )
        batches += [collate(pool[index : index + size]) for index in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches


def collate(rows: Sequence[Row]) -> Batch:
    columns = dict(zip(Row._fields, zip(*rows, strict=True), strict=True))
    shape = len(rows), max(len(row.ids) for row in rows)
    ids, toxic = np.full(shape, PADDING, np.int32), np.full(shape, UNLABELLED, np.float32)
    for padded, lists in ((ids, columns.pop("ids")), (toxic, columns.pop("toxic"))):
        for line, values in zip(padded, lists, strict=True):
            line[: len(values)] = values
    batch = {name: np.array(values) for name, values in columns.items()}
    batch = {name: a.astype(np.float32) if a.dtype == float else a for name, a in batch.items()}
    return batch | {"ids": ids, "mask": ids != PADDING, "toxic": toxic}


def tensors_of(batch: Batch, device: torch.device, pad_id: int | None = None) -> Tensors:
    arrays = batch | {"ids": np.where(batch["mask"], batch["ids"], pad_id or 0).astype(np.int64)}
    return {name: torch.from_numpy(a).to(device, non_blocking=True) for name, a in arrays.items()}
