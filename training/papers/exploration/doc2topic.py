"""Rönnqvist's neural topic model (3.3.2)."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from madstream.training.fitting.batches import Batch
from madstream.training.fitting.trainer import fit
from madstream.training.recipe import Schedule

# L1 penalties. A post is about few topics, while a word may serve several.
_POST_SPARSITY, _WORD_SPARSITY = 1e-2, 1e-4
# A post's weights move only when it is in a batch, so small and large corpora take as many steps.
_EPOCHS, _STEPS_AN_EPOCH, _RATE = 20, 10, 0.05


class Doc2Topic(nn.Module):
    """P(the word is in the post) = σ(ReLU(E_post) · ReLU(E_word)), equations 3.4 to 3.7."""

    def __init__(self, posts: int, words: int, topics: int) -> None:
        super().__init__()
        self.posts = nn.Parameter(torch.rand(posts, topics) / 10)
        self.words = nn.Parameter(torch.rand(words, topics) / 10)

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        post_ids, word_ids, present = (torch.from_numpy(a).to(device) for a in batch.values())
        for weights in (self.posts, self.words):
            # ReLU, in place: left below zero, a weight would get no gradient ever again.
            weights.data.relu_()
        post = functional.embedding(post_ids, self.posts)
        word = functional.embedding(word_ids, self.words)
        loss = functional.binary_cross_entropy_with_logits((post * word).sum(1), present.float())
        return loss + (_POST_SPARSITY * post + _WORD_SPARSITY * word).sum(1).mean()


def word_weights(
    posts: Sequence[Sequence[int]], words: int, topics: int, seed: int
) -> NDArray[np.float32]:
    """Return each topic's weight for each word, given the word ids of each post."""
    post_ids = np.repeat(np.arange(len(posts)), [len(post) for post in posts])
    word_ids = np.array([word for post in posts for word in post])

    def epoch(number: int) -> list[Batch]:
        """Pair each post with each of its words, and with as many random ones."""
        rng, pairs = np.random.default_rng([seed, number]), len(word_ids)
        columns = {
            "post": np.tile(post_ids, 2),
            "word": np.concatenate([word_ids, rng.integers(words, size=pairs)]),
            "present": np.arange(2 * pairs) < pairs,
        }
        parts = np.array_split(rng.permutation(2 * pairs), _STEPS_AN_EPOCH)
        return [{name: column[part] for name, column in columns.items()} for part in parts]

    torch.manual_seed(seed)
    model = Doc2Topic(len(posts), words, topics)
    schedule = Schedule(epochs=_EPOCHS, learning_rate=_RATE, weight_decay=0, seed=seed)
    with TemporaryDirectory() as scratch:  # it takes seconds, and only its result is kept
        fit(model, epoch, schedule, Path(scratch, "doc2topic.pt"), "")
    return model.words.detach().relu().numpy().T
