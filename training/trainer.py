"""The one training loop. A stopped run resumes from its checkpoint to the same weights."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from madstream.models.errors import MadstreamError
from madstream.training.batches import Row, shuffle_into_batches
from madstream.training.hardware import best_device, has_bf16
from madstream.training.recipe import Schedule


def fit(
    objective: nn.Module,
    epochs: Iterable[Sequence[Row]],
    schedule: Schedule,
    checkpoint: Path,
    settings: str,
) -> None:
    """Train `objective`, which takes rows and a device to a loss, and leave it on the CPU.

    A checkpoint is resumed only if it came from the same rows and `settings`.
    """
    device = best_device()
    objective.to(device).train()
    rng = random.Random(schedule.seed)
    batches = [
        batch for rows in epochs for batch in shuffle_into_batches(rows, schedule.batch_size, rng)
    ]
    optimizer = torch.optim.AdamW(_groups(objective, schedule), fused=True)
    rates = get_linear_schedule_with_warmup(  # type: ignore[no-untyped-call]
        optimizer, round(schedule.warmup * len(batches)), len(batches)
    )
    parts = {"objective": objective, "optimizer": optimizer, "rates": rates}
    run = _fingerprint(settings, batches)

    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        if saved["run"] != run:
            raise MadstreamError(
                f"{checkpoint} comes from another recipe or other data: "
                "delete it, or choose another --out"
            )
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        done = saved["step"]

    bf16 = has_bf16(device)
    description = f"{checkpoint.stem} ({device.type}, {'bf16' if bf16 else 'fp32'})"
    progress = tqdm(
        batches[done:], description, len(batches), initial=done, mininterval=1, ncols=100, nrows=24
    )
    for step, rows in enumerate(progress, done + 1):
        # Seeding each step lets a resumed run draw the same dropout with no saved generator.
        torch.manual_seed(schedule.seed * len(batches) + step)
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            loss = objective(rows, device)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
        optimizer.step()
        rates.step()
        optimizer.zero_grad()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
        if step % schedule.checkpoint_steps == 0 or step == len(batches):
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = checkpoint.with_suffix(".partial")
            torch.save({"run": run, "step": step, **state}, partial)
            partial.replace(checkpoint)
    objective.cpu().eval()


def _groups(objective: nn.Module, schedule: Schedule) -> list[dict[str, Any]]:
    """Biases and norms do not decay, and heads may learn faster than the encoder."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in objective.named_parameters():
        is_head = "encoder" not in name.split(".")
        rate = schedule.head_rate if is_head and schedule.head_rate else schedule.learning_rate
        decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((rate, decay), []).append(parameter)
    return [
        {"params": parameters, "lr": rate, "weight_decay": decay}
        for (rate, decay), parameters in groups.items()
    ]


def _fingerprint(settings: str, batches: Sequence[Sequence[Row]]) -> str:
    digest = hashlib.sha256(settings.encode())
    for batch in batches:
        digest.update(repr(batch).encode())
    return digest.hexdigest()
