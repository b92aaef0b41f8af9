"""Tokenize posts and cut long ones into overlapping windows."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, model_validator
from tokenizers import Encoding, Tokenizer
from tokenizers.models import WordPiece

from madstream.models.text.preparation import Preparation, PreparedText, prepare, rewrite
from madstream.models.text.spaced_letters import Replacement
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


_PASSAGES = Windowing(size=48, overlap=16)  # for text with no full stops
_FEWEST_TOKENS_TO_BURY = 24
_SENTENCE_END = re.compile(r"""(?<![.!?])[.!?]++["')]*(?=\s)|[。।؟\n]+|[!?]+(?=[\u3400-\u9fff])""")
_LONGEST_PIECE = 60  # characters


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

    def text_of(self, window: Window) -> str:
        locate: Any = self.encoding.token_to_chars  # `offsets` would copy every token's
        first, last = locate(window.start), locate(window.end - 1)
        return self.prepared.text[first[0] : last[1]]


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
        self.vocabulary: dict[str, int] = tokenizer.get_vocab()
        self.preparation = preparation
        self._windowing = windowing
        is_word_piece = isinstance(tokenizer.model, WordPiece)
        self._unknown = tokenizer.token_to_id(tokenizer.model.unk_token) if is_word_piece else None
        self._unmasker = None
        if preparation.unmask:
            self._unmasker = Unmasker(self.vocabulary, preparation.rude_words)

    def __call__(self, text: str) -> TokenizedPost:
        """Tokenize one text. A text with no tokens has no windows."""
        return self.tokenize(self.prepare(text))

    def prepare(self, text: str) -> PreparedText:
        return prepare(text, self.preparation, self._unmasker)

    def tokenize(self, prepared: PreparedText) -> TokenizedPost:
        encoding = self.tokenizer.encode(prepared.text, add_special_tokens=False)
        if self._unknown in (ids := encoding.ids):
            prepared = rewrite(prepared.text, self._rescued(prepared.text, encoding), prepared)
            encoding = self.tokenizer.encode(prepared.text, add_special_tokens=False)
            ids = encoding.ids
        if len(ids) <= self._windowing.size:
            ranges: Iterable[tuple[int, int]] = [(0, len(ids))] if ids else []
        else:
            ranges = cut_windows(encoding.word_ids, self._windowing)
        return TokenizedPost(prepared, encoding, [self._window(ids, *one) for one in ranges])

    def passages(self, post: TokenizedPost) -> list[Window]:
        """Return a window for each sentence of a post that has enough of them to bury one."""
        encoding, text = post.encoding, post.prepared.text
        if len(encoding) < _FEWEST_TOKENS_TO_BURY:
            return []
        ids, words = encoding.ids, encoding.word_ids
        starts = [start for start, _ in encoding.offsets]
        cuts = {bisect_left(starts, stop.end()) for stop in _SENTENCE_END.finditer(text)}
        ranges = [
            (first + start, first + end)
            for first, after in pairwise(sorted({0, *cuts, len(ids)}))
            for start, end in cut_windows(words[first:after], _PASSAGES)
        ]
        return [self._window(ids, *one) for one in ranges] if len(ranges) > 1 else []

    def _window(self, ids: list[int], start: int, end: int) -> Window:
        return Window(start, end, self.prefix + ids[start:end] + self._suffix)

    def _rescued(self, text: str, encoding: Encoding) -> Iterator[Replacement]:
        """WordPiece gives up on a whole word that is too long or has one unknown character.

        Yield the spaces that set the rest of each such word apart.
        """
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if token == self._unknown and end - start > 1:
                at = start
                for known, run in groupby(text[start:end], self._is_known):
                    after = at + len(list(run))
                    for cut in range(at, after, _LONGEST_PIECE) if known else [at]:
                        if cut > start:
                            yield cut, cut + 1, " " + text[cut]
                    at = after

    def _is_known(self, character: str) -> bool:
        """Say whether WordPiece can go on with this character inside a word."""
        normalizer = self.tokenizer.normalizer
        plain = normalizer.normalize_str(character) if normalizer else character
        return all(f"##{part}" in self.vocabulary for part in plain)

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
