"""The multi-task aggression detection (MAD) network: Sarkar 2021, chapter 6."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from madstream.models.verdict import LABELS

UNLABELLED = -100


class Logits(NamedTuple):
    post: Tensor  # [posts, labels]
    tokens: Tensor  # [posts, tokens, (not toxic, toxic)]

    def probabilities(self) -> tuple[Tensor, Tensor]:
        """Return the probability of each label, and of each token being toxic."""
        return self.post.float().softmax(-1), self.tokens.float().softmax(-1)[..., 1]


class MadNetwork(nn.Module):
    """One shared encoder under two linear heads.

    post   = softmax(h[CLS] W_post + b_post)      (6.1)
    tokens = softmax(h W_token + b_token)         (6.2)
    """

    def __init__(self, encoder: PreTrainedModel, dropout: float = 0.1) -> None:
        super().__init__()
        if hasattr(encoder, "pooler"):
            encoder.pooler = None  # type: ignore[assignment]  # (6.1) reads h[CLS] itself
        self.encoder = encoder
        self.dropout = nn.Dropout(dropout)
        self.post_head = nn.Linear(encoder.config.hidden_size, len(LABELS))
        self.token_head = nn.Linear(encoder.config.hidden_size, 2)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Logits:
        hidden = self.dropout(self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state)
        return Logits(self.post_head(hidden[:, 0]), self.token_head(hidden))


def mad_loss(logits: Logits, allowed: Tensor, toxic: Tensor, alpha: float, beta: float) -> Tensor:
    """(α loss_post + β loss_token) / (α + β), each a mean cross-entropy (6.3 to 6.5).

    `allowed` marks the labels that each post may have, and the loss is on their summed
    probability: one label gives (6.3), two say "offensive or hate", and all three say nothing.
    `toxic` is 0, 1 or UNLABELLED for each token.
    """
    log_post = logits.post.float().log_softmax(-1)
    post_loss = -log_post.masked_fill(~allowed, -torch.inf).logsumexp(-1).mean()
    token_loss = functional.cross_entropy(
        logits.tokens.float().flatten(0, 1),
        toxic.flatten(),
        ignore_index=UNLABELLED,
        reduction="sum",
    ) / (toxic != UNLABELLED).sum().clamp(min=1)
    return (alpha * post_loss + beta * token_loss) / (alpha + beta)
