"""Refit the served heads on dev data, so that their scores are probabilities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from madstream.models.engine import batch_by_length
from madstream.models.network import UNLABELLED, MadNetwork, label_loss
from madstream.models.verdict import LABELS, TARGETS
from madstream.models.windows import PostTokenizer
from madstream.training.batches import Row, column, rows_of
from madstream.training.corpus import ABUSIVE, NORMAL
from madstream.training.lessons import Lesson
from madstream.training.objective import MultiTask

_CPU = torch.device("cpu")
_TOKENS_A_BATCH = 2048
# Both hold the new head near the served one: the first on the mix, the second on its own weights.
_MIX_SHRINKAGE, _OWN_SHRINKAGE = 0.003, 0.03
_BALANCE = 0.5  # 0 leaves the targets as common as they are, and 1 makes them count alike


def calibrate(
    objective: MultiTask,
    dev: Mapping[str, Sequence[Lesson]],
    weights: Mapping[str, float],
    tokenizer: PostTokenizer,
) -> None:
    """Fit the post head, and the target's bias, to corpora that count as `weights` says.

    The new post head is a mix of every post head that training had, and a small correction.
    All are linear in h[CLS], so the sum is one linear head again, and costs nothing to serve.
    """
    rows: list[Row] = []
    shares: list[float] = []
    for name, lessons in dev.items():
        own = [row for lesson in lessons for row in rows_of(_as_given(lesson), tokenizer)]
        rows += own
        shares += [weights[name] / len(own) for _ in own]
    if not rows:
        return
    network = objective.network
    summaries = _summaries(network, rows)
    _mix_heads(objective, summaries, rows, torch.tensor(shares) / sum(shares))
    if network.detail_head:
        _balance_targets(network.detail_head, summaries, column(rows, "target", _CPU))


def _as_given(lesson: Lesson) -> Lesson:
    """Scores are to predict what people say, wherever they said whether a post is abusive."""
    decided = lesson.given == NORMAL or lesson.given <= ABUSIVE
    return replace(lesson, labels=lesson.given, chance=None) if decided else lesson


def _mix_heads(objective: MultiTask, summaries: Tensor, rows: list[Row], shares: Tensor) -> None:
    served = objective.network.post_head
    heads = [served, *objective.corpus_heads, objective.teacher_head]
    weight, bias = (
        torch.cat([getattr(head, part).detach() for head in heads]) for part in ("weight", "bias")
    )
    logits = summaries @ weight.T + bias
    allowed, chance = column(rows, "allowed", _CPU), column(rows, "chance", _CPU)
    alone = torch.eye(len(LABELS), len(bias))
    scale = torch.ones((), requires_grad=True)
    others = torch.zeros_like(alone, requires_grad=True)
    own = torch.zeros_like(served.weight, requires_grad=True)
    shift = torch.zeros(len(LABELS), requires_grad=True)

    def loss() -> Tensor:
        mixed = logits @ (scale * alone + others).T + summaries @ own.T + shift
        penalty = _MIX_SHRINKAGE * others.square().sum() + _OWN_SHRINKAGE * own.square().sum()
        return label_loss(mixed, allowed, chance) @ shares + penalty

    _minimise(loss, [scale, others, own, shift])
    mix = (scale * alone + others).detach()
    served.load_state_dict({"weight": mix @ weight + own, "bias": mix @ bias + shift})


def _balance_targets(head: nn.Linear, summaries: Tensor, targets: Tensor) -> None:
    """Untargeted and other are rare, and would otherwise almost never be the likeliest."""
    marked = targets != UNLABELLED
    counts = targets[marked].bincount(minlength=len(TARGETS))
    if counts.min() > 0:
        logits = head(summaries[marked]).detach()[:, -len(TARGETS) :]
        shift = torch.zeros(len(TARGETS), requires_grad=True)
        weights = counts**-_BALANCE
        _minimise(lambda: cross_entropy(logits + shift, targets[marked], weights), [shift])
        head.bias.data[-len(TARGETS) :] += shift.detach()


def _minimise(loss: Callable[[], Tensor], parameters: list[Tensor]) -> None:
    optimizer = torch.optim.LBFGS(parameters, max_iter=200, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        (value := loss()).backward()  # type: ignore[no-untyped-call]
        return value

    optimizer.step(step)  # type: ignore[no-untyped-call]


@torch.no_grad()
def _summaries(network: MadNetwork, rows: Sequence[Row]) -> Tensor:
    found = torch.empty(len(rows), network.post_head.in_features)
    batches = list(batch_by_length(enumerate(row.ids for row in rows), _TOKENS_A_BATCH))
    for numbers, ids in tqdm(batches, "calibrating", mininterval=1):
        found[numbers] = network(torch.from_numpy(ids)).summary
    return found
