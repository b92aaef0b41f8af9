"""Texts in, verdicts out. Triton, `madstream score` and evaluation all go through here."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from copy import copy
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import NamedTuple, Self

from madstream.messages.chunks import chunks
from madstream.messages.errors import MadstreamError, needs_extra
from madstream.messages.event import Event
from madstream.messages.verdict import UNDETERMINED, Verdict
from madstream.models.decoding import VerdictDecoder
from madstream.models.engines.cpu import CpuEngine
from madstream.models.engines.interface import Engine
from madstream.models.engines.screen import Screen
from madstream.models.reader import Reader, ReadPost
from madstream.models.settings import Device
from madstream.models.text.language import Detected, LanguageDetector
from madstream.models.version import Thresholds, Version, bundled_repository

_POSTS_A_STEP = 256


class _Post(NamedTuple):
    text: str
    language: str
    read: list[ReadPost]  # by each encoder that its languages call for


class Moderator:
    """A loaded model version. Threads may share one."""

    def __init__(
        self, version: Version, engine: Callable[[Version], Engine], *, screen: bool = True
    ) -> None:
        """`engine` makes the engine of each of the version's encoders."""
        self.version = version
        self._readers = [
            Reader(one, engine(one), Screen(one) if screen and one.manifest.has_screen else None)
            for one in filter(None, [version, version.second])
        ]
        self._detect = LanguageDetector(version, self._readers[0].tokenizer.vocabulary)
        self._decoder = VerdictDecoder(version.id, version.manifest.heads, version.languages)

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
        if device == "cpu":
            return cls(version, partial(CpuEngine, threads=threads), screen=not no_screen)
        if device != "cuda":
            raise MadstreamError(f"there is no device {device!r}: choose cpu or cuda")
        with needs_extra("the cuda device", "cuda"):
            from madstream.models.engines.cuda import TorchEngine
        return cls(version, TorchEngine, screen=not no_screen)

    def with_thresholds(self, thresholds: Thresholds) -> Self:
        """Return a moderator that shares this one's engines, and goes by other thresholds."""
        other = copy(self)
        other._readers = list(map(copy, self._readers))
        for reader in other._readers:
            reader.thresholds = thresholds
        return other

    def score(self, texts: Iterable[str]) -> list[Verdict]:
        """Return a verdict for each text, in order.

        Raises InvalidPost, before any is scored, if one is not a string or is past the limit.
        """
        if isinstance(texts, str):
            raise TypeError("score takes several texts: pass [text]")
        return self.score_events([Event("", text) for text in texts])

    def score_events(self, events: Iterable[Event]) -> list[Verdict]:
        batches = chunks((event.shown for event in events), len)
        with ThreadPoolExecutor(self._readers[0].engine.workers) as pool:
            return [verdict for batch in batches for verdict in self._score_batch(batch, pool)]

    def encoder_of(self, text: str) -> Version:
        """Return the version whose encoder chiefly reads a text: this one, or its second."""
        first = self._readers[0]
        chief, *_ = self._route(self._detect(first.tokenizer.prepare(text).text))
        return self.version if chief is first else self.version.second or self.version

    def _score_batch(self, texts: list[str], pool: Executor) -> list[Verdict]:
        """The steps take a part at a time, so that an engine runs while the next is prepared."""
        opened = map(self._open, chunks(texts, len, most_items=_POSTS_A_STEP))
        to_decode, *to_read = tee(opened, 1 + len(self._readers))
        for reader, parts in zip(self._readers, to_read, strict=True):
            doubtful = (reader.doubtful(_read_by(reader, part)) for part in parts)
            reader.start(chain.from_iterable(doubtful), pool)
        posts = list(chain(*to_decode))
        for reader in self._readers:
            reader.settle(list(_read_by(reader, posts)), pool)
        return [self._decoder.verdict(*post) for post in posts]

    def _open(self, texts: list[str]) -> list[_Post]:
        """Undo disguises, find the language, tokenize, and cut into windows."""
        first, posts = self._readers[0], []
        for text in texts:
            prepared = first.tokenizer.prepare(text)
            detected, read = self._detect(prepared.text), list[ReadPost]()
            for reader in self._route(detected):
                own = prepared if reader is first else reader.tokenizer.prepare(text)
                part = partial(self._calls_for, reader) if read else None
                read.append(reader.open(reader.tokenizer.tokenize(own), detected.language, part))
            posts.append(_Post(text, detected.language, read))
        return posts

    def _calls_for(self, reader: Reader, prepared: str) -> bool:
        return reader in self._route(self._detect(prepared))

    def _route(self, detected: Detected) -> list[Reader]:
        """The first encoder misreads other languages, and the second knows the first's too."""
        is_own = detected.language in (*self.version.manifest.languages, UNDETERMINED)
        readers = self._readers if is_own else self._readers[::-1]
        return readers if detected.is_mixed else readers[:1]


def _read_by(reader: Reader, posts: list[_Post]) -> Iterator[ReadPost]:
    return (read for post in posts for read in post.read if read.reader is reader)
