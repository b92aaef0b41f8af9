"""The multi-task aggression detection (MAD) network: Sarkar 2021, chapter 6."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from madstream.messages.verdict import CATEGORIES, LABELS, TARGETS

UNLABELLED = -100


class Logits(NamedTuple):
    post: Tensor  # [posts, labels]
    tokens: Tensor  # [posts, tokens, (not toxic, toxic)]
    details: tuple[Tensor, Tensor] | None  # [posts, categories] and [posts, targets]
    exits: list[Tensor]  # [posts] for each exit, of being abusive
    summary: Tensor  # h[CLS]

    def probabilities(self) -> tuple[Tensor, Tensor]:
        """Return what `Engine.run` returns."""
        post = self.post.float().softmax(-1)
        if self.details:
            categories, target = self.details
            post = torch.cat([post, categories.float().sigmoid(), target.float().softmax(-1)], -1)
        return post, self.tokens.float().softmax(-1)[..., 1]


class MadNetwork(nn.Module):
    """One shared encoder under linear heads.

    post   = softmax(h[CLS] W_post + b_post)      (6.1)
    tokens = softmax(h W_token + b_token)         (6.2)

    With `details`, h[CLS] also gives the categories and the target. Each of `exits` is a layer
    whose mean state guesses the post head's answer, so that an engine could stop there.
    """

    def __init__(self, encoder: PreTrainedModel, details: bool, exits: Sequence[int]) -> None:
        super().__init__()
        if hasattr(encoder, "pooler"):
            encoder.pooler = None  # type: ignore[assignment]  # (6.1) reads h[CLS] itself
        width = encoder.config.hidden_size
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)
        self.post_head = nn.Linear(width, len(LABELS))
        self.token_head = nn.Linear(width, 2)
        self.detail_head = nn.Linear(width, len(CATEGORIES) + len(TARGETS)) if details else None
        self.exit_heads = nn.ModuleDict({str(layer): nn.Linear(width, 1) for layer in exits})

    def forward(self, ids: Tensor, mask: Tensor | None = None, exits: bool = False) -> Logits:
        states = self.encoder(input_ids=ids, attention_mask=mask, output_hidden_states=exits)
        hidden = self.dropout(states.last_hidden_state)
        summary, details, early = hidden[:, 0], None, []
        if self.detail_head:
            details = self.detail_head(summary).split(len(CATEGORIES), -1)
        for layer, head in self.exit_heads.items() if exits else ():
            shares = functional.normalize((ids >= 0 if mask is None else mask).float(), p=1)
            early.append((head(states.hidden_states[int(layer)])[..., 0] * shares).sum(1))
        return Logits(self.post_head(summary), self.token_head(hidden), details, early, summary)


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
