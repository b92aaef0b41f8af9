"""Texts in, verdicts out. Triton, `madstream score` and evaluation all go through here."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path
from typing import Self

import numpy as np

from madstream.models.cpu_engine import CpuEngine
from madstream.models.engine import Engine, Probabilities, batch_by_length
from madstream.models.errors import MadstreamError, needs_extra
from madstream.models.language import language_of
from madstream.models.post import check_text, chunks
from madstream.models.settings import Device
from madstream.models.spans import decode_spans
from madstream.models.verdict import (
    CATEGORIES,
    LABELS,
    TARGETS,
    Categories,
    Label,
    Language,
    Scores,
    Span,
    Verdict,
)
from madstream.models.version import Thresholds, Version, bundled_repository
from madstream.models.windows import TokenizedPost

_DECIMALS = 4
# Where no word is clearly toxic, the token head shares its belief among several.
_NEAR_BEST = 0.4

# Where each head's probabilities lie among a window's.
_LABELS = slice(0, len(LABELS))
_CATEGORIES = slice(_LABELS.stop, _LABELS.stop + len(CATEGORIES))
_TARGETS = slice(_CATEGORIES.stop, _CATEGORIES.stop + len(TARGETS))

# One window's probabilities, `normal` first, and its tokens' of being toxic.
Reading = tuple[list[float], Probabilities]


class Moderator:
    """A loaded model version. Threads may share one."""

    def __init__(self, version: Version, engine: Engine) -> None:
        self.version = version
        self._id = version.id
        self._thresholds = version.manifest.thresholds
        self._tokenizer = version.tokenizer()
        self._engine = engine
        last_head = _TARGETS if version.manifest.details else _LABELS
        self._unread = [1.0] + [0.0] * (last_head.stop - 1)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        device: Device = "cpu",
        threads: int | None = None,
    ) -> Self:
        """Load a version folder, the version that a repository pins, or the bundled model."""
        version = Version.open(bundled_repository() if model is None else Path(model))
        if device == "cpu":
            return cls(version, CpuEngine(version, threads))
        if device != "cuda":
            raise MadstreamError(f"there is no device {device!r}: choose cpu or cuda")
        with needs_extra("the cuda device", "cuda"):
            from madstream.models.torch_engine import TorchEngine
        return cls(version, TorchEngine(version))

    def with_thresholds(self, thresholds: Thresholds) -> Self:
        """Return a moderator that shares this one's engine, and decides by other thresholds."""
        other = copy(self)
        other._thresholds = thresholds
        return other

    def score(self, texts: Iterable[str]) -> list[Verdict]:
        """Return a verdict for each text, in order.

        Raises InvalidPost, before any is scored, if one is not a string or is past the limit.
        """
        if isinstance(texts, str):
            raise TypeError("score takes several texts: pass [text]")
        texts = list(texts)
        for text in texts:
            check_text(text)
        with ThreadPoolExecutor(self._engine.workers) as pool:
            return [verdict for chunk in chunks(texts, len) for verdict in self._score(chunk, pool)]

    def _score(self, texts: list[str], pool: ThreadPoolExecutor) -> Iterator[Verdict]:
        """Tokenize and decode on this thread, while the pool runs the engine."""
        posts: list[TokenizedPost] = []

        def windows() -> Iterator[tuple[tuple[int, int], list[int]]]:
            for number, text in enumerate(texts):
                posts.append(self._tokenizer(text))
                yield from (((number, n), window.ids) for n, window in enumerate(posts[-1].windows))

        places = {}
        for keys, ids in batch_by_length(windows(), self._engine.token_budget, self._engine.width):
            batch = pool.submit(self._engine.run, ids)
            places.update({key: (batch, row) for row, key in enumerate(keys)})
        languages = [language_of(post.prepared.text) for post in posts]

        for number, (text, post) in enumerate(zip(texts, posts, strict=True)):
            readings = []
            for n in range(len(post.windows)):
                batch, row = places[number, n]
                labels, toxic = batch.result()
                readings.append((labels[row].tolist(), toxic[row]))
            yield self._verdict(text, post, readings, languages[number])

    def _verdict(
        self, text: str, post: TokenizedPost, readings: list[Reading], language: Language
    ) -> Verdict:
        """A post is as abusive as its worst window. With nothing to read, it is normal."""
        windows = [window for window, _ in readings] or [self._unread]
        worst = min(windows)
        normal, offensive, hate = (round(score, _DECIMALS) for score in worst[_LABELS])
        flagged = self._is_abusive(worst)
        label: Label = "normal" if not flagged else "hate" if hate > offensive else "offensive"
        targets = worst[_TARGETS]
        return Verdict(
            label=label,
            flagged=flagged,
            scores=Scores(normal=normal, offensive=offensive, hate=hate),
            categories=_categories(windows) if targets else None,
            target=TARGETS[targets.index(max(targets))] if flagged and targets else None,
            language=language,
            spans=self._spans(text, post, readings) if flagged else [],
            model=self._id,
        )

    def _is_abusive(self, labels: list[float]) -> bool:
        return 1 - labels[0] >= self._thresholds.post

    def _spans(self, text: str, post: TokenizedPost, readings: list[Reading]) -> list[Span]:
        """A token takes its best score among the abusive windows that hold it."""
        scores = np.zeros(len(post.encoding), np.float32)
        first = len(self._tokenizer.prefix)
        for window, (labels, toxic) in zip(post.windows, readings, strict=True):
            if self._is_abusive(labels):
                covered = scores[window.start : window.end]
                np.maximum(covered, toxic[first : first + len(covered)], out=covered)
        offsets: list[tuple[int, int]] = post.encoding.offsets
        near_best = max(_NEAR_BEST * float(scores.max(initial=0)), self._thresholds.best_word)
        tokens = [
            (*offsets[index], round(float(scores[index]), _DECIMALS))
            for index in map(int, np.flatnonzero(scores >= min(self._thresholds.span, near_best)))
        ]
        return decode_spans(text, post.prepared, tokens)


def _categories(windows: list[list[float]]) -> Categories:
    """Each category is as likely as in the window where it is likeliest."""
    highest = windows[0] if len(windows) == 1 else list(map(max, *windows))
    insult, threat, profanity, attack = (round(p, _DECIMALS) for p in highest[_CATEGORIES])
    return Categories(insult=insult, threat=threat, profanity=profanity, identity_attack=attack)
