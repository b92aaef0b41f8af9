"""Whether the CUDA engine gives the CPU engine's verdicts, in any batch."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from madstream.models import Moderator, Verdict


class Agreement(NamedTuple):
    labels: float  # the share of posts with equal labels
    spans: float  # the share with equal spans, among those that both flag
    largest: float  # difference in a label's or a category's score
    mean: float

    @classmethod
    def between(cls, ours: list[Verdict], theirs: list[Verdict]) -> Self:
        pairs = list(zip(ours, theirs, strict=True))
        spans = [_ranges(a) == _ranges(b) for a, b in pairs if a.flagged and b.flagged]
        differences = np.abs([np.subtract(_scores(a), _scores(b)) for a, b in pairs])
        return cls(
            labels=sum(a.label == b.label for a, b in pairs) / len(pairs),
            spans=sum(spans) / len(spans) if spans else 1.0,
            largest=float(differences.max()),
            mean=float(differences.mean()),
        )

    def meets(self, limit: Self) -> bool:
        """A score of NaN meets no limit."""
        shares = self.labels >= limit.labels and self.spans >= limit.spans
        return shares and self.largest <= limit.largest and self.mean <= limit.mean

    def __str__(self) -> str:
        return (
            f"equal labels {self.labels:.2%}, equal spans {self.spans:.2%}, "
            f"score difference at most {self.largest:.4f} and on average {self.mean:.5f}"
        )


# The CPU engine rounds its activations to int8, which moves scores far more than fp16 does.
WITH_CPU = Agreement(labels=0.98, spans=0.9, largest=0.15, mean=0.005)
WITH_ITSELF = Agreement(labels=0.99, spans=0.95, largest=0.02, mean=0.001)


def check(cuda: Moderator, cpu: Moderator, texts: list[str]) -> Iterator[tuple[str, bool]]:
    """Yield a description of each comparison, and whether it passed."""
    # Posts of growing length reach the wider batches, and are cut into several windows.
    words = " ".join(texts).split()
    texts = texts + [" ".join(words[length : 2 * length]) for length in range(1, 200, 8)]
    together = cuda.score(texts)
    alone = [verdict for text in texts for verdict in cuda.score([text])]
    for name, others, limit in [
        ("Against the CPU engine", cpu.score(texts), WITH_CPU),
        ("Batched against alone", alone, WITH_ITSELF),
    ]:
        found = Agreement.between(together, others)
        passed = found.meets(limit)
        outcome = "passed" if passed else f"FAILED, the limits are {limit}"
        yield f"{name}, {len(texts):,} posts: {found}: {outcome}", passed


def _scores(verdict: Verdict) -> list[float]:
    return [score for head in (verdict.scores, verdict.categories or ()) for _, score in head]


def _ranges(verdict: Verdict) -> list[tuple[int, int]]:
    return [(span.start, span.end) for span in verdict.spans]
