"""Variations of a text whose label is unknown, for a teacher to read."""

import random
from collections.abc import Mapping, Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from madstream.training.corpora.public import HELD_OUT_TERMS

Neighbours = Mapping[str, Sequence[str]]

_WORD = regex.compile(r"(?<![\w@&'’/.])[\p{L}\p{M}]{3,}(?![\w'’/:])")
_CHINESE = regex.compile(r"\p{Han}{4}")
_WORD_START = "▁"  # in a SentencePiece vocabulary, whose other tokens are the ends of words
_NEIGHBOURS = 12
_ROWS_AT_ONCE = 2048
_REPLACED, _DROPPED = 0.2, 0.15


def neighbours_of(vocabulary: Mapping[str, int], embeddings: NDArray[np.float32]) -> Neighbours:
    """Return, for each word with a token of its own, those whose embeddings are nearest."""
    held_out = {form for term in HELD_OUT_TERMS for form in (term, term + "s")}
    starts = {token[1:]: n for token, n in vocabulary.items() if token.startswith(_WORD_START)}
    vocabulary = starts if len(starts) > _NEIGHBOURS else vocabulary
    words = sorted(w for w in vocabulary.keys() - held_out if _WORD.fullmatch(w) and w == w.lower())
    if len(words) <= _NEIGHBOURS:
        return {}
    vectors = embeddings[[vocabulary[word] for word in words]].astype(np.float64)
    vectors -= vectors.mean(0)
    # Small whole numbers multiply exactly, so every machine finds the same neighbours.
    whole = (255 * vectors / np.linalg.norm(vectors, axis=1)[:, None]).round().astype(np.float32)
    found = {}
    for start in range(0, len(words), _ROWS_AT_ONCE):
        likeness = whole[start : start + _ROWS_AT_ONCE] @ whole.T
        least = np.partition(likeness, -_NEIGHBOURS - 1)[:, -_NEIGHBOURS - 1]
        for at, near in enumerate(likeness >= least[:, None], start):
            found[words[at]] = [words[other] for other in np.flatnonzero(near) if other != at]
    return found


def vary(text: str, others: Sequence[str], neighbours: Neighbours, rng: random.Random) -> str:
    """Crop a text, thin it, splice it with another or leave its shape; then swap some words."""
    gap = "" if _CHINESE.search(text) else " "
    words = _pieces(text, gap)
    shape = rng.choice(["crop", "crop", "thin", "splice", "splice", "keep"])
    if shape == "crop":
        words = _stretch(words, rng.uniform(0.25, 0.8), rng)
    elif shape == "thin":
        words = [word for word in words if rng.random() > _DROPPED]
    elif shape == "splice":
        other = _pieces(rng.choice(others), gap)
        share = rng.uniform(0.25, 0.75)
        words = words[: round(len(words) * share)] + other[round(len(other) * share) :]
    rate = 1.5 * _REPLACED if shape == "keep" else rng.choice([0, _REPLACED])

    def swap(word: regex.Match[str]) -> str:
        near = neighbours.get(word[0].lower())
        return rng.choice(near) if near and word[0] != "URL" and rng.random() < rate else word[0]

    return _WORD.sub(swap, gap.join(words)) if rate else gap.join(words)


def _pieces(text: str, gap: str) -> list[str]:
    """With no spaces, two characters stand for a word."""
    return text.split() if gap else [text[at : at + 2] for at in range(0, len(text), 2)]


def _stretch(words: list[str], share: float, rng: random.Random) -> list[str]:
    length = min(len(words), max(3, round(len(words) * share)))
    start = rng.randint(0, len(words) - length)
    return words[start : start + length]
