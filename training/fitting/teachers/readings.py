"""What a trained MAD model says of texts, with every head, kept on disk."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from madstream.models.text.windows import PostTokenizer
from madstream.training.fitting.batches import Batch, Row, collate, tensors_of, token_ranges
from madstream.training.fitting.hardware import ahead, best_device, fast_arithmetic
from madstream.training.fitting.objective import MultiTask

_STEPS_A_LOGIT = 8  # logits are stored in a byte
_FAINTEST_MARK = 0.03
# The token head learns only from abusive posts, and says nothing true of plainly normal ones.
_LEAST_ABUSE_TO_MARK = 0.1
_ROWS_A_BATCH = {"cuda": 512, "cpu": 16}

# A batch, the numbers of its texts, and where each of its tokens lies in its text.
_Located = tuple[Batch, NDArray[np.int64], NDArray[np.int32]]


class Readings(NamedTuple):
    """A model's view of the first window of each of some texts."""

    posts: NDArray[np.float32]  # [texts, logits of `MultiTask.post_heads`]
    categories_and_targets: NDArray[np.float32]  # [texts, their logits]
    marks: NDArray[np.int32]  # [toxic tokens, (text, start, end, percent)], in order of text


def readings_of(
    shards: Sequence[Sequence[str]],
    teacher: Callable[[], tuple[MultiTask, PostTokenizer]],
    settings: str,
    folder: Path,
) -> list[Readings]:
    """Return each shard's readings. `teacher` is called only if `folder` lacks some of them."""
    folder.mkdir(exist_ok=True)
    keys = (hashlib.sha256(json.dumps([settings, texts]).encode()) for texts in shards)
    paths = [folder / f"{key.hexdigest()[:16]}.npz" for key in keys]
    if missing := {p: texts for p, texts in zip(paths, shards, strict=True) if not p.exists()}:
        objective, tokenizer = teacher()
        device = best_device()
        objective.to(device).eval()
        located = ahead(
            partial(_locate, tokenizer, _ROWS_A_BATCH[device.type]), [*missing.values()]
        )
        for path, batches in zip(tqdm(missing, "reading", unit="shard"), located, strict=True):
            _write(_read(objective, batches, device), path)
        objective.cpu()
    return list(map(_load, paths))


def _locate(tokenizer: PostTokenizer, size: int, texts: Sequence[str]) -> list[_Located]:
    empty, before = tokenizer.first_window(""), len(tokenizer.prefix)
    rows, ranges = [], []
    for text in texts:
        post = tokenizer(text)
        rows.append(Row(post.windows[0].ids if post.windows else empty))
        ranges.append(np.array(token_ranges(post)[: len(rows[-1].ids) - len(empty)]).reshape(-1, 2))
    order = np.argsort([len(row.ids) for row in rows])
    located = []
    for numbers in np.split(order, range(size, len(order), size)):
        batch = collate([rows[number] for number in numbers])
        places = np.zeros((*batch["ids"].shape, 2), np.int32)
        for line, number in zip(places, numbers, strict=True):
            line[before : before + len(ranges[number])] = ranges[number]
        located.append((batch, numbers, places))
    return located


@torch.no_grad()
def _read(objective: MultiTask, batches: list[_Located], device: torch.device) -> Readings:
    network, (weight, bias) = objective.network, objective.post_heads()
    posts, details, marks = [], [], []
    with fast_arithmetic(device):
        for batch, numbers, places in batches:
            inputs = tensors_of(batch, device, network.encoder.config.pad_token_id)
            logits = network(inputs["ids"], inputs["mask"])
            labels, toxic = (part.cpu().numpy() for part in logits.probabilities())
            posts.append(torch.nn.functional.linear(logits.summary, weight, bias))
            details.append(torch.cat([logits.categories, logits.targets], 1))
            marked = (toxic >= _FAINTEST_MARK) & (places[..., 0] < places[..., 1])
            marked &= labels[:, :1] <= 1 - _LEAST_ABUSE_TO_MARK
            percent = (100 * toxic[marked]).round()
            marks.append(np.column_stack([numbers[marked.nonzero()[0]], places[marked], percent]))
    back = np.argsort(np.concatenate([numbers for _, numbers, _ in batches]))
    found = np.concatenate(marks).astype(np.int32)
    return Readings(
        torch.cat(posts).float().cpu().numpy()[back],
        torch.cat(details).float().cpu().numpy()[back],
        found[np.argsort(found[:, 0], kind="stable")],
    )


def _write(readings: Readings, path: Path) -> None:
    posts, details = ((_STEPS_A_LOGIT * each).round().clip(-127, 127) for each in readings[:2])
    with (draft := path.with_suffix(".partial")).open("wb") as file:
        # Columns compress better than rows.
        columns = posts.astype(np.int8), details.astype(np.int8), readings.marks
        np.savez_compressed(file, *(np.asfortranarray(each) for each in columns))
    draft.replace(path)


def _load(path: Path) -> Readings:
    with np.load(path) as stored:
        posts, details, marks = stored.values()
    posts, details = (each.astype(np.float32) / _STEPS_A_LOGIT for each in (posts, details))
    return Readings(posts, details, marks)
