"""The one metrics module.

Intervals cover 95%. Resampling posts only changes how many fall in each cell of a table, so the
bootstrap draws those counts at once, and a million posts cost about as much as a thousand.
"""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from madstream.training.corpora.corpus import Ranges, offsets_of

RESAMPLES = 1000
CALIBRATION_BINS = 10
PREVALENCE = 0.02  # the share of abuse in the stream for which precision is estimated
THRESHOLDS = (0.01, *(step / 20 for step in range(1, 20)), 0.99)

_SEED = 0
_RESAMPLES_AT_ONCE = 100
_Z = 1.959964
_DECIMALS = 4

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ClassFigures:
    """A figure is None where its denominator is empty."""

    posts: int
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None


@dataclass(frozen=True)
class Classification:
    macro_f1: Estimate
    classes: dict[str, ClassFigures]
    confusion: dict[str, dict[str, int]]  # by true class, then by predicted class


@dataclass(frozen=True)
class CalibrationBin:
    posts: int
    mean_score: float
    share_positive: float


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float | None  # None for a decision that is not one threshold
    precision: float | None
    recall: float
    false_positive_rate: float
    precision_at_2_percent: float | None


def macro_f1(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    """The mean F1 of the classes that occur on either side (Sarkar 2021, equation 6.6)."""
    return float(np.mean([*f1_by_class(truth, predicted).values()]))


def weighted_f1(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    """The mean F1 of the classes, each by its number of true posts."""
    return float(np.mean([*map(f1_by_class(truth, predicted).__getitem__, truth)]))


def f1_by_class(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> dict[Hashable, float]:
    classes = list(dict.fromkeys([*truth, *predicted]))
    scores = _class_figures(_confusion(truth, predicted, classes))[2]
    return dict(zip(classes, scores.tolist(), strict=True))


def accuracy(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    return sum(a == b for a, b in zip(truth, predicted, strict=True)) / len(truth)


def word_marks(text: str, spans: Ranges) -> list[bool]:
    """Say of each word between spaces whether a span touches it."""
    marked = offsets_of(spans)
    return [not marked.isdisjoint(range(*word.span())) for word in re.finditer(r"\S+", text)]


def token_f1(text: str, truth: Ranges, predicted: Ranges) -> float:
    """One post's macro-F1 over its words (Sarkar 2021, equation 6.7), 1 where it has none."""
    wanted = word_marks(text, truth)
    return macro_f1(wanted, word_marks(text, predicted)) if wanted else 1.0


def character_f1(truth: Ranges, predicted: Ranges) -> float:
    """One post's F1 over toxic characters, 1 where both sides have none (SemEval-2021 task 5)."""
    wanted, found = offsets_of(truth), offsets_of(predicted)
    return 2 * len(wanted & found) / (len(wanted) + len(found)) if wanted or found else 1.0


def classification(
    truth: Sequence[str], predicted: Sequence[str], classes: Sequence[str]
) -> Classification:
    """Measure each of `classes`. A prediction outside them is a miss, not a class of its own."""
    columns = [*classes, *sorted(set(predicted) - set(classes))]
    matrix = _confusion(truth, predicted, columns)
    values = _class_figures(matrix)[:, : len(classes)]
    resampled = _bootstrap(matrix, _class_figures)[..., : len(classes)]
    figures = {
        name: ClassFigures(
            int(matrix[at].sum()),
            *(
                None if np.isnan(value) else _estimate(value, draws)
                for value, draws in zip(values[:, at], resampled[..., at].T, strict=True)
            ),
        )
        for at, name in enumerate(classes)
    }
    return Classification(
        _estimate(_mean_of_defined(values[2]), _mean_of_defined(resampled[:, 2])),
        figures,
        {
            name: dict(zip(columns, matrix[at].tolist(), strict=True))
            for at, name in enumerate(classes)
        },
    )


def share(hits: int, total: int) -> Estimate:
    """A proportion with Wilson's interval: the bootstrap would call 0 of 5 a certain zero."""
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return Estimate(*map(_rounded, (hits / total, max(0, centre - margin), centre + margin)))


def mean(values: ArrayLike) -> Estimate:
    levels, counts = np.unique(np.asarray(values, float), return_counts=True)
    return _with_interval(counts, lambda table: (table * levels).sum(-1) / table.sum(-1))


def roc_auc(truth: ArrayLike, scores: ArrayLike) -> Estimate:
    """The chance that a positive outscores a negative, a tie counting half. Needs one of each."""

    def auc(table: Counts) -> Floats:
        negatives, positives = table[..., 0, :], table[..., 1, :]
        wins = (positives * (negatives.cumsum(-1) - negatives / 2)).sum(-1)
        return _ratio(wins, positives.sum(-1) * negatives.sum(-1))

    return _with_interval(_by_score(truth, scores)[1], auc)


def expected_calibration_error(truth: ArrayLike, scores: ArrayLike) -> Estimate:
    """The gap between mean score and share of positives, averaged over equal-width bins by size."""
    levels, counts = _by_score(truth, scores)
    starts = np.unique(_bin_of(levels), return_index=True)[1]

    def error(table: Counts) -> Floats:
        excess = table.sum(-2) * levels - table[..., 1, :]
        return _ratio(abs(np.add.reduceat(excess, starts, -1)).sum(-1), table.sum((-2, -1)))

    return _with_interval(counts, error)


def calibration(truth: ArrayLike, scores: ArrayLike) -> list[CalibrationBin]:
    """The bins of `expected_calibration_error` that hold a post."""
    positive, scores = np.asarray(truth, bool), np.asarray(scores, float)
    bins = _bin_of(scores)
    return [
        CalibrationBin(
            int(inside.sum()), _rounded(scores[inside].mean()), _rounded(positive[inside].mean())
        )
        for inside in (bins == number for number in np.unique(bins))
    ]


def operating_point(
    truth: ArrayLike, predicted: ArrayLike, threshold: float | None = None
) -> OperatingPoint:
    """Needs a post of each class.

    Recall and the false-positive rate do not depend on how common abuse is, so Bayes' rule
    carries precision over from the test set to a stream with PREVALENCE.
    """
    positive, chosen = np.asarray(truth, bool), np.asarray(predicted, bool)
    recall, false_rate = chosen[positive].mean(), chosen[~positive].mean()
    if not chosen.any():
        return OperatingPoint(threshold, None, 0.0, 0.0, None)
    caught, mistaken = PREVALENCE * recall, (1 - PREVALENCE) * false_rate
    figures = (positive[chosen].mean(), recall, false_rate, caught / (caught + mistaken))
    return OperatingPoint(threshold, *map(_rounded, figures))


def threshold_curve(truth: ArrayLike, scores: ArrayLike) -> list[OperatingPoint]:
    positive, scores = np.asarray(truth, bool), np.asarray(scores, float)
    return [operating_point(positive, scores >= at, at) for at in THRESHOLDS]


def _confusion(
    truth: Sequence[Hashable], predicted: Sequence[Hashable], classes: Sequence[Hashable]
) -> Counts:
    size, index = len(classes), {name: at for at, name in enumerate(classes)}
    cells = [index[a] * size + index[b] for a, b in zip(truth, predicted, strict=True)]
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def _class_figures(matrix: Counts) -> Floats:
    """Rows of precision, recall and F1 by class, for a confusion matrix or each of a stack."""
    hits, true, predicted = matrix.diagonal(0, -2, -1), matrix.sum(-1), matrix.sum(-2)
    return np.stack(
        [_ratio(hits, predicted), _ratio(hits, true), _ratio(2 * hits, true + predicted)], -2
    )


def _by_score(truth: ArrayLike, scores: ArrayLike) -> tuple[Floats, Counts]:
    """Return the distinct scores in order, and the negatives and positives at each as two rows."""
    levels, at = np.unique(np.asarray(scores, float), return_inverse=True)
    cells = np.asarray(truth, int) * len(levels) + at
    return levels, np.bincount(cells, minlength=2 * len(levels)).reshape(2, -1)


def _bin_of(scores: Floats) -> Counts:
    return np.minimum((scores * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)


def _bootstrap(counts: Counts, statistic: Callable[[Counts], Floats]) -> Floats:
    """Return the statistic of each resampled table; it must work on a stack of tables."""
    rng, posts = np.random.default_rng(_SEED), counts.sum()
    stacks = (
        rng.multinomial(posts, counts.ravel() / posts, _RESAMPLES_AT_ONCE)
        for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE)
    )
    return np.concatenate([statistic(stack.reshape(-1, *counts.shape)) for stack in stacks])


def _with_interval(counts: Counts, statistic: Callable[[Counts], Floats]) -> Estimate:
    return _estimate(statistic(counts), _bootstrap(counts, statistic))


def _estimate(value: float | Floats, resampled: Floats) -> Estimate:
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(_rounded(value), _rounded(low), _rounded(high))


def _ratio(numerator: Counts | Floats, denominator: Counts) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(numerator / denominator)


def _mean_of_defined(values: Floats) -> Floats:
    return _ratio(np.nansum(values, -1), (~np.isnan(values)).sum(-1))


def _rounded(value: float | Floats) -> float:
    return round(float(value), _DECIMALS)
