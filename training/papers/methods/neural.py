"""Every neural method: the MAD network over some encoder, learning one task or both."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torchcrf import CRF

from madstream.messages.chunks import chunks
from madstream.models.network import UNLABELLED, Logits, MadNetwork, label_loss, token_loss
from madstream.models.text.spans import scored_words
from madstream.models.text.windows import PostTokenizer, Window
from madstream.training.corpora.corpus import UNKNOWN, Example
from madstream.training.fitting.batches import Batch, Row, rows_of, shuffle_into_batches, tensors_of
from madstream.training.fitting.early_stopping import watched
from madstream.training.fitting.hardware import best_device, fast_arithmetic
from madstream.training.fitting.inference import read_windows
from madstream.training.fitting.trainer import fit
from madstream.training.papers.experiment import Experiment
from madstream.training.papers.methods.guesses import Guess
from madstream.training.papers.task import Task
from madstream.training.synthesis.lessons import Lesson

_LEAST_SCORE = 0.005  # a word below it is not stored


class NeuralModel(nn.Module):
    """Its loss is (α loss_post + β loss_token) / (α + β) (6.5); one task has the other's at 0."""

    def __init__(
        self, network: MadNetwork, tokenizer: PostTokenizer, experiment: Experiment, task: Task
    ) -> None:
        super().__init__()
        network.post_head = nn.Linear(network.post_head.in_features, max(len(task.classes), 1))
        network.dropout.p = experiment.dropout
        self.network = network
        self.crf = CRF(2, batch_first=True) if experiment.crf else None
        self._tokenizer, self._experiment, self._task = tokenizer, experiment, task
        self._alpha = experiment.alpha * (experiment.task != "spans")
        self._beta = experiment.beta * (experiment.task != "label")
        counts = Counter(example.kind for example in task.train)
        self._class_weights = [
            len(task.train) / len(task.classes) / max(counts[name], 1) if experiment.balanced else 1
            for name in task.classes
        ]

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        wanted = tensors_of(batch, device, self.network.encoder.config.pad_token_id)
        logits = self.network(wanted["ids"], wanted["mask"])
        loss = torch.zeros(len(logits.post), device=device)
        if self._alpha:
            weights = torch.tensor(self._class_weights, device=device)
            weight = weights[wanted["allowed"].int().argmax(1)]
            loss += self._alpha * weight * label_loss(logits.post, wanted["allowed"])
        if self._beta and self.crf:
            # A chain has no gaps, so the special tokens count as not toxic.
            tags = wanted["toxic"].masked_fill(wanted["toxic"] == UNLABELLED, 0).long()
            likelihood = self.crf(logits.tokens.float(), tags, wanted["mask"], reduction="none")
            loss -= self._beta * likelihood / wanted["mask"].sum(1)
        elif self._beta:
            loss += self._beta * token_loss(logits.tokens, wanted["toxic"])
        return loss.mean() / (self._alpha + self._beta)

    def learn(self, checkpoint: Path) -> None:
        experiment = self._experiment
        epoch = partial(shuffle_into_batches, list(self._rows(self._task.train)), experiment)
        guarded = watched(self, self._rows(self._task.dev), experiment.early_stopping, experiment)
        fit(guarded, epoch, experiment, checkpoint, experiment.identity())

    def guess(self, texts: Sequence[str], device: torch.device | None = None) -> list[Guess]:
        device = device or best_device()
        self.to(device).eval()
        with torch.no_grad(), fast_arithmetic(device):
            return [each for part in chunks(texts, len) for each in self._guess(part, device)]

    def _rows(self, examples: Iterable[Example]) -> Iterator[Row]:
        """The first window stands for the post, and every window teaches its spans."""
        for example in examples:
            lesson = Lesson(example.text, UNKNOWN, spans=example.spans)
            for at, row in enumerate(rows_of(lesson, self._tokenizer)):
                allowed = tuple(at > 0 or name == example.kind for name in self._task.classes)
                yield row._replace(allowed=allowed or (True,))

    def _guess(self, texts: Sequence[str], device: torch.device) -> Iterator[Guess]:
        posts, empty = (
            [*map(self._tokenizer, texts)],
            Window(0, 0, self._tokenizer.first_window("")),
        )
        read = [post.windows[: None if self._beta else 1] or [empty] for post in posts]
        ids = [window.ids for windows in read for window in windows]
        said = iter(read_windows(self.network, ids, device, self._said))
        for post, windows in zip(posts, read, strict=True):
            labels, tags = zip(*(next(said) for _ in windows), strict=True)
            toxic = self._tokenizer.best_scores(
                post, zip(windows, tags, strict=True) if self._beta else ()
            )
            places = zip(post.encoding.offsets, toxic.astype(float).round(4).tolist(), strict=True)
            likely = [(start, end, p) for (start, end), p in places if p >= _LEAST_SCORE]
            yield Guess(
                dict(
                    zip(self._task.classes, labels[0].astype(float).round(5).tolist(), strict=False)
                ),
                words=[*scored_words(post.prepared.text, likely)],
            )

    def _said(self, logits: Logits) -> Iterator[tuple[Any, Any]]:
        """Each window's probabilities of the classes, and its tokens' of being toxic."""
        labels, tokens = (part.cpu().numpy() for part in logits.probabilities())
        mask = torch.ones_like(logits.tokens[..., 0]).bool()
        tags = self.crf.decode(logits.tokens.float(), mask) if self.crf else tokens
        return zip(labels, tags, strict=True)
