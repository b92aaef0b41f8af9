"""The one training loop. A stopped run resumes from its checkpoint to the same weights."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from madstream.messages.errors import MadstreamError
from madstream.training.fitting import parallel
from madstream.training.fitting.batches import Batch
from madstream.training.fitting.early_stopping import EarlyStopping
from madstream.training.fitting.hardware import ahead, best_device, fast_arithmetic, has_bf16
from madstream.training.recipe import Schedule

_STEPS_A_REPORT = 20  # reading the loss waits for the GPU
_WORD_EMBEDDINGS = (".word_embeddings.weight", ".tok_embeddings.weight")
_BAR = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
_progress = partial(tqdm, None, total=1, mininterval=2, ncols=100, nrows=24, bar_format=_BAR)


def fit(
    objective: nn.Module,
    epoch: Callable[[int], list[Batch]],
    schedule: Schedule,
    checkpoint: Path,
    settings: str,
) -> None:
    """Train `objective`, which takes a batch and a device to a loss, and leave it on the CPU.

    A checkpoint is resumed only if it came from the same batches and `settings`. An objective
    inside `EarlyStopping` may stop sooner, and ends with its best weights.
    """
    device = best_device()
    shared = parallel.spread(objective.to(device).train())
    watch = objective if isinstance(objective, EarlyStopping) else None
    optimizer = torch.optim.AdamW(_groups(objective, schedule), fused=True)
    seen = hashlib.sha256(settings.encode())

    def steps() -> Iterator[tuple[float, Batch]]:
        """Yield each batch with the share of the run that lies before its middle."""
        for number, batches in enumerate(ahead(epoch, range(schedule.epochs))):
            for at, batch in enumerate(batches):
                for array in batch.values():
                    seen.update(array.data)
                yield (number + (at + 0.5) / len(batches)) / schedule.epochs, batch

    def save() -> None:
        state = {"objective": objective.state_dict(), "optimizer": optimizer.state_dict()}
        parallel.publish(
            checkpoint, partial(torch.save, {"run": seen.hexdigest(), "step": step, **state})
        )

    remaining, step = steps(), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        step = sum(1 for _ in islice(remaining, saved["step"]))
        if saved["run"] != seen.hexdigest():
            raise MadstreamError(
                f"{checkpoint} comes from another recipe or other data: "
                "delete it, or choose another --out"
            )
        objective.load_state_dict(saved["objective"])
        optimizer.load_state_dict(saved["optimizer"])

    description = f"{checkpoint.stem} ({device.type}, {'bf16' if has_bf16(device) else 'fp32'})"
    with _progress(description, disable=parallel.rank() > 0) as bar:
        for share, batch in () if watch and watch.exhausted else remaining:
            step += 1
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * _rate(share, schedule.warmup)
            # Seeding each step lets a resumed run draw the same dropout with no saved generator.
            torch.manual_seed(hash((schedule.seed, step)) + parallel.rank())
            part, weight = parallel.own_part(batch)
            with fast_arithmetic(device):
                loss = shared(part, device)
            (weight * loss).backward()
            torch.nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            if step % _STEPS_A_REPORT == 1:
                bar.set_postfix(step=step, loss=f"{loss.item():.3f}", refresh=False)
            bar.update(share - bar.n)
            if watch and watch.stops_at(step, device):
                break
            if step % schedule.checkpoint_steps == 0:
                save()
    if not step:
        raise MadstreamError(f"the recipe draws no posts for {checkpoint}: raise its `passes`")
    save()
    if watch:
        watch.keep_the_best(device)
    objective.cpu().eval()


def _rate(share: float, warmup: float) -> float:
    return share / warmup if share < warmup else (1 - share) / (1 - warmup)


def _groups(objective: nn.Module, schedule: Schedule) -> list[dict[str, Any]]:
    """Biases and norms do not decay, and heads and words may learn faster than the layers."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in objective.named_parameters():
        if "encoder" not in name.split("."):
            rate = schedule.head_rate or schedule.learning_rate
        elif name.endswith(_WORD_EMBEDDINGS):
            rate = schedule.embedding_rate or schedule.learning_rate
        else:
            rate = schedule.learning_rate
        decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((rate, decay), []).append(parameter)
    return [
        {"params": parameters, "peak": rate, "weight_decay": decay}
        for (rate, decay), parameters in groups.items()
    ]
