"""The one training loop. A stopped run resumes from its checkpoint to the same weights."""

import hashlib
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from madstream.models.errors import MadstreamError
from madstream.models.network import MadNetwork, mad_loss
from madstream.training.batches import Row, collate, shuffle_into_batches
from madstream.training.recipe import Recipe


def fit(network: MadNetwork, rows: Sequence[Row], recipe: Recipe, checkpoint: Path) -> None:
    """Train `network` in place, on CUDA if there is one, and leave it on the CPU for export."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device).train()
    rng = random.Random(recipe.seed)
    batches = [
        batch
        for _ in range(recipe.epochs)
        for batch in shuffle_into_batches(rows, recipe.batch_size, rng)
    ]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in network.parameters() if p.ndim > 1]},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(
        groups, lr=recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = get_linear_schedule_with_warmup(  # type: ignore[no-untyped-call]
        optimizer, round(recipe.warmup * len(batches)), len(batches)
    )
    parts = {"network": network, "optimizer": optimizer, "schedule": schedule}
    run = _fingerprint(recipe, rows)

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

    pad_id = network.encoder.config.pad_token_id or 0
    bf16 = _has_bf16(device)
    description = f"training ({device.type}, {'bf16' if bf16 else 'fp32'})"
    progress = tqdm(
        batches[done:], description, len(batches), initial=done, mininterval=1, ncols=100, nrows=24
    )
    for step, members in enumerate(progress, done + 1):
        # Seeding each step lets a resumed run draw the same dropout with no saved generator.
        torch.manual_seed(recipe.seed * len(batches) + step)
        batch = collate(members, pad_id, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            logits = network(batch.ids, batch.mask)
        loss = mad_loss(logits, batch.allowed, batch.toxic, recipe.alpha, recipe.beta)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
        if step % recipe.checkpoint_steps == 0 or step == len(batches):
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = checkpoint.with_suffix(".partial")
            torch.save({"run": run, "step": step, **state}, partial)
            partial.replace(checkpoint)
    network.cpu().eval()


def _has_bf16(device: torch.device) -> bool:
    """Whether the hardware computes in bf16; emulated, it is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def _fingerprint(recipe: Recipe, rows: Sequence[Row]) -> str:
    settings = recipe.model_dump_json(exclude={"thresholds", "checkpoint_steps"})
    digest = hashlib.sha256(settings.encode())
    for row in rows:
        digest.update(repr(row).encode())
    return digest.hexdigest()
