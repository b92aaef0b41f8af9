"""Turn what the encoders say of a post's windows into its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from madstream.messages.verdict import (
    HARMLESS,
    LIKELY,
    ModelId,
    Scores,
    Span,
    Verdict,
    likeliest_abuse,
)
from madstream.models.heads import Heads
from madstream.models.reader import ReadPost
from madstream.models.text.spans import decode_spans

_DECIMALS = 4
# Where no word is clearly toxic, the token head shares its belief among several.
_NEAR_BEST = 0.4


@dataclass(frozen=True)
class VerdictDecoder:
    model: ModelId
    heads: Heads
    languages: frozenset[str]

    def verdict(self, text: str, language: str, posts: Sequence[ReadPost]) -> Verdict:
        """A post is as abusive as its worst window, and as much of a category as any window.

        `posts` has it as each encoder read it. With nothing to read, it is normal.
        """
        heads, (labels, categories, targets) = self.heads, self.heads.columns
        post = posts[0] if len(posts) == 1 else max(posts, key=_gravity)
        nothing = [[1.0] + [0.0] * (targets.stop - 1)]
        worst = min(post.rows or nothing)
        rows = [row for each in posts for row in each.rows] or nothing
        highest = rows[0] if len(rows) == 1 else list(map(max, *rows))
        scores, is_abusive = _scores(heads.labels, worst[labels]), _is_abusive(post, worst)
        kinds = _scores(heads.categories, highest[categories])
        aims = worst[targets] if is_abusive else []
        return Verdict(
            label=likeliest_abuse(scores.by_name) if is_abusive else HARMLESS,
            scores=scores,
            categories=kinds if heads.categories else None,
            harms=[name for name in heads.harms if kinds.by_name[name] >= LIKELY],
            target=heads.targets[aims.index(max(aims))] if aims else None,
            language=language,
            supported=language in self.languages,
            spans=_spans(text, post) if is_abusive else [],
            model=self.model,
            threshold=post.reader.thresholds.post,
        )


def _is_abusive(post: ReadPost, row: list[float]) -> bool:
    return 1 - row[0] >= post.reader.thresholds.post


def _gravity(post: ReadPost) -> tuple[bool, float]:
    worst = min(post.rows, default=[1.0])
    return _is_abusive(post, worst), 1 - worst[0]


def _spans(text: str, post: ReadPost) -> list[Span]:
    """A token takes its best score among the abusive windows that hold it."""
    limits, tokenized = post.reader.thresholds, post.tokenized
    toxic = (
        (one.window, one.batch.result()[1][one.row])
        for one, row in zip(post.readings, post.rows, strict=True)
        if _is_abusive(post, row)
    )
    scores = post.reader.tokenizer.best_scores(tokenized, toxic)
    offsets: list[tuple[int, int]] = tokenized.encoding.offsets
    near_best = max(_NEAR_BEST * float(scores.max(initial=0)), limits.best_word)
    tokens = [
        (*offsets[index], round(float(scores[index]), _DECIMALS))
        for index in map(int, np.flatnonzero(scores >= min(limits.span, near_best)))
    ]
    return decode_spans(text, tokenized.prepared, tokens)


def _scores(names: Sequence[str], probabilities: list[float]) -> Scores:
    rounded = {name: round(p, _DECIMALS) for name, p in zip(names, probabilities, strict=True)}
    return Scores.model_validate(rounded)
