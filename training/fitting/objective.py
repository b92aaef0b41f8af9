"""The multi-task loss, with the heads that exist only while training."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from madstream.models.network import UNLABELLED, MadNetwork, label_loss, token_loss
from madstream.training.corpora.corpus import LABELS
from madstream.training.fitting.batches import Batch, tensors_of
from madstream.training.recipe import Recipe

# Each beside the post loss.
_TEACHER_WEIGHT, _CATEGORY_WEIGHT = 0.5, 0.5


class MultiTask(nn.Module):
    """(α loss_post + β loss_token) / (α + β) (6.5), where the post loss sums every post head's.

    A corpus's own head learns its labels as they are, so that the encoder gains from them even
    where the served head must disagree.
    """

    def __init__(self, network: MadNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.network = network
        self._corpora = len(recipe.corpora) if recipe.corpus_heads else 0
        # The teacher's toxicity, and then each corpus's labels.
        self.side_heads = nn.Linear(network.post_head.in_features, 1 + self._corpora * len(LABELS))
        self._alpha, self._beta = recipe.alpha, recipe.beta
        self._temperature = recipe.distillation.temperature if recipe.distillation else 1.0

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        wanted = tensors_of(batch, device, self.network.encoder.config.pad_token_id)
        logits = self.network(wanted["ids"], wanted["mask"])
        side = self.side_heads(logits.summary)
        post = label_loss(logits.post, wanted["allowed"], wanted["chance"])
        post += distillation_loss(logits.post, wanted["logits"], self._temperature)
        post += _TEACHER_WEIGHT * _soft_loss(side[:, 0], wanted["toxicity"])
        if self._corpora:
            corpus = wanted["corpus"][:, None]
            own = corpus == torch.arange(self._corpora, device=device)
            shares = torch.where(corpus == UNLABELLED, 1 / self._corpora, own.float())
            heads = side[:, 1:].unflatten(1, (self._corpora, len(LABELS)))
            post += (shares * label_loss(heads, wanted["given"][:, None])).sum(1)
        post += _CATEGORY_WEIGHT * _soft_loss(logits.categories, wanted["categories"]).sum(1)
        if self.network.heads.targets:
            targets = logits.targets.float()
            post += functional.cross_entropy(targets, wanted["target"], reduction="none")
        tokens = token_loss(logits.tokens, wanted["toxic"])
        return (self._alpha * post + self._beta * tokens).mean() / (self._alpha + self._beta)

    def post_heads(self) -> tuple[Tensor, Tensor]:
        """Return the weight and the bias of every head on the label as one, the served first."""
        heads = self.network.post_head, self.side_heads
        weight, bias = torch.cat([h.weight for h in heads]), torch.cat([h.bias for h in heads])
        return weight.detach(), bias.detach()


def distillation_loss(logits: Tensor, taught: Tensor, temperature: float) -> Tensor:
    """Each post's cross-entropy with both sides softened; nothing where `taught` is NaN.

    Softening shrinks the gradients by the temperature's square, which the factor undoes.
    """
    wanted = (taught / temperature).softmax(-1).nan_to_num()
    losses = functional.cross_entropy(logits.float() / temperature, wanted, reduction="none")
    return temperature**2 * losses


def _soft_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        logits.float(), wanted.nan_to_num(), reduction="none"
    )
    return losses * ~wanted.isnan()
