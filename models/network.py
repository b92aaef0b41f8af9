"""The multi-task aggression detection (MAD) network: Sarkar 2021, chapter 6."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from madstream.models.heads import Heads

UNLABELLED = -100


class Logits(NamedTuple):
    post: Tensor  # [posts, labels]
    tokens: Tensor  # [posts, tokens, (not toxic, toxic)]
    categories: Tensor  # [posts, categories], of which there may be none
    targets: Tensor  # [posts, targets], likewise
    summary: Tensor  # h[CLS]

    def probabilities(self) -> tuple[Tensor, Tensor]:
        """Return what `Engine.run` returns."""
        post = [self.post.float().softmax(-1)]
        if self.categories.shape[1]:
            post.append(self.categories.float().sigmoid())
        if self.targets.shape[1]:
            post.append(self.targets.float().softmax(-1))
        return torch.cat(post, -1), self.tokens.float().softmax(-1)[..., 1]


class MadNetwork(nn.Module):
    """One shared encoder under linear heads.

    post   = softmax(h[CLS] W_post + b_post)      (6.1)
    tokens = softmax(h W_token + b_token)         (6.2)

    h[CLS] also gives any categories and targets, through the one layer `detail_head`.
    """

    def __init__(self, encoder: PreTrainedModel, heads: Heads) -> None:
        super().__init__()
        if hasattr(encoder, "pooler"):
            encoder.pooler = None  # type: ignore[assignment]  # (6.1) reads h[CLS] itself
        width, more = encoder.config.hidden_size, len(heads.categories + heads.targets)
        self.heads = heads
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)
        self.post_head = nn.Linear(width, len(heads.labels))
        self.token_head = nn.Linear(width, 2)
        self.detail_head = nn.Linear(width, more) if more else None

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Logits:
        hidden = self.dropout(self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state)
        summary, cut = hidden[:, 0], len(self.heads.categories)
        more = self.detail_head(summary) if self.detail_head else summary[:, :0]
        post, tokens = self.post_head(summary), self.token_head(hidden)
        return Logits(post, tokens, more[:, :cut], more[:, cut:], summary)


def label_loss(logits: Tensor, allowed: Tensor, chance: Tensor | None = None) -> Tensor:
    """Each post's cross-entropy (6.3), on the summed probability of the labels that it may have.

    One label gives (6.3), two say "offensive or hate", and all three say nothing. Where `chance`
    is not NaN, the post is abusive with that probability and otherwise normal.
    """
    log = logits.float().log_softmax(-1)
    loss = -log.masked_fill(~allowed, -torch.inf).logsumexp(-1)
    if chance is None:
        return loss
    weight = chance.nan_to_num(1.0)
    return weight * loss - (1 - weight) * log[..., 0]


def token_loss(logits: Tensor, toxic: Tensor) -> Tensor:
    """Each post's mean cross-entropy over its tokens (6.4). `toxic` is 0 to 1, or UNLABELLED."""
    log, labelled = logits.float().log_softmax(-1), toxic != UNLABELLED
    losses = -torch.lerp(log[..., 0], log[..., 1], toxic.float()) * labelled
    return losses.sum(1) / labelled.sum(1).clamp(min=1)
