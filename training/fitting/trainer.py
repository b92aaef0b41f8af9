"""The one training loop. A stopped run resumes from its checkpoint to the same weights."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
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
    run = _Run(objective, epoch, schedule, settings)
    watch = objective if isinstance(objective, EarlyStopping) else None
    if checkpoint.exists():
        run.resume(checkpoint)
    arithmetic = f"{run.device.type}, {'bf16' if has_bf16(run.device) else 'fp32'}"
    with _progress(f"{checkpoint.stem} ({arithmetic})", disable=parallel.rank() > 0) as bar:
        for share, batch in () if watch and watch.exhausted else run.remaining:
            loss = run.take_step(share, batch)
            if run.step % _STEPS_A_REPORT == 1:
                bar.set_postfix(step=run.step, loss=f"{loss.item():.3f}", refresh=False)
            bar.update(share - bar.n)
            if watch and watch.stops_at(run.step, run.device):
                break
            if run.step % schedule.checkpoint_steps == 0:
                run.save(checkpoint)
    if not run.step:
        raise MadstreamError(f"the recipe draws no posts for {checkpoint}: raise its `passes`")
    run.save(checkpoint)
    if watch:
        watch.keep_the_best(run.device)
    objective.cpu().eval()


class _Run:
    """What a checkpoint holds: the weights, the optimizer, and the batches that led to them."""

    def __init__(
        self,
        objective: nn.Module,
        epoch: Callable[[int], list[Batch]],
        schedule: Schedule,
        settings: str,
    ) -> None:
        self.device, self.step, self.remaining = best_device(), 0, self._batches(epoch)
        self._objective, self._schedule = objective, schedule
        self._shared = parallel.spread(objective.to(self.device).train())
        self._optimizer = torch.optim.AdamW(_groups(objective, schedule), fused=True)
        self._seen = hashlib.sha256(settings.encode())

    def take_step(self, share: float, batch: Batch) -> Tensor:
        self.step += 1
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * _rate(share, self._schedule.warmup)
        # Seeding each step lets a resumed run draw the same dropout with no saved generator.
        torch.manual_seed(hash((self._schedule.seed, self.step)) + parallel.rank())
        part, weight = parallel.own_part(batch)
        with fast_arithmetic(self.device):
            loss: Tensor = self._shared(part, self.device)
        (weight * loss).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._objective.parameters(), 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return loss

    def save(self, checkpoint: Path) -> None:
        state = {
            "objective": self._objective.state_dict(),
            "optimizer": self._optimizer.state_dict(),
        }
        place = {"run": self._seen.hexdigest(), "step": self.step}
        parallel.publish(checkpoint, partial(torch.save, place | state))

    def resume(self, checkpoint: Path) -> None:
        saved = torch.load(checkpoint, map_location=self.device, weights_only=True)
        self.step = sum(1 for _ in islice(self.remaining, saved["step"]))
        if saved["run"] != self._seen.hexdigest():
            raise MadstreamError(
                f"{checkpoint} comes from another recipe or other data: "
                "delete it, or choose another --out"
            )
        self._objective.load_state_dict(saved["objective"])
        self._optimizer.load_state_dict(saved["optimizer"])

    def _batches(self, epoch: Callable[[int], list[Batch]]) -> Iterator[tuple[float, Batch]]:
        """Yield each batch with the share of the run that lies before its middle."""
        for number, batches in enumerate(ahead(epoch, range(self._schedule.epochs))):
            for at, batch in enumerate(batches):
                for array in batch.values():
                    self._seen.update(array.data)
                yield (number + (at + 0.5) / len(batches)) / self._schedule.epochs, batch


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
