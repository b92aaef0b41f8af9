"""Tokenize posts and cut long ones into overlapping windows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, model_validator
from tokenizers import Encoding, Tokenizer

from madstream.models.text.preparation import Preparation, PreparedText, prepare
from madstream.models.text.unmasking import Unmasker


class Windowing(BaseModel, frozen=True, extra="forbid"):
    """How many of a post's tokens the encoder reads at once, and how many it reads twice."""

    size: int = Field(default=126, ge=8)
    overlap: int = Field(default=32, ge=0)

    @model_validator(mode="after")
    def _leave_room_to_advance(self) -> Self:
        if self.overlap > self.size // 3:
            raise ValueError("overlap must be at most a third of size")
        return self


@dataclass(frozen=True, slots=True)
class Window:
    """Tokens `start` to `end` of a post; `ids` has the encoder's special tokens around them."""

    start: int
    end: int
    ids: list[int]


@dataclass(frozen=True, slots=True)
class TokenizedPost:
    """A post as the encoder reads it. The encoding's offsets index the prepared text."""

    prepared: PreparedText
    encoding: Encoding
    windows: list[Window]


class PostTokenizer:
    """Turns texts into windows of token ids, in the same way for training and for serving."""

    def __init__(self, tokenizer: Tokenizer, preparation: Preparation, windowing: Windowing):
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A post that spells out "[SEP]" is text, not an instruction to the encoder.
        tokenizer.encode_special_tokens = True
        probe = tokenizer.encode("a")
        inside = [index for index, special in enumerate(probe.special_tokens_mask) if not special]
        self.tokenizer = tokenizer
        self.prefix: list[int] = probe.ids[: inside[0]]
        self._suffix: list[int] = probe.ids[inside[-1] + 1 :]
        self.preparation = preparation
        self._windowing = windowing
        self._unmasker = None
        if preparation.unmask:
            self._unmasker = Unmasker(tokenizer.get_vocab, preparation.rude_words)

    def __call__(self, text: str) -> TokenizedPost:
        """Tokenize one text. A text with no tokens has no windows."""
        prepared = prepare(text, self.preparation, self._unmasker)
        encoding = self.tokenizer.encode(prepared.text, add_special_tokens=False)
        ids = encoding.ids
        windows = [
            Window(start, end, self.prefix + ids[start:end] + self._suffix)
            for start, end in cut_windows(encoding.word_ids, self._windowing)
        ]
        return TokenizedPost(prepared, encoding, windows)

    def first_window(self, text: str) -> list[int]:
        """Return the ids of a text's first window; only the special ones if it has no tokens."""
        windows = self(text).windows
        return windows[0].ids if windows else self.prefix + self._suffix

    def best_scores(
        self, post: TokenizedPost, read: Iterable[tuple[Window, Sequence[float] | NDArray[Any]]]
    ) -> NDArray[np.float32]:
        """Return each token's highest score in these windows, each with a score for each id."""
        scores, first = np.zeros(len(post.encoding), np.float32), len(self.prefix)
        for window, found in read:
            covered = scores[window.start : window.end]
            np.maximum(covered, found[first : first + len(covered)], out=covered)
        return scores


def cut_windows(word_ids: Sequence[int | None], windowing: Windowing) -> Iterator[tuple[int, int]]:
    """Yield token ranges that cover a post, given the word that each token belongs to.

    Cuts move back to the start of a word, since half of a harmless word can be a rude one.
    """

    def word_start(position: int) -> int:
        for candidate in range(position, position - windowing.size // 8, -1):
            if word_ids[candidate] != word_ids[candidate - 1]:
                return candidate
        return position

    start = 0
    while start + windowing.size < len(word_ids):
        end = word_start(start + windowing.size)
        yield start, end
        start = word_start(end - windowing.overlap)
    if word_ids:
        yield start, len(word_ids)
