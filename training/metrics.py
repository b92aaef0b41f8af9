"""The one metrics module."""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean

from madstream.training.corpus import Ranges


def macro_f1(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    """The mean F1 of the classes that occur on either side (Sarkar 2021, equation 6.6)."""
    hits = Counter(a for a, b in zip(truth, predicted, strict=True) if a == b)
    totals = Counter(truth) + Counter(predicted)
    return fmean(2 * hits[label] / total for label, total in totals.items())


def character_f1(truth: Ranges, predicted: Ranges) -> float:
    """One post's F1 over toxic characters, 1 where both sides have none (SemEval-2021 task 5)."""
    wanted, found = (
        {at for start, end in side for at in range(start, end)} for side in (truth, predicted)
    )
    return 2 * len(wanted & found) / (len(wanted) + len(found)) if wanted or found else 1.0
