"""The screen: a small first model that clears plainly harmless windows, on the CPU."""

from collections.abc import Iterator, Sequence

import numpy as np

from madstream.models.engines.cpu import onnx_session
from madstream.models.engines.interface import Probabilities, batch_by_length
from madstream.models.heads import Heads
from madstream.models.version import SCREEN_GRAPH, Version

_TOKENS_A_BATCH = 2048
_WIDTH_STEP = 8
_CAUTION = 2  # the screen has seen fewer harms than abuse, and underrates new ones


class Screen:
    def __init__(self, version: Version) -> None:
        self._session = onnx_session(version.folder / SCREEN_GRAPH)

    def read(self, windows: Sequence[list[int]]) -> Iterator[tuple[list[int], Probabilities]]:
        """Yield the numbers of some windows, and its guess of what `Engine.run` gives for each."""
        for numbers, ids in batch_by_length(enumerate(windows), _TOKENS_A_BATCH, _width):
            yield numbers, self._session.run(None, {"ids": ids})[0]


def _width(length: int) -> int:
    return length + -length % _WIDTH_STEP


def suspicion(windows: Probabilities, heads: Heads, caution: float = _CAUTION) -> Probabilities:
    """Return each window's highest score for anything that flags a post."""
    harms = caution * windows[:, heads.harm_columns].max(1, initial=0)
    return np.maximum(1 - windows[:, 0], harms)
