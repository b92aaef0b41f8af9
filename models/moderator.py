"""Texts in, verdicts out. Triton, `madstream score` and evaluation all go through here."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from itertools import chain, tee
from pathlib import Path
from typing import Self

from madstream.messages.chunks import chunks
from madstream.messages.errors import MadstreamError, needs_extra
from madstream.messages.event import Event
from madstream.messages.verdict import Verdict
from madstream.models.decoding import Reading, ReadPost, VerdictDecoder
from madstream.models.engines.cpu import CpuEngine
from madstream.models.engines.interface import Engine, batch_by_length
from madstream.models.engines.screen import Screen
from madstream.models.settings import Device
from madstream.models.text.language import language_of
from madstream.models.version import Thresholds, Version, bundled_repository

_POSTS_A_STEP = 256


class Moderator:
    """A loaded model version. Threads may share one."""

    def __init__(self, version: Version, engine: Engine, screen: Screen | None = None) -> None:
        self.version = version
        self._tokenizer = version.tokenizer()
        self._engine = engine
        self._screener = screen
        manifest = version.manifest
        self._decoder = VerdictDecoder(
            version.id, manifest.heads, manifest.thresholds, self._tokenizer
        )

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
        """Return a moderator that shares this one's engine, and goes by other thresholds."""
        other = copy(self)
        other._decoder = replace(self._decoder, thresholds=thresholds)
        return other

    def score(self, texts: Iterable[str]) -> list[Verdict]:
        """Return a verdict for each text, in order.

        Raises InvalidPost, before any is scored, if one is not a string or is past the limit.
        """
        if isinstance(texts, str):
            raise TypeError("score takes several texts: pass [text]")
        return self.score_events([Event("", text) for text in texts])

    def score_events(self, events: Iterable[Event]) -> list[Verdict]:
        batches = chunks((event.text for event in events), len)
        with ThreadPoolExecutor(self._engine.workers) as pool:
            return [verdict for batch in batches for verdict in self._score_batch(batch, pool)]

    def _score_batch(self, texts: list[str], pool: Executor) -> list[Verdict]:
        """The steps take a part at a time, so that the engine runs while the next is prepared."""
        prepared = map(self._prepare, chunks(texts, len, most_items=_POSTS_A_STEP))
        to_screen, to_decode = tee(prepared)
        doubtful = chain.from_iterable(map(self._screen, to_screen))
        self._encode(doubtful, pool)
        return self._decode([post for part in to_decode for post in part])

    def _prepare(self, texts: list[str]) -> list[ReadPost]:
        """Undo disguises, tokenize, and cut into windows."""
        pairs = zip(texts, map(self._tokenizer, texts), strict=True)
        return [ReadPost(text, post, [*map(Reading, post.windows)]) for text, post in pairs]

    def _screen(self, posts: list[ReadPost]) -> list[Reading]:
        """Settle the plainly harmless windows, and return the others."""
        readings = [reading for post in posts for reading in post.readings]
        if self._screener:
            limits = self._decoder.thresholds
            least_normal = 1 - min(limits.screen, limits.post)
            for numbers, guesses in self._screener.read([one.window.ids for one in readings]):
                for number, guess in zip(numbers, guesses.tolist(), strict=True):
                    if guess[0] > least_normal:
                        readings[number].guess = guess
        return [reading for reading in readings if not reading.guess]

    def _encode(self, readings: Iterable[Reading], pool: Executor) -> None:
        """Start the engine on each batch of windows as it fills. This does not wait for it."""
        windows = ((reading, reading.window.ids) for reading in readings)
        for batch, ids in batch_by_length(windows, self._engine.token_budget, self._engine.width):
            running = pool.submit(self._engine.run, ids)
            for row, reading in enumerate(batch):
                reading.batch, reading.row = running, row

    def _decode(self, posts: list[ReadPost]) -> list[Verdict]:
        """The languages come first, since they need not wait for the engine."""
        languages = [language_of(post.tokenized.prepared.text) for post in posts]
        return list(map(self._decoder.verdict, posts, languages))
