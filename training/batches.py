"""Turn examples into padded batches of tensors."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from madstream.models.network import UNLABELLED
from madstream.models.verdict import LABELS
from madstream.models.windows import PostTokenizer
from madstream.training.corpus import NORMAL, UNKNOWN, Example

# Batches are cut from shuffled pools sorted by length: little padding, and still mixed.
_BATCHES_A_POOL = 50


class Row(NamedTuple):
    """One window with its targets, as `mad_loss` takes them."""

    ids: list[int]
    allowed: list[bool]
    toxic: list[int]


class Batch(NamedTuple):
    ids: Tensor
    mask: Tensor
    allowed: Tensor
    toxic: Tensor


def rows_of(example: Example, tokenizer: PostTokenizer) -> Iterator[Row]:
    """Yield a row for each window. A window that may not hold the abuse has no post label."""
    post = tokenizer(example.text)
    toxic = [UNLABELLED] * len(post.encoding)
    if example.spans is not None:
        for index, offsets in enumerate(post.encoding.offsets):
            if offsets[0] < offsets[1]:
                start, end = post.prepared.original_range(*offsets)
                toxic[index] = int(any(a < end and start < b for a, b in example.spans))
    for window in post.windows:
        targets = [UNLABELLED] * len(tokenizer.prefix) + toxic[window.start : window.end]
        targets += [UNLABELLED] * (len(window.ids) - len(targets))
        known = len(post.windows) == 1 or example.labels == NORMAL or 1 in targets
        labels = example.labels if known else UNKNOWN
        yield Row(window.ids, [label in labels for label in LABELS], targets)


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


def collate(rows: Sequence[Row], pad_id: int, device: torch.device) -> Batch:
    def padded(lists: list[list[int]], value: int) -> Tensor:
        tensors = [torch.tensor(values) for values in lists]
        return pad_sequence(tensors, batch_first=True, padding_value=value).to(device)

    return Batch(
        ids=padded([row.ids for row in rows], pad_id),
        mask=padded([[1] * len(row.ids) for row in rows], 0),
        allowed=torch.tensor([row.allowed for row in rows], device=device),
        toxic=padded([row.toxic for row in rows], UNLABELLED),
    )
