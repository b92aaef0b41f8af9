"""The multi-task loss, with the heads that exist only while training."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from madstream.models.network import UNLABELLED, MadNetwork, label_loss, token_loss
from madstream.models.verdict import LABELS
from madstream.training.batches import Row, column, inputs_of, padded
from madstream.training.recipe import Recipe

# Each beside the post loss. The target is marked on few posts; an exit must not bend the encoder.
_CORPUS_WEIGHT, _TEACHER_WEIGHT, _CATEGORY_WEIGHT, _TARGET_WEIGHT, _EXIT_WEIGHT = (
    1,
    0.5,
    0.5,
    1,
    0.1,
)


class MultiTask(nn.Module):
    """(α loss_post + β loss_token) / (α + β) (6.5), where the post loss sums every post head's.

    A corpus's own head learns its labels as they are, so that the encoder gains from them even
    where the served head must disagree.
    """

    def __init__(self, network: MadNetwork, recipe: Recipe) -> None:
        super().__init__()
        width = network.encoder.config.hidden_size
        self.network = network
        self.corpora = recipe.corpora if recipe.corpus_heads else []
        self.corpus_heads = nn.ModuleList(nn.Linear(width, len(LABELS)) for _ in self.corpora)
        self.teacher_head = nn.Linear(width, 1)
        self._alpha, self._beta = recipe.alpha, recipe.beta

    def forward(self, rows: Sequence[Row], device: torch.device) -> Tensor:
        def each(name: str) -> Tensor:
            return column(rows, name, device)

        ids, mask = inputs_of(rows, self.network.encoder.config.pad_token_id or 0, device)
        logits = self.network(ids, mask, exits=bool(self.network.exit_heads))
        post = label_loss(logits.post, each("allowed"), each("chance"))
        toxicity = self.teacher_head(logits.summary)[:, 0]
        post += _TEACHER_WEIGHT * _soft_loss(toxicity, each("toxicity"))
        given = each("given")
        for name, head in zip(self.corpora, self.corpus_heads, strict=True):
            shares = [1 / len(self.corpora) if r.corpus is None else r.corpus == name for r in rows]
            weights = _CORPUS_WEIGHT * torch.tensor(shares, device=device)
            post += weights * label_loss(head(logits.summary), given)
        if logits.details:
            categories, target = logits.details
            post += _CATEGORY_WEIGHT * _soft_loss(categories, each("categories")).sum(1)
            post += _TARGET_WEIGHT * functional.cross_entropy(
                target.float(), each("target"), ignore_index=UNLABELLED, reduction="none"
            )
        abusive = 1 - logits.post.detach().float().softmax(-1)[:, 0]
        for guess in logits.exits:
            post += _EXIT_WEIGHT * _soft_loss(guess, abusive)
        toxic = padded([row.toxic for row in rows], ids.shape[1], UNLABELLED, device)
        tokens = token_loss(logits.tokens, toxic)
        return (self._alpha * post + self._beta * tokens).mean() / (self._alpha + self._beta)


def _soft_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        logits.float(), wanted.nan_to_num(), reduction="none"
    )
    return losses * ~wanted.isnan()
