"""Refit the served heads on dev data, so that their scores are probabilities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from madstream.models.network import MadNetwork, label_loss
from madstream.models.text.windows import PostTokenizer
from madstream.training.corpora.corpus import ABUSIVE, LABELS, NORMAL, TARGETS
from madstream.training.fitting.batches import collate, row_of, tensors_of
from madstream.training.fitting.hardware import best_device
from madstream.training.fitting.inference import read_windows
from madstream.training.fitting.objective import MultiTask
from madstream.training.synthesis.lessons import Lesson

_CPU = torch.device("cpu")
_SHRINKAGE = 0.003  # holds the mix near the served head
_BALANCE = 0.5  # 0 leaves the targets as common as they are, and 1 makes them count alike


class Mix(NamedTuple):
    """Takes the logits of every post head to those of the labels."""

    weight: Tensor
    shift: Tensor

    def __call__(self, logits: Tensor) -> Tensor:
        return logits @ self.weight.T + self.shift


def calibrate(
    objective: MultiTask, dev: Sequence[Lesson], shares: Sequence[float], tokenizer: PostTokenizer
) -> None:
    """Fit the post head, and the target's bias, to dev lessons that count as `shares` says.

    The new post head is a mix of every post head that training had. All are linear in h[CLS], so
    the mix is one linear head again, and costs nothing to serve.
    """
    if not dev:
        return
    network, (weight, bias) = objective.network, objective.post_heads()
    summaries = _summaries(network, dev, tokenizer)
    mix = fit_mix(summaries @ weight.T + bias, dev, shares)
    network.post_head.load_state_dict({"weight": mix.weight @ weight, "bias": mix(bias)})
    if network.detail_head and network.heads.targets:
        targets = tensors_of(collate([*map(row_of, dev)]), _CPU)["target"]
        _balance_targets(network.detail_head, summaries, targets)


def calibrate_harms(network: MadNetwork, dev: Sequence[Lesson], tokenizer: PostTokenizer) -> None:
    """Fit a slope and a bias for each harm, as in Platt's method, on the lessons that tell it."""
    if not (dev and network.heads.harms and (head := network.detail_head)):
        return
    logits = head(_summaries(network, dev, tokenizer)).detach()
    for name in network.heads.harms:
        row = network.heads.categories.index(name)
        wanted = torch.tensor([lesson.categories.get(name, torch.nan) for lesson in dev])
        if (wanted >= 0.5).any() and (wanted < 0.5).any():
            slope, bias = _platt(logits[~wanted.isnan(), row], wanted[~wanted.isnan()])
            head.weight.data[row] *= slope
            head.bias.data[row] = slope * head.bias.data[row] + bias


def _platt(logits: Tensor, wanted: Tensor) -> tuple[float, float]:
    slope, bias = torch.ones((), requires_grad=True), torch.zeros((), requires_grad=True)

    def loss() -> Tensor:
        # One post's worth of prior keeps a few clean examples from making every score 0 or 1.
        prior = ((slope - 1).square() + bias.square()) / len(wanted)
        return binary_cross_entropy_with_logits(slope * logits + bias, wanted) + prior

    _minimise(loss, [slope, bias])
    return slope.item(), bias.item()


def _summaries(network: MadNetwork, dev: Sequence[Lesson], tokenizer: PostTokenizer) -> Tensor:
    windows = [tokenizer.first_window(lesson.text) for lesson in dev]
    read = read_windows(network, windows, best_device(), lambda logits: logits.summary.cpu())
    network.cpu()
    return torch.stack(read)


def weighed(
    dev: Mapping[str, Sequence[Lesson]], weights: Mapping[str, float]
) -> tuple[list[Lesson], list[float]]:
    """Return the lessons of the corpora in `weights`, and each one's share of the whole."""
    total = sum(weights.values())
    return (
        [_as_given(lesson) for name in weights for lesson in dev[name]],
        [weight / total / len(dev[name]) for name, weight in weights.items() for _ in dev[name]],
    )


def _as_given(lesson: Lesson) -> Lesson:
    """Scores are to predict what people say, wherever they said whether a post is abusive."""
    decided = lesson.given == NORMAL or lesson.given <= ABUSIVE
    return replace(lesson, labels=lesson.given, chance=None) if decided else lesson


def fit_mix(logits: Tensor, dev: Sequence[Lesson], shares: Sequence[float]) -> Mix:
    """Find the mix that best predicts the lessons. With none, it is the served head alone."""
    alone = torch.eye(len(LABELS), logits.shape[1])
    scale = torch.ones((), requires_grad=True)
    others = torch.zeros_like(alone, requires_grad=True)
    shift = torch.zeros(len(LABELS), requires_grad=True)
    if dev:
        wanted, weights = tensors_of(collate([*map(row_of, dev)]), _CPU), torch.tensor(shares)

        def loss() -> Tensor:
            mixed = Mix(scale * alone + others, shift)(logits)
            losses = label_loss(mixed, wanted["allowed"], wanted["chance"])
            return losses @ weights + _SHRINKAGE * others.square().sum()

        _minimise(loss, [scale, others, shift])
    return Mix((scale * alone + others).detach(), shift.detach())


def _balance_targets(head: nn.Linear, summaries: Tensor, targets: Tensor) -> None:
    """Untargeted and other are rare, and would otherwise almost never be the likeliest."""
    counts, marked = targets.sum(0), targets.any(1)
    if counts.min() > 0:
        logits = head(summaries[marked]).detach()[:, -len(TARGETS) :]
        shift = torch.zeros(len(TARGETS), requires_grad=True)
        weights = (counts / counts.sum()) ** -_BALANCE
        _minimise(lambda: cross_entropy(logits + shift, targets[marked], weights), [shift])
        head.bias.data[-len(TARGETS) :] += shift.detach()


def _minimise(loss: Callable[[], Tensor], parameters: list[Tensor]) -> None:
    optimizer = torch.optim.LBFGS(parameters, max_iter=200, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        (value := loss()).backward()  # type: ignore[no-untyped-call]
        return value

    optimizer.step(step)  # type: ignore[no-untyped-call]
