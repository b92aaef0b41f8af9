"""Stop when the loss on the dev split no longer falls, and keep the best weights."""

import random
from collections.abc import Iterable
from math import inf
from typing import Any

import torch
from torch import Tensor, nn

from madstream.messages.errors import MadstreamError
from madstream.training.fitting import parallel
from madstream.training.fitting.batches import Batch, Row, shuffle_into_batches
from madstream.training.fitting.hardware import fast_arithmetic
from madstream.training.recipe import Schedule, Stopping


def watched(
    objective: nn.Module, dev: Iterable[Row], stopping: Stopping | None, schedule: Schedule
) -> nn.Module:
    """Return what to give to `fit`. Without `stopping`, `dev` is not read."""
    if stopping is None:
        return objective
    rows = list(dev)
    if not rows:
        raise MadstreamError("early stopping needs a dev split: add one, or drop `early_stopping`")
    sample = random.Random(0).sample(rows, min(len(rows), stopping.posts))
    return EarlyStopping(objective, shuffle_into_batches(sample, schedule, 0), stopping)


class EarlyStopping(nn.Module):
    """An objective with its record, which is part of its state and so of a checkpoint."""

    def __init__(self, objective: nn.Module, dev: list[Batch], stopping: Stopping) -> None:
        super().__init__()
        self.objective = objective
        self._dev, self._stopping = dev, stopping
        self._record: dict[str, Any] = {"loss": inf, "misses": 0, "weights": None}

    def forward(self, batch: Batch, device: torch.device) -> Any:
        return self.objective(batch, device)

    @property
    def exhausted(self) -> bool:
        return bool(self._record["misses"] >= self._stopping.patience)

    def stops_at(self, step: int, device: torch.device) -> bool:
        if step % self._stopping.steps == 0:
            loss = self._dev_loss(device)
            if loss < self._record["loss"]:
                state = self.objective.state_dict()
                weights = {name: value.to("cpu", copy=True) for name, value in state.items()}
                self._record = {"loss": loss, "misses": 0, "weights": weights}
            else:
                self._record["misses"] += 1
        return self.exhausted

    def keep_the_best(self, device: torch.device) -> None:
        # The last step seldom falls on a check, and is often the best.
        if self._record["weights"] and not self._dev_loss(device) < self._record["loss"]:
            self.objective.load_state_dict(self._record["weights"])

    def get_extra_state(self) -> dict[str, Any]:
        return self._record

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self._record = state

    @torch.no_grad()
    def _dev_loss(self, device: torch.device) -> float:
        self.eval()
        total: Tensor = torch.zeros((), device=device)
        with fast_arithmetic(device):
            for batch in self._dev:
                part, weight = parallel.own_part(batch)
                total += weight * len(batch["ids"]) * self.objective(part, device)
        self.train()
        return parallel.averaged(total)
