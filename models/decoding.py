"""Turn what the networks say of a post's windows into its verdict."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from madstream.messages.verdict import (
    HARMLESS,
    Language,
    ModelId,
    Scores,
    Span,
    Verdict,
    likeliest_abuse,
)
from madstream.models.engines.interface import Probabilities
from madstream.models.heads import Heads
from madstream.models.text.spans import decode_spans
from madstream.models.text.windows import PostTokenizer, TokenizedPost, Window
from madstream.models.version import Thresholds

_DECIMALS = 4
# Where no word is clearly toxic, the token head shares its belief among several.
_NEAR_BEST = 0.4


@dataclass(slots=True)
class Reading:
    """A window, which gets either the screen's guess or a row in a batch of the engine's."""

    window: Window
    guess: list[float] | None = None
    batch: Future[tuple[Probabilities, Probabilities]] = field(init=False)
    row: int = field(init=False)

    def probabilities(self) -> list[float]:
        """Waits for the engine."""
        return self.guess or self.batch.result()[0][self.row].tolist()


class ReadPost(NamedTuple):
    text: str
    tokenized: TokenizedPost
    readings: list[Reading]


@dataclass(frozen=True)
class VerdictDecoder:
    model: ModelId
    heads: Heads
    thresholds: Thresholds
    tokenizer: PostTokenizer

    def verdict(self, post: ReadPost, language: Language) -> Verdict:
        """A post is as abusive as its worst window, and as much of a category as any window.

        With nothing to read, it is normal.
        """
        heads, (labels, categories, targets) = self.heads, self.heads.columns
        rows = [reading.probabilities() for reading in post.readings]
        rows = rows or [[1.0] + [0.0] * (targets.stop - 1)]
        worst, highest = min(rows), rows[0] if len(rows) == 1 else list(map(max, *rows))
        scores, is_abusive = _scores(heads.labels, worst[labels]), self._is_abusive(worst)
        aims = worst[targets] if is_abusive else []
        # Its parts come from a manifest that has been checked. A client checks what it receives.
        return Verdict.model_construct(
            label=likeliest_abuse(scores.by_name) if is_abusive else HARMLESS,
            scores=scores,
            categories=_scores(heads.categories, highest[categories]) if heads.categories else None,
            target=heads.targets[aims.index(max(aims))] if aims else None,
            language=language,
            spans=self._spans(post, rows) if is_abusive else [],
            model=self.model,
        )

    def _is_abusive(self, row: list[float]) -> bool:
        return 1 - row[0] >= self.thresholds.post

    def _spans(self, post: ReadPost, rows: list[list[float]]) -> list[Span]:
        """A token takes its best score among the abusive windows that hold it."""
        abusive = compress(post.readings, map(self._is_abusive, rows))
        toxic = ((one.window, one.batch.result()[1][one.row]) for one in abusive)
        scores = self.tokenizer.best_scores(post.tokenized, toxic)
        offsets: list[tuple[int, int]] = post.tokenized.encoding.offsets
        near_best = max(_NEAR_BEST * float(scores.max(initial=0)), self.thresholds.best_word)
        tokens = [
            (*offsets[index], round(float(scores[index]), _DECIMALS))
            for index in map(int, np.flatnonzero(scores >= min(self.thresholds.span, near_best)))
        ]
        return decode_spans(post.text, post.tokenized.prepared, tokens)


def _scores(names: Sequence[str], probabilities: list[float]) -> Scores:
    rounded = {name: round(p, _DECIMALS) for name, p in zip(names, probabilities, strict=True)}
    return Scores.model_construct(None, **rounded)
