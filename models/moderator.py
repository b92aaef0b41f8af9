"""Texts in, verdicts out. Triton, `madstream score` and evaluation all go through here."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import count
from pathlib import Path
from typing import Self

import numpy as np

from madstream.messages.errors import MadstreamError, needs_extra
from madstream.messages.event import check_text, chunks
from madstream.messages.verdict import (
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
from madstream.models.engines.cpu import CpuEngine
from madstream.models.engines.interface import Engine, Probabilities, batch_by_length
from madstream.models.engines.screen import Screen
from madstream.models.settings import Device
from madstream.models.text.language import language_of
from madstream.models.text.spans import decode_spans
from madstream.models.text.windows import TokenizedPost
from madstream.models.version import Thresholds, Version, bundled_repository

_DECIMALS = 4
_POSTS_A_SCREENING = 256  # the engine has the rest of these to run while the next are prepared
# Where no word is clearly toxic, the token head shares its belief among several.
_NEAR_BEST = 0.4

# Where each head's probabilities lie among a window's.
_LABELS = slice(0, len(LABELS))
_CATEGORIES = slice(_LABELS.stop, _LABELS.stop + len(CATEGORIES))
_TARGETS = slice(_CATEGORIES.stop, _CATEGORIES.stop + len(TARGETS))

# One window's probabilities, `normal` first, and its tokens' of being toxic.
Reading = tuple[list[float], Probabilities]
_NO_TOKENS: Probabilities = np.zeros(0, np.float32)  # of a window that the screen has cleared


class Moderator:
    """A loaded model version. Threads may share one."""

    def __init__(self, version: Version, engine: Engine, screen: Screen | None = None) -> None:
        self.version = version
        self._id = version.id
        self._thresholds = version.manifest.thresholds
        self._tokenizer = version.tokenizer()
        self._engine = engine
        self._screen = screen
        last_head = _TARGETS if version.manifest.details else _LABELS
        self._unread = [1.0] + [0.0] * (last_head.stop - 1)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        device: Device = "cpu",
        threads: int | None = None,
        no_screen: bool = False,
    ) -> Self:
        """Load a version folder, the version that a repository pins, or the bundled model."""
        version = Version.open(bundled_repository() if model is None else Path(model))
        screen = Screen(version) if version.manifest.has_screen and not no_screen else None
        if device == "cpu":
            return cls(version, CpuEngine(version, threads), screen)
        if device != "cuda":
            raise MadstreamError(f"there is no device {device!r}: choose cpu or cuda")
        with needs_extra("the cuda device", "cuda"):
            from madstream.models.engines.cuda import TorchEngine
        return cls(version, TorchEngine(version), screen)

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
        """Tokenize, screen and decode on this thread, while the pool runs the engine."""
        posts: list[TokenizedPost] = []
        readings: dict[int, Reading] = {}  # by the number of the window among all of these posts'

        def doubtful() -> Iterator[tuple[int, list[int]]]:
            first = 0
            for start in range(0, len(texts), _POSTS_A_SCREENING):
                posts.extend(map(self._tokenizer, texts[start : start + _POSTS_A_SCREENING]))
                windows = [window.ids for post in posts[start:] for window in post.windows]
                readings.update((first + n, reading) for n, reading in self._cleared(windows))
                yield from (pair for pair in enumerate(windows, first) if pair[0] not in readings)
                first += len(windows)

        batches = batch_by_length(doubtful(), self._engine.token_budget, self._engine.width)
        running = [(numbers, pool.submit(self._engine.run, ids)) for numbers, ids in batches]
        languages = [language_of(post.prepared.text) for post in posts]
        places = {n: (batch, row) for numbers, batch in running for row, n in enumerate(numbers)}

        def reading(number: int) -> Reading:
            if number in readings:
                return readings[number]
            batch, row = places[number]
            labels, toxic = batch.result()
            return labels[row].tolist(), toxic[row]

        numbers = count()
        for text, post, language in zip(texts, posts, languages, strict=True):
            yield self._verdict(
                text, post, [reading(next(numbers)) for _ in post.windows], language
            )

    def _cleared(self, windows: list[list[int]]) -> Iterator[tuple[int, Reading]]:
        least_normal = 1 - min(self._thresholds.screen, self._thresholds.post)
        for numbers, guesses in self._screen.read(windows) if self._screen else ():
            for number, guess in zip(numbers, guesses.tolist(), strict=True):
                if guess[0] > least_normal:
                    yield number, (guess, _NO_TOKENS)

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
